#!/usr/bin/env python3
"""Time the array rows in PyTorch, CuPy and JAX on one NVIDIA GPU, and print kiln-bench's CSV."""

import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import cupy
import jax
import torch
from array_rows import INTEGER_BITS, TYPE_NAMES, Draws, Row, median_microseconds
from selection import option_parser, selected_rows

WAITS: dict[str, Callable[[Any], Any]] = {
    "torch": lambda _: torch.cuda.synchronize(),
    "jax": jax.block_until_ready,
    "cupy": lambda _: cupy.cuda.runtime.deviceSynchronize(),
}


def below(count: int, limit: int) -> Any:
    return torch.randint(limit, (count,), device="cuda")


def values(kind: str, count: int, seed: int) -> Any:
    torch.manual_seed(seed)
    dtype = getattr(torch, TYPE_NAMES[kind])
    if kind in INTEGER_BITS:
        return below(count, 1 << INTEGER_BITS[kind]).to(dtype)
    return torch.rand(count, dtype=dtype, device="cuda")


def prepare(row: Row, peer: str) -> Callable[[], Any] | None:
    """The row's call in one library, with its kernels compiled; None if the library cannot do it."""
    function = row.functions[peer]
    if function is None:
        return None
    if peer == "torch":
        return partial(function, torch, *row.inputs)
    xp = cupy if peer == "cupy" else jax.numpy
    try:
        inputs = [xp.from_dlpack(each) if torch.is_tensor(each) else each for each in row.inputs]
        if peer == "cupy":
            function(xp, *inputs)
            return partial(function, xp, *inputs)
        numbers = [place for place, each in enumerate(row.inputs) if not torch.is_tensor(each)]
        compiled = jax.jit(partial(function, xp), static_argnums=numbers)
        compiled.lower(*inputs).compile()
        return partial(compiled, *inputs)
    except Exception as error:  # Each library has errors of its own for a type that it lacks.
        print(f"{row.name} skipped in {peer}: {str(error)[:100]}", file=sys.stderr)
        return None


def main() -> None:
    # JAX reads this when it first uses the GPU, and would otherwise take most of its memory.
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    jax.config.update("jax_enable_x64", True)
    parser = option_parser(__doc__)
    parser.add_argument("--after-input", action="store_true", help="time nothing until the input is closed")
    options = parser.parse_args()
    rows = list(selected_rows(options, Draws(TYPE_NAMES, values, below, torch.msort)))
    torch.cuda.synchronize()
    # Compiling takes longer than timing, so it is done first, on many cores.
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 16)) as pool:
        calls = [{peer: pool.submit(prepare, row, peer) for peer in WAITS} for _, row in rows]
    if options.after_input:
        sys.stdin.read()
    for peer, wait in WAITS.items():
        torch.cuda.empty_cache()
        cupy.get_default_memory_pool().free_all_blocks()
        for (size, row), prepared in zip(rows, calls, strict=True):
            if call := prepared[peer].result():
                print(f"{size},{row.name},{peer},{median_microseconds(call, wait):.1f}", flush=True)


if __name__ == "__main__":
    main()

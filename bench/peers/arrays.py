#!/usr/bin/env python3
"""Time the array rows in PyTorch, CuPy and JAX on one NVIDIA GPU, and print kiln-bench's CSV."""

import os
from collections.abc import Iterator
from functools import partial
from typing import Any

import cupy
import jax
import torch
from array_rows import Row, median_microseconds, rows, run


def floats(*shape: int) -> Any:
    return torch.rand(shape, device="cuda")


def integers(*shape: int) -> Any:
    return torch.randint(-10, 11, shape, device="cuda")


def time_peers(row: Row) -> Iterator[tuple[str, float]]:
    torch.cuda.synchronize()
    yield "torch", median_microseconds(partial(row.in_torch, *row.inputs), lambda _: torch.cuda.synchronize())
    if row.in_numpy is None:
        return
    in_cupy = partial(row.in_numpy, cupy, *map(cupy.from_dlpack, row.inputs))
    yield "cupy", median_microseconds(in_cupy, lambda _: cupy.cuda.runtime.deviceSynchronize())
    if row.static_shape:
        in_jax = partial(jax.jit(partial(row.in_numpy, jax.numpy)), *map(jax.numpy.from_dlpack, row.inputs))
        yield "jax", median_microseconds(in_jax, lambda result: result.block_until_ready())


if __name__ == "__main__":
    # JAX reads this when it first uses the GPU, and would otherwise take most of its memory.
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    jax.config.update("jax_enable_x64", True)
    run(__doc__, partial(rows, floats=floats, integers=integers), time_peers)

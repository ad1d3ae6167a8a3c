#!/usr/bin/env python3
"""Times Kiln's matrix products beside cuBLAS and PyTorch, or on the CPU beside NumPy's BLAS and PyTorch.

Usage: compare_products.py PROGRAM cuda|cpu [PATTERN], where PROGRAM is kiln-bench-products, and PATTERN is
a regular expression for the rows. A speed is the peer's time divided by Kiln's. A peer that is not
installed is left out. The own speed is against the BLAS, and the default speed against PyTorch.
"""

import importlib
import math
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple


class Row(NamedTuple):
    """See row.hpp."""

    type: str
    matrices: int
    rows: int
    terms: int
    columns: int
    layout: str = "NN"

    def __str__(self) -> str:
        return " ".join(map(str, self))


TYPE_NAMES = {
    "f32": "float32",
    "tf32": "float32",
    "f64": "float64",
    "c64": "complex64",
    "f16": "float16",
    "bf16": "bfloat16",
}


def list_rows(on_gpu: bool) -> list[Row]:
    side, long, elements = (4096, 1 << 22, 1 << 24) if on_gpu else (2048, 1 << 20, 1 << 22)
    rows = []
    for kind in ("f32", "f64", "bf16") if on_gpu else ("f32", "f64"):
        rows += [Row(kind, 1, side, side, side, layout) for layout in ("NN", "NT", "TN")]
        rows += [Row(kind, 1, n, n, n) for n in (256, 1024, side // 2 + 1)]
        rows += [Row(kind, elements // n**2, n, n, n) for n in (3, 8, 16, 24, 32, 64, 128)]
        rows += [Row(kind, 1024, 64, 64, 64), Row(kind, 1024, 8, 8, 8)]
        rows += [Row(kind, 1, n, 16 * long // n, n, "G") for n in (16, 100)]
        rows += [
            Row(kind, 1, long // 4, 64, 16),
            Row(kind, 1, 2 * side, 2 * side, 4),
            Row(kind, 1, 16, side, 2 * side, "NT"),
            Row(kind, 1, 2 * side, 64, side),
            Row(kind, 64, 512, 512, 1),
            Row(kind, 1, 2 * side, 2 * side, 1),
            Row(kind, 1, 2 * side, 2 * side, 1, "TN"),
        ]
    return rows + [
        Row(kind, 1, side, side, side)
        for kind in (("tf32", "f16", "c64", "i8") if on_gpu else ("bf16", "c64", "i8"))
    ]


def microseconds_of(call: Callable[[], object], wait: Callable[[], object]) -> float:
    """As in main.cpp."""

    def time_of(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            call()
        wait()
        return (time.perf_counter() - start) * 1e6 / calls

    time_of(1)
    calls = max(int(3000 / time_of(1)), 1)
    return sorted(time_of(calls) for _ in range(5))[2]


def time_peer(module: Any, row: Row, random: Callable[[int], Any], wait: Callable[[], object]) -> float:
    def stack(height: int, width: int, is_transposed: bool) -> Any:
        elements = random(row.matrices * height * width)
        leading = (row.matrices,) if row.matrices > 1 else ()
        if is_transposed:
            return elements.reshape(*leading, width, height).swapaxes(-1, -2)
        return elements.reshape(*leading, height, width)

    a = stack(row.rows, row.terms, row.layout[0] != "N")
    b = a.swapaxes(-1, -2) if row.layout == "G" else stack(row.terms, row.columns, row.layout[1] == "T")
    if row.matrices == row.columns == 1:
        b = b[:, 0]
    return microseconds_of(partial(module.matmul, a, b, out=a @ b), wait)


def time_torch(torch: Any, row: Row, device: str) -> float:
    if row.type not in TYPE_NAMES:
        return math.nan
    torch.backends.cuda.matmul.allow_tf32 = row.type == "tf32"
    dtype = getattr(torch, TYPE_NAMES[row.type])
    wait = torch.cuda.synchronize if device == "cuda" else lambda: None
    return time_peer(torch, row, lambda count: torch.rand(count, dtype=dtype, device=device) * 2 - 1, wait)


def time_numpy(numpy: Any, row: Row) -> float:
    if row.type not in ("f32", "f64", "c64"):
        return math.nan
    pool = numpy.random.default_rng(1).uniform(-1, 1, 200_003).astype(TYPE_NAMES[row.type])
    return time_peer(numpy, row, partial(numpy.resize, pool), lambda: None)


def installed(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        return None


def main() -> None:
    program, device, pattern = [*sys.argv[1:], ""][:3]
    rows = [row for row in list_rows(device != "cpu") if re.search(pattern, str(row))]
    # PyTorch takes seconds to import, so a GPU works meanwhile.
    torch = installed("torch") if device == "cpu" else None
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [program], stdin=pipe, stdout=pipe, text=True, env=os.environ | {"KILN_DEVICE": device}
    ) as kiln:
        assert kiln.stdin is not None
        assert kiln.stdout is not None
        kiln.stdin.write("".join(f"{row}\n" for row in rows))
        kiln.stdin.close()
        torch = torch or installed("torch")
        times = [[float(word) or math.nan for word in line.split()] for line in kiln.stdout]
    numpy = installed("numpy") if device == "cpu" else None
    # All of one peer's rows come together, since its threads spin for a while after each call.
    blas = [
        time_numpy(numpy, row) if numpy else cublas for row, (_, _, cublas) in zip(rows, times, strict=False)
    ]
    headings = ("own us", "default", "BLAS", "PyTorch", "own speed", "default speed")
    print(f"{'type count m k n layout':32}", *(f"{each:>13}" for each in headings))
    for row, (own, default, _), library in zip(rows, times, blas, strict=False):
        peer = time_torch(torch, row, device) if torch else math.nan
        figures = (own, default, library, peer, library / own, peer / default)
        print(f"{row!s:32}", *(f"{each:13.2f}" for each in figures))
    sys.exit(kiln.returncode)


if __name__ == "__main__":
    main()

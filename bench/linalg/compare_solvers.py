#!/usr/bin/env python3
"""Runs kiln-bench-linalg with and without the vendor's libraries, beside cuBLAS, cuSOLVER and PyTorch.

Usage: compare_solvers.py PROGRAM [--size small|large] [--filter text,...]

Each figure is the median time of a call and the wait for it. The vendor's routines overwrite their
input; restoring it, and allocating their working memory, is not timed.
"""

import csv
import ctypes
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import torch

Action = Callable[[], object]
ON_GPU = torch.cuda.is_available() and os.environ.get("KILN_DEVICE") != "cpu"


def median_microseconds(call: Action, prepare: Action = lambda: None) -> float:
    wait: Action = torch.cuda.synchronize if ON_GPU else lambda: None
    samples: list[float] = []
    while len(samples) < 4 or (sum(samples[1:]) < 0.025 and len(samples) < 300):
        prepare()
        wait()
        start = time.perf_counter()
        call()
        wait()
        samples.append(time.perf_counter() - start)
    return statistics.median(samples[1:]) * 1e6


def run_kiln(program: str, arguments: list[str], libraries: bool) -> dict[str, float]:
    environment = {**os.environ, "KILN_NO_BLAS": "0" if libraries else "1"}
    command = [program, "--csv", *arguments]
    output = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout
    return {row[1]: float(row[3]) for row in csv.reader(output.splitlines()) if row[1].startswith("linalg/")}


class Vendor:
    """The batched routines of cuBLAS, and cuSOLVER for single matrices."""

    def __init__(self) -> None:
        self.libraries = {"cublas": ctypes.CDLL("libcublas.so"), "cusolverDn": ctypes.CDLL("libcusolver.so")}
        self.handles = {name: ctypes.c_void_p() for name in self.libraries}
        self.libraries["cublas"].cublasCreate_v2(ctypes.byref(self.handles["cublas"]))
        self.libraries["cusolverDn"].cusolverDnCreate(ctypes.byref(self.handles["cusolverDn"]))

    def call(self, library: str, name: str, *arguments: Any) -> None:
        values = [ctypes.c_void_p(each.data_ptr()) if torch.is_tensor(each) else each for each in arguments]
        if status := getattr(self.libraries[library], library + name)(self.handles[library], *values):
            raise RuntimeError(f"{library}{name} gave status {status}")

    def time(self, function: str, matrices: torch.Tensor, sides: torch.Tensor) -> float | None:
        count, n = matrices.shape[:2]
        letter = "S" if matrices.dtype == torch.float32 else "D"
        a, b = matrices.clone(), sides.clone()
        pivots = torch.empty(count * n, dtype=torch.int32, device="cuda")
        info = torch.empty(count, dtype=torch.int32, device="cuda")
        each_a, each_b = (
            x.data_ptr() + torch.arange(count, device="cuda") * x[0].numel() * x.element_size()
            for x in (a, b)
        )
        size = ctypes.c_int()
        steps: list[tuple[Any, ...]]
        if function not in ("solve", "lu_factor", "cholesky"):
            return None
        if function == "cholesky" and count > 1:
            steps = [("cusolverDn", "potrfBatched", 0, n, each_a, n, info, count)]
        elif function == "cholesky":
            self.call("cusolverDn", f"{letter}potrf_bufferSize", 0, n, a, n, ctypes.byref(size))
            steps = [("cusolverDn", "potrf", 0, n, a, n, a.new_empty(size.value), size, info)]
        elif count > 1:
            steps = [
                ("cublas", "getrfBatched", n, each_a, n, pivots, info, count),
                ("cublas", "getrsBatched", 0, n, 1, each_a, n, pivots, each_b, n, ctypes.byref(size), count),
            ]
        else:
            self.call("cusolverDn", f"{letter}getrf_bufferSize", n, n, a, n, ctypes.byref(size))
            steps = [
                ("cusolverDn", "getrf", n, n, a, n, a.new_empty(size.value), pivots, info),
                ("cusolverDn", "getrs", 0, n, 1, a, n, pivots, b, n, info),
            ]

        def run() -> None:
            for library, name, *arguments in steps if function == "solve" else steps[:1]:
                self.call(library, letter + name, *arguments)

        return median_microseconds(run, lambda: (a.copy_(matrices), b.copy_(sides)))


def time_peers(row: str, vendor: Vendor | None) -> tuple[float | None, float]:
    _, function, type_name, extents = row.split("/")
    count, rows, columns = (int(extent) for extent in extents.split("x"))

    def random(width: int) -> torch.Tensor:
        dtype = torch.float32 if type_name == "float" else torch.float64
        return torch.rand(count, rows, width, dtype=dtype, device="cuda" if ON_GPU else "cpu") - 0.5

    is_triangular = function == "solve_triangular"
    a, b = random(rows if is_triangular else columns), random(columns if is_triangular else 1)
    if function in ("cholesky", "solve_triangular", "eigh"):
        a = a.tril() + a.tril(-1).mT
        a.diagonal(dim1=1, dim2=2).add_(0 if function == "eigh" else rows)
    first, sides = (a[0], b[0]) if count == 1 else (a, b)
    calls: dict[str, Action] = {
        "solve": lambda: torch.linalg.solve(first, sides),
        "solve_triangular": lambda: torch.linalg.solve_triangular(first, sides, upper=False),
        "svd": lambda: torch.linalg.svd(first, full_matrices=False),
    }
    pytorch = median_microseconds(calls.get(function, lambda: getattr(torch.linalg, function)(first)))
    return vendor.time(function, a, b) if vendor else None, pytorch


def main() -> None:
    own, default = (run_kiln(sys.argv[1], sys.argv[2:], libraries) for libraries in (False, True))
    vendor = Vendor() if ON_GPU else None
    print(f"{'microseconds':44}{'own':>10}{'default':>10}{'vendor':>10}{'PyTorch':>10}", end="")
    print(f"{'vendor/own':>12}{'PyTorch/default':>17}")
    for row in own:
        library, pytorch = time_peers(row, vendor)
        figure, ratio = (f"{library:.0f}", f"{library / own[row]:.2f}") if library else ("", "")
        print(f"{row:44}{own[row]:10.0f}{default[row]:10.0f}{figure:>10}{pytorch:10.0f}", end="")
        print(f"{ratio:>12}{pytorch / default[row]:17.2f}", flush=True)


if __name__ == "__main__":
    main()

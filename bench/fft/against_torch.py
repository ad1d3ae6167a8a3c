#!/usr/bin/env python3
"""Times PyTorch on the problems of a finished run of kiln-bench-fft on a GPU, which is read from stdin.

It prints the microseconds of Kiln's usual call and of PyTorch's, and Kiln's relative speed.
"""

import math
import statistics
import sys
import time
from collections.abc import Callable

import torch


def seconds_for(call: Callable[[], object]) -> float:
    """Times a call in the way that kiln-bench-fft does."""

    def run(calls: int) -> float:
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(calls):
            call()
        torch.cuda.synchronize()
        return (time.perf_counter() - start) / calls

    run(1)
    calls = max(int(0.005 / run(1)), 1)
    return statistics.median(run(calls) for _ in range(3))


def make_call(name: str) -> Callable[[], object]:
    kind, precision, extents = name.split(":")
    outer, middle, inner = extents.split("*")
    lengths = [int(length) for length in middle.split("x")]
    shape = [int(outer), *lengths] + ([int(inner)] if inner != "1" else [])
    axes = list(range(1, 1 + len(lengths)))
    x = torch.randn(shape, dtype=torch.float64 if precision == "f64" else torch.float32, device="cuda")
    if kind in ("fft", "ifft"):
        z = torch.complex(x, torch.randn_like(x))
        transform = torch.fft.fftn if kind == "fft" else torch.fft.ifftn
        return lambda: transform(z, dim=axes)
    if kind == "rfft":
        return lambda: torch.fft.rfftn(x, dim=axes)
    spectrum = torch.fft.rfftn(x, dim=axes)
    if kind == "irfft":
        return lambda: torch.fft.irfftn(spectrum, lengths, dim=axes)
    factors = torch.randn_like(spectrum.real)
    return lambda: torch.fft.irfftn(torch.fft.rfftn(x, dim=axes) * factors, lengths, dim=axes)


def main() -> None:
    speeds = []
    for fields in [line.split() for line in sys.stdin if not line.startswith("#")]:
        own, peer = float(fields[-1]), seconds_for(make_call(fields[0])) * 1e6
        speeds.append(peer / own)
        print(f"{fields[0]:32} {own:10.1f} {peer:10.1f} {peer / own:6.2f}", flush=True)
    mean = math.exp(statistics.mean(map(math.log, speeds)))
    print(f"# geometric mean {mean:.2f}, least {min(speeds):.2f}")


if __name__ == "__main__":
    main()

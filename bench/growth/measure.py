#!/usr/bin/env python3
"""Shows how time and memory grow at ten times the array size and ten times the number of kernels."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

HERE = Path(__file__).parent
# Tenfold work may also fall out of a cache, and sorting has a logarithm.
MOST_GROWTH = 20


@dataclass
class Cost:
    seconds: float
    peak_mebibytes: float


def run(*command: object) -> tuple[str, Cost]:
    """A command's output, processor time and peak resident memory."""
    with subprocess.Popen([str(part) for part in command], stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{command} failed")
    unit = 1 if sys.platform == "darwin" else 1024
    return output, Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit / 2**20)


def self_timed(*command: object) -> Cost:
    output, cost = run(*command)
    return Cost(float(output), cost.peak_mebibytes)


def compare(name: str, count: int, measure: Callable[[int], Cost]) -> bool:
    usual, tenfold = measure(count), measure(10 * count)
    time, memory = tenfold.seconds / usual.seconds, tenfold.peak_mebibytes / usual.peak_mebibytes
    print(
        f"{name},{count},{usual.seconds:.3g},{time:.1f},{usual.peak_mebibytes:.0f},{memory:.1f}", flush=True
    )
    return max(time, memory) <= MOST_GROWTH


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compiler", default=HERE / "../../build/default/bin/kiln-c++")
    parser.add_argument("--elements", type=int, default=10_000_000)
    parser.add_argument("--kernels", type=int, default=20)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "data")

        def compile_kernels(count: int) -> Cost:
            return run(
                options.compiler, f"-DKERNELS={count}", HERE / "kernels.cpp", "-o", f"{folder}/{count}"
            )[1]

        run(options.compiler, HERE / "data.cpp", "-o", data)
        print("work,count,seconds,growth of time,peak MiB,growth of memory")
        passed = [
            compare(name, options.elements, partial(self_timed, data, name)) for name in run(data)[0].split()
        ]
        passed.append(compare("compile_kernels", options.kernels, compile_kernels))
        passed.append(
            compare("first_launches", options.kernels, lambda count: self_timed(f"{folder}/{count}"))
        )
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())

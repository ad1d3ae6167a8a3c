#!/usr/bin/env python3
"""Compares random kernels on every device present with their run on `check`, compiled without the plugin."""

from __future__ import annotations

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from generate import generate
from shrink import shrink
from syntax import Kernel, render_program

HERE = Path(__file__).resolve().parent
INSTRUCTION_SETS = ("baseline", "avx2", "avx512", "neon")
RUN_SECONDS = 300

#: For each kernel's name, a hash of its results at each launch shape, or the error that it met.
Results = dict[str, list[str]]


@dataclass(frozen=True)
class Device:
    name: str
    instruction_set: str = ""

    def __str__(self) -> str:
        return f"{self.name}.{self.instruction_set}".rstrip(".")

    def run(self, program: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
        settings = {"KILN_DEVICE": self.name, "KILN_CPU_ISA": self.instruction_set}
        command = [str(program), *arguments]
        try:
            return subprocess.run(
                command,
                env=os.environ | settings,
                capture_output=True,
                text=True,
                timeout=RUN_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired:
            return subprocess.CompletedProcess(command, 1, "", "it did not finish")

    def results(self, program: Path, *names: str) -> Results:
        results: Results = {}
        for line in self.run(program, *names).stdout.splitlines():
            name, _, outcome = line.partition(": ")
            results.setdefault(name, []).append(outcome)
        return results


class Comparison:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        build = options.build.resolve()
        self.folder = folder
        self.only = options.device
        self.subject = [
            str(build / "bin/kiln-c++"),
            f"--kiln-targets={options.targets}",
            *shlex.split(options.flags),
        ]
        self.reference = [options.compiler, "-std=c++20", "-O0", f"-I{HERE.parents[1] / 'include'}"]
        self.libraries = [f"-L{build / 'lib'}", "-lkiln", f"-Wl,-rpath,{build / 'lib'}"]
        self.devices_run: set[str] = set()

    def compile(self, command: Sequence[str], name: str, libraries: Sequence[str] = ()) -> Path | None:
        program = self.folder / name
        line = [*command, "-w", f"-I{HERE}", str(self.folder / "kernels.cpp"), "-o", str(program), *libraries]
        return program if subprocess.run(line, check=False).returncode == 0 else None

    def devices(self, program: Path) -> list[Device]:
        names = Device("check").run(program, "--devices").stdout.split()
        devices = [Device(name) for name in names if name != "cpu"]
        forced = (Device("cpu", instruction_set) for instruction_set in INSTRUCTION_SETS)
        devices += [device for device in forced if device.run(program, "--devices").returncode == 0]
        return [device for device in devices if not self.only or str(device).startswith(tuple(self.only))]

    def failures(self, kernels: Sequence[Kernel]) -> dict[str, str]:
        """What went wrong, for each kernel for which anything did."""
        (self.folder / "kernels.cpp").write_text(render_program(kernels))
        reference = self.compile(self.reference, "reference", self.libraries)
        expected = Device("check").results(reference) if reference else {}
        for kernel in kernels:
            outcomes = expected.get(kernel.name, ["nothing"])
            if outcomes[-1] != "done" or any(outcome.startswith("error") for outcome in outcomes):
                sys.exit(f"fuzz: {kernel.name} is not a valid kernel: the reference gave {outcomes}")

        subject = self.compile(self.subject, "subject")
        if subject is None:
            if len(kernels) == 1:
                return {kernels[0].name: "does not compile"}
            return self.failures(kernels[: len(kernels) // 2]) | self.failures(kernels[len(kernels) // 2 :])

        problems: dict[str, str] = {}
        for device in self.devices(subject):
            self.devices_run.add(str(device))
            actual = device.results(subject)
            for kernel in kernels:
                # One kernel that crashes keeps those after it from running.
                outcomes = actual.get(kernel.name) or device.results(subject, kernel.name).get(
                    kernel.name, []
                )
                if outcomes != expected[kernel.name]:
                    problems.setdefault(
                        kernel.name, f"gives {outcomes} on {device}, not {expected[kernel.name]}"
                    )
        return problems


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument(
        "--build", type=Path, default=HERE.parents[1] / "build/default", help="Kiln's build folder"
    )
    parser.add_argument(
        "--seed", type=int, default=0, help="of the first kernel; the others count up from it"
    )
    parser.add_argument("--count", type=int, default=100, help="how many kernels to make")
    parser.add_argument("--batch", type=int, default=25, help="how many kernels a program holds")
    parser.add_argument("--targets", default="all", help="for kiln-c++")
    parser.add_argument("--flags", default="-O2", help="for kiln-c++, as in --flags=-O0")
    parser.add_argument("--compiler", default="clang++-22", help="builds the reference")
    parser.add_argument("--device", action="append", help="compare only devices whose name starts so")
    parser.add_argument("--shrink", type=int, default=40, help="compiles to spend on shrinking each failure")
    parser.add_argument("--keep", type=Path, default=Path.cwd(), help="where to write the failing kernels")
    parser.add_argument("--quiet", action="store_true", help="print nothing if all agree")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    seeds = range(options.seed, options.seed + options.count)
    failed = 0
    with tempfile.TemporaryDirectory() as folder:
        comparison = Comparison(options, Path(folder))
        for start in range(0, len(seeds), options.batch):
            kernels = {kernel.name: kernel for kernel in map(generate, seeds[start : start + options.batch])}
            for name, problem in comparison.failures(list(kernels.values())).items():
                failed += 1
                print(f"{name} {problem}", flush=True)
                smallest = shrink(
                    kernels[name], lambda batch: set(comparison.failures(batch)), options.shrink
                )
                path = options.keep / f"{name.replace(' ', '_')}.cpp"
                path.write_text(render_program([smallest]))
                print(f"  kept in {path}", flush=True)
    if not failed and not comparison.devices_run:
        sys.exit("fuzz: there is no device to compare")
    if failed or not options.quiet:
        devices = ", ".join(sorted(comparison.devices_run))
        print(f"{len(seeds) - failed} of {len(seeds)} kernels agree on {devices}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())

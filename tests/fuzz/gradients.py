#!/usr/bin/env python3
"""Checks the forward and reverse derivatives of random kernels on each lowering that runs here."""

from __future__ import annotations

import argparse
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from comparison import CompileError
from lowerings import Lowering, Tally, choose, on_installed_drivers, on_test_drivers
from shrink import shrink
from smooth import generate_smooth, render_smooth
from syntax import Kernel

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
#: Describes the device that the environment names, or fails.
PROBE = """#include <cstdio>
#include <kiln/runtime/runtime.hpp>
int main() try {
  std::puts(kiln::current_device().description().c_str());
} catch (const kiln::Error&) {
  return 1;
}
"""


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    option = parser.add_argument
    option("--build", type=Path, default=ROOT / "build/default", help="Kiln's build folder")
    option("--runtimes", type=Path, default=ROOT / "build/opencl", help="holds the runtimes intel/ and pocl/")
    option("--seed", type=int, default=0, help="of the first kernel; the others count up from it")
    option("--count", type=int, default=100, help="how many kernels to make")
    option("--batch", type=int, default=50, help="how many kernels a program holds")
    option("--device", action="append", default=[], help="check only lowerings whose name starts so")
    option("--targets", default="cpu", help="to compile for, beside those that are checked")
    option("--flags", default="-O1", help="for kiln-c++, as in --flags=-O0")
    option("--float", action="store_true", help="compute in float, for a device with no atomics on doubles")
    option("--programs", type=Path, help="also put the programs in this folder, to run on another machine")
    option("--shrink", type=int, default=20, help="compiles to spend on shrinking each failure")
    option("--keep", type=Path, default=Path.cwd(), help="where to write the failing kernels")
    option("--quiet", action="store_true", help="print nothing if all agree")
    options = parser.parse_args()
    if options.count < 1 or options.batch < 1:
        parser.error("--count and --batch must be at least 1")
    return options


@dataclass(frozen=True)
class Builder:
    #: kiln-c++ with its flags.
    command: Sequence[str | Path]
    folder: Path

    def compile(self, targets: Sequence[str], output: Path, *inputs: str | Path) -> None:
        line = [
            *self.command,
            f"--kiln-targets={','.join(targets)}",
            "-w",
            f"-I{HERE}",
            *inputs,
            "-o",
            output,
        ]
        result = subprocess.run(line, capture_output=True, text=True, errors="replace", check=False)
        if result.returncode != 0:
            raise CompileError(result.stderr[:600])

    def program(self, kernels: Sequence[Kernel], targets: Sequence[str]) -> Path:
        source, program = self.folder / "kernels.cpp", self.folder / "program"
        main = self.folder / f"main-{'-'.join(targets)}.o"
        if not main.exists():
            self.compile(targets, main, "-c", HERE / "smooth_main.cpp")
        source.write_text(render_smooth(kernels))
        self.compile(targets, program, source, main)
        return program


def check(
    builder: Builder,
    targets: Sequence[str],
    lowerings: Sequence[Lowering],
    kernels: Sequence[Kernel],
    programs: Path | None = None,
) -> Tally:
    tally = Tally()
    try:
        program = builder.program(kernels, targets)
    except CompileError as error:
        if len(kernels) == 1:
            return Tally({}, {kernels[0].name: {lowerings[0].name: f"does not compile: {error}"}})
        for half in kernels[: len(kernels) // 2], kernels[len(kernels) // 2 :]:
            tally.add(check(builder, targets, lowerings, half, programs))
        return tally
    if programs:
        programs.mkdir(parents=True, exist_ok=True)
        shutil.copy(program, programs / kernels[0].name.replace(" ", "_"))
    for lowering in lowerings:
        for name, outcome in lowering.run(program, [kernel.name for kernel in kernels]).items():
            if outcome.error:
                tally.add(Tally({}, {name: {lowering.name: outcome.error}}))
            else:
                tally.add(Tally({lowering.name: Counter([""])}))
    return tally


def find_lowerings(builder: Builder, options: argparse.Namespace) -> list[Lowering]:
    source, probe = builder.folder / "probe.cpp", builder.folder / "probe"
    source.write_text(PROBE)
    builder.compile(["cpu"], probe, source)
    known = on_installed_drivers() + on_test_drivers(options.build.resolve(), options.runtimes.resolve())
    return choose(known, options.device, probe)


def run(builder: Builder, options: argparse.Namespace) -> Tally:
    lowerings = {lowering.name: lowering for lowering in find_lowerings(builder, options)}
    targets = sorted({*options.targets.split(","), *(each.target for each in lowerings.values())})

    def failing(lowering: Lowering, candidates: Sequence[Kernel]) -> set[str]:
        return set(check(builder, [lowering.target], [lowering], candidates).problems)

    seeds = range(options.seed, options.seed + options.count)
    total = Tally()
    for start in range(0, len(seeds), options.batch):
        kernels = list(map(generate_smooth, seeds[start : start + options.batch]))
        tally = check(builder, targets, list(lowerings.values()), kernels, options.programs)
        total.add(tally)
        for line in tally.describe_problems():
            print(line, flush=True)
        for kernel in kernels:
            if problems := tally.problems.get(kernel.name):
                smallest = shrink(kernel, partial(failing, lowerings[next(iter(problems))]), options.shrink)
                path = options.keep / f"smooth_{kernel.name.replace(' ', '_')}.cpp"
                path.write_text(render_smooth([smallest]))
                print(f"{kernel.name} is kept in {path}", flush=True)
    return total


def main() -> int:
    options = parse_options()
    with tempfile.TemporaryDirectory() as folder:
        command = [options.build.resolve() / "bin/kiln-c++", *shlex.split(options.flags)]
        command += ["-DSMOOTH_IN_FLOAT"] * options.float
        try:
            total = run(Builder(command, Path(folder)), options)
        except CompileError as error:
            sys.exit(f"gradients: cannot build a program with the Kiln in {options.build}:\n{error}")
    if total.problems or not options.quiet:
        print(*total.summarize(), sep="\n")
    return 1 if total.problems else 0


if __name__ == "__main__":
    sys.exit(main())

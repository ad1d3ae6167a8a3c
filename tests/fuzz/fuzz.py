#!/usr/bin/env python3
"""Compares random kernels on each lowering that runs here with their run without the plugin."""

from __future__ import annotations

import argparse
import os
import shlex
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from bundle import add_to_bundle
from comparison import Builder, CompileError, compare
from generate import generate
from idioms import generate_idioms
from lowerings import Lowering, Tally, choose, on_installed_drivers, on_test_drivers, require
from record import Record
from shrink import shrink
from syntax import Kernel, block, parse_program, render_program

ROOT = Path(__file__).resolve().parents[2]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    option = parser.add_argument
    option("--build", type=Path, default=ROOT / "build/default", help="Kiln's build folder")
    option("--runtimes", type=Path, default=ROOT / "build/opencl", help="holds the runtimes intel/ and pocl/")
    option("--seed", type=int, default=0, help="of the first kernel; the others count up from it")
    option("--count", type=int, default=100, help="how many kernels to make")
    option("--idioms", action="store_true", help="make short kernels of idioms, not long random ones")
    option("--kernels", type=Path, help="compare the kernels kept in this file, and make none")
    option("--batch", type=int, default=50, help="how many kernels a program holds")
    option("--device", action="append", default=[], help="compare only lowerings whose name starts so")
    option("--targets", default="cpu", help="to compile for, beside those that are compared")
    option("--flags", default="-O2", help="for kiln-c++, as in --flags=-O0")
    option("--compiler", default="clang++-22", help="builds the reference")
    option("--libraries", type=Path, help="holds the reference's libkiln, if that is for another platform")
    option("--record", type=Path, help="note each batch in this file, and skip what has agreed")
    option("--bundle", type=Path, help="also put the programs in this folder, to compare on another machine")
    option("--no-run", action="store_true", help="compare nothing here, as when making a bundle")
    option("--shrink", type=int, default=40, help="compiles to spend on shrinking each failure")
    option("--keep", type=Path, default=Path.cwd(), help="where to write the failing kernels")
    option("--quiet", action="store_true", help="print nothing if all agree")
    options = parser.parse_args()
    if options.count < 1 or options.batch < 1:
        parser.error("--count and --batch must be at least 1")
    if options.no_run and not options.bundle:
        parser.error("--no-run needs --bundle")
    return options


def required_lowerings() -> list[str]:
    """Those whose absence is a fault, by the settings that the other tests obey too."""
    listed = os.environ.get("KILN_REQUIRED_DEVICES", "").split(",")
    names = ["check", "cpu", *(name for name in listed if name not in ("", "gpu"))]
    if runtime := os.environ.get("KILN_REQUIRED_RUNTIME"):
        names.append(f"spirv.{runtime}")
    return names


def find_lowerings(builder: Builder, options: argparse.Namespace) -> list[Lowering]:
    if options.no_run:
        return []
    known = on_installed_drivers() + on_test_drivers(builder.build, options.runtimes.resolve())
    try:
        probe = builder.reference([Kernel("probe", (1,), "range", block([]))])
    except CompileError as error:
        sys.exit(f"fuzz: cannot build a program with the Kiln in {builder.build}:\n{error}")
    lowerings = choose(known, options.device, probe)
    if not options.device:
        require(lowerings, required_lowerings())
    return lowerings


def keep_smallest(builder: Builder, kernel: Kernel, lowering: Lowering, options: argparse.Namespace) -> None:
    def failing(candidates: Sequence[Kernel]) -> set[str]:
        return set(compare(builder, candidates, [lowering]).problems)

    path = options.keep / f"{kernel.name.replace(' ', '_')}.cpp"
    path.write_text(render_program([shrink(kernel, failing, options.shrink)]))
    print(f"{kernel.name} is kept in {path}", flush=True)


def run_kept(path: Path, compare_everywhere: Callable[[Sequence[Kernel]], Tally]) -> Tally:
    text = path.read_text() if path.is_file() else ""
    kernels = parse_program(text)
    if not kernels or len(kernels) != text.count("make_case"):
        sys.exit(f"fuzz: {path} is not a file of kernels as --keep writes them")
    tally = compare_everywhere(kernels)
    for line in tally.describe_problems():
        print(line)
    return tally


def retry(
    builder: Builder, kernels: Sequence[Kernel], lowerings: Mapping[str, Lowering], past: Tally
) -> Tally:
    """Compares again what failed, since the compiler may have been mended."""
    tally = Tally()
    tally.add(Tally(past.agreed))
    for kernel in kernels:
        if failed := past.problems.get(kernel.name):
            tally.add(compare(builder, [kernel], [lowerings[name] for name in failed]))
    return tally


def run(builder: Builder, options: argparse.Namespace) -> Tally:
    lowerings = {lowering.name: lowering for lowering in find_lowerings(builder, options)}
    compare_everywhere = partial(
        compare,
        builder,
        lowerings=list(lowerings.values()),
        more_targets=options.targets.split(","),
        on_program=partial(add_to_bundle, options.bundle) if options.bundle else None,
    )
    if options.kernels:
        return run_kept(options.kernels, compare_everywhere)
    record = Record(options.record, " ".join([options.flags, *["idioms"] * options.idioms, *lowerings]))
    seeds = range(options.seed, options.seed + options.count)
    total = Tally()
    for batch in (seeds[start : start + options.batch] for start in range(0, len(seeds), options.batch)):
        kernels = list(map(generate_idioms if options.idioms else generate, batch))
        if recorded := record.find(batch):
            tally = retry(builder, kernels, lowerings, recorded)
        else:
            tally = compare_everywhere(kernels)
        if tally != recorded:
            record.add(batch, tally)
        total.add(tally)
        for line in tally.describe_problems():
            print(line, flush=True)
        for kernel in kernels:
            if problems := tally.problems.get(kernel.name):
                keep_smallest(builder, kernel, lowerings[next(iter(problems))], options)
    return total


def main() -> int:
    options = parse_options()
    with tempfile.TemporaryDirectory() as folder:
        flags = shlex.split(options.flags)
        builder = Builder(options.build.resolve(), options.compiler, flags, Path(folder), options.libraries)
        total = run(builder, options)
    if total.problems or not options.quiet:
        print(*total.summarize(), sep="\n")
    return 1 if total.problems else 0


if __name__ == "__main__":
    sys.exit(main())

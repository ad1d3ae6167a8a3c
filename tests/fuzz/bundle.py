#!/usr/bin/env python3
"""Compares the programs in this folder, which `fuzz.py --bundle` made, with their expected results."""

from __future__ import annotations

import argparse
import json
import lzma
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lowerings import Lowering, Program, Tally, choose, on_installed_drivers

HERE = Path(__file__).resolve().parent
#: These are the other machine's own, since its drivers need their versions.
SYSTEM_LIBRARY = re.compile(r"lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so")
PROBLEMS_SHOWN = 40


def add_to_bundle(folder: Path, program: Program) -> None:
    (folder / "lib").mkdir(parents=True, exist_ok=True)
    shutil.copy(HERE / "lowerings.py", folder)
    shutil.copy(HERE / "bundle.py", folder / "run")
    needed = subprocess.run(["ldd", program.path], capture_output=True, text=True, check=True).stdout
    for name, path in re.findall(r"(\S+) => (.*) \(0x", needed):
        if not SYSTEM_LIBRARY.match(name):
            subprocess.run(["strip", "-o", folder / "lib" / name, path], check=True)

    subprocess.run(["strip", program.path], check=True)
    stem = folder / next(iter(program.expected)).replace(" ", "_")
    stem.with_suffix(".xz").write_bytes(lzma.compress(program.path.read_bytes(), preset=1))
    facts = {name: value for name, value in vars(program).items() if name != "path"}
    stem.with_suffix(".json").write_text(json.dumps(facts))


def unpack(facts: Path, folder: Path) -> Program:
    path = folder / facts.stem
    path.write_bytes(lzma.decompress(facts.with_suffix(".xz").read_bytes()))
    path.chmod(0o700)
    return Program(path, **json.loads(facts.read_text()))


def compare_all(programs: Sequence[Program], lowerings: Sequence[Lowering], jobs: int) -> Tally:
    tally = Tally()
    with ThreadPoolExecutor(jobs) as pool:
        for run in [pool.submit(each.compare, program) for each in lowerings for program in programs]:
            tally.add(run.result())
    return tally


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", nargs="+", help="the lowerings to compare, such as cuda and opencl")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="how many programs run at once")
    options = parser.parse_args()
    paths = [str(HERE / "lib"), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
    os.environ["LD_LIBRARY_PATH"] = os.pathsep.join(paths)

    with tempfile.TemporaryDirectory() as folder:
        programs = [unpack(facts, Path(folder)) for facts in sorted(HERE.glob("*.json"))]
        if not programs:
            sys.exit(f"fuzz: {HERE} holds no programs; make a bundle with fuzz.py --bundle")
        lowerings = choose(on_installed_drivers(), options.device, programs[0].path)
        for lowering in lowerings:
            print(f"{lowering.name} is {lowering.describe_device(programs[0].path)}", flush=True)
        tally = compare_all(programs, lowerings, options.jobs)
    print(*tally.describe_problems()[:PROBLEMS_SHOWN], *tally.summarize(), sep="\n")
    return 1 if tally.problems else 0


if __name__ == "__main__":
    sys.exit(main())

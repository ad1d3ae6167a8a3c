#!/usr/bin/env python3
"""Plants one fault at a time in a copy of the plugin, and fails unless fuzz.py finds wrong results with each.

Usage: plant.py BUILD-FOLDER [ARGUMENT...]. The arguments go to fuzz.py. The build must be Ninja's.
"""

from __future__ import annotations

import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
COMPILER = HERE.parents[1] / "src/compiler"
PLUGIN = "lib/kiln/kiln-plugin.so"


@dataclass(frozen=True)
class Fault:
    description: str
    #: The lowerings that it spoils, as fuzz.py's --device names them.
    device: str
    file: str
    right: str
    wrong: str


FAULTS = (
    Fault(
        "a value that depends on a divergent branch is taken to be uniform",
        "cpu",
        "uniformity.cpp",
        "for (PHINode& phi : join_of(block)->phis()) mark_varying(phi);",
        "",
    ),
    Fault(
        "a loop that is narrowed to its active items skips the first",
        "cpu",
        "targets/cpu/narrow.cpp",
        "start_at(count);",
        "start_at(builder.CreateAdd(count, ConstantInt::get(count->getType(), 1)));",
    ),
    Fault(
        "an arithmetic shift is printed as a logical one",
        "opencl",
        "targets/source/expressions.cpp",
        "{Instruction::SDiv, Instruction::SRem, Instruction::AShr}",
        "{Instruction::SDiv, Instruction::SRem}",
    ),
    Fault(
        "a barrier does not order global memory",
        "metal",
        "targets/source/metal.cpp",
        "threadgroup_barrier(mem_flags::mem_device | mem_flags::mem_threadgroup)",
        "threadgroup_barrier(mem_flags::mem_threadgroup)",
    ),
    Fault(
        "a compare-and-swap has its operands in the wrong order",
        "spirv.intel",
        "targets/spirv/builtins.cpp",
        "reverse(call.arguments.drop_front())",
        "call.arguments.drop_front()",
    ),
)


def last_command(build: Path, target: str) -> list[str]:
    """The words of the command that makes `target`, without what CMake chains around it."""
    line = subprocess.check_output(["ninja", "-C", build, "-t", "commands", "-s", target], text=True)
    return shlex.split(line.strip().removeprefix(": &&").removesuffix("&& :"))


def build_with(fault: Fault, build: Path, copy: Path) -> None:
    """Makes `copy` a build folder that differs from `build` in one object of the plugin."""
    source = COMPILER / fault.file
    text = source.read_text()
    if text.count(fault.right) != 1:
        sys.exit(f"plant: {source} no longer has this once, so the fault needs updating: {fault.right}")
    (copy / "fault.cpp").write_text(text.replace(fault.right, fault.wrong))
    (copy / "bin").mkdir()
    shutil.copy(build / "bin/kiln-c++", copy / "bin")
    (copy / "include").symlink_to(build / "include")
    (copy / PLUGIN).parent.mkdir(parents=True)
    for library in build.glob("lib/*.so*"):
        (copy / "lib" / library.name).symlink_to(library)

    built = f"src/compiler/CMakeFiles/kiln_compiler.dir/{fault.file}.o"
    paths = {str(source): "fault.cpp", built: "fault.o", f"{built}.d": "fault.d", PLUGIN: PLUGIN}
    for target in built, PLUGIN:
        command = [copy / paths[word] if word in paths else word for word in last_command(build, target)]
        subprocess.run([*command, "-w"], cwd=build, check=True)


def fuzz(device: str, build: Path, arguments: Sequence[str]) -> subprocess.CompletedProcess[str]:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-B", str(HERE / "fuzz.py"), *arguments, "--device", device]
        command += ["--build", str(build), "--keep", folder, "--shrink", "0"]
        return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)


def kernels_that_catch(fault: Fault, build: Path, arguments: Sequence[str]) -> set[str]:
    with tempfile.TemporaryDirectory() as folder:
        build_with(fault, build, Path(folder))
        output = fuzz(fault.device, Path(folder), arguments).stdout
    # A fault that only broke the build would prove nothing.
    problems = [line for line in output.splitlines() if re.match(r"\w+ \d+ on ", line)]
    return {line.partition(" on ")[0] for line in problems if "compile" not in line}


def main() -> int:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    build, arguments = Path(sys.argv[1]).resolve(), sys.argv[2:]
    for device in sorted({fault.device for fault in FAULTS}):
        if (control := fuzz(device, build, arguments)).returncode != 0:
            sys.exit(f"plant: {device} fails with no fault planted:\n{control.stdout}")
    missed = 0
    for fault in FAULTS:
        kernels = kernels_that_catch(fault, build, arguments)
        verdict = f"caught by {len(kernels)}" if kernels else "MISSED"
        print(f"{verdict:13} {fault.file}: {fault.description}", flush=True)
        missed += not kernels
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())

"""The ways to run a program of generated kernels, and the judgement of what it prints."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

RUN_SECONDS = 1800
HASH_LINE = re.compile(r"([0-9a-f]{16}) (\S*)")


@dataclass(frozen=True)
class Program:
    """Kernels that the plugin compiled, and what they should give."""

    path: Path
    #: For each kernel's name, the reference's hashes.
    expected: Mapping[str, list[str]]
    with_subgroups: Sequence[str]


@dataclass
class Outcome:
    """What one kernel did: for each launch, a hash of its results and the architecture of its image."""

    hashes: list[str] = field(default_factory=list)
    images: list[str] = field(default_factory=list)
    #: Empty once it has run to its end.
    error: str = "did not finish"


@dataclass
class Tally:
    """The kernels that agree, by lowering and image, and the faults of the others, by name and lowering."""

    agreed: dict[str, Counter[str]] = field(default_factory=dict)
    problems: dict[str, dict[str, str]] = field(default_factory=dict)

    def add(self, other: Tally) -> None:
        for lowering, images in other.agreed.items():
            self.agreed.setdefault(lowering, Counter()).update(images)
        for kernel, problems in other.problems.items():
            self.problems.setdefault(kernel, {}).update(problems)

    def describe_problems(self) -> list[str]:
        return [
            f"{kernel} on {lowering}: {problem}"
            for kernel, problems in self.problems.items()
            for lowering, problem in problems.items()
        ]

    def summarize(self) -> list[str]:
        lines = []
        for lowering in sorted({*self.agreed, *chain(*self.problems.values())}):
            images = self.agreed.get(lowering, Counter())
            total = images.total() + sum(lowering in problems for problems in self.problems.values())
            shares = ", ".join(f"{count} as {image}" for image, count in images.most_common() if image)
            lines.append(f"{lowering:16} {images.total():6} of {total} agree  {shares}".rstrip())
        return lines


@dataclass(frozen=True)
class Lowering:
    """A lowering, with a device that runs it."""

    name: str
    target: str
    #: Matches the architectures of its images. A device may fall back on others, which proves nothing.
    images: str
    settings: Mapping[str, str]
    #: Whether it is compared without being asked for.
    usual: bool = True
    #: Settings that make its driver quicker, but unable to run subgroups.
    shortcuts: Mapping[str, str] = field(default_factory=dict)

    def execute(self, program: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("KILN_")}
        command = [*shlex.split(os.environ.get("KILN_TEST_EMULATOR", "")), str(program), *arguments]
        try:
            return subprocess.run(
                command,
                env=inherited | dict(self.settings),
                capture_output=True,
                text=True,
                errors="replace",
                timeout=RUN_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired as expired:
            return subprocess.CompletedProcess(command, 1, (expired.stdout or b"").decode(), "out of time")

    def describe_device(self, program: Path) -> str:
        """Empty if the device is missing."""
        result = self.execute(program, "--device")
        return result.stdout.strip() if result.returncode == 0 else ""

    def run(self, program: Path, names: Sequence[str]) -> dict[str, Outcome]:
        """A kernel that ends the program, or leaves its device unusable, does not spoil those after it."""
        outcomes: dict[str, Outcome] = {}
        while waiting := [name for name in names if name not in outcomes]:
            result = self.execute(program, *waiting)
            found = parse_outcomes(result.stdout, waiting) or {waiting[0]: Outcome()}
            for name, outcome in found.items():
                outcomes[name] = outcome
                if outcome.error:
                    outcome.error += f" (status {result.returncode}) {result.stderr[-300:]}".rstrip()
                    break
        return outcomes

    def compare(self, program: Program) -> Tally:
        expected = program.expected
        outcomes = self.run(program.path, program.with_subgroups if self.shortcuts else [])
        quick = replace(self, settings={**self.settings, **self.shortcuts})
        outcomes |= quick.run(program.path, [name for name in expected if name not in outcomes])

        tally = Tally({self.name: Counter()})
        for name, outcome in outcomes.items():
            strangers = [image for image in outcome.images if not re.fullmatch(self.images, image)]
            if outcome.error:
                tally.problems[name] = {self.name: outcome.error}
            elif strangers:
                tally.problems[name] = {self.name: f"ran another lowering's image, {strangers[0]!r}"}
            elif outcome.hashes != expected[name]:
                pairs = enumerate(zip(outcome.hashes, expected[name], strict=True))
                rounds = [index for index, (actual, wanted) in pairs if actual != wanted]
                tally.problems[name] = {self.name: f"wrong results in launches {rounds}"}
            else:
                tally.agreed[self.name][outcome.images[0]] += 1
        return tally


def parse_outcomes(output: str, names: Sequence[str]) -> dict[str, Outcome]:
    outcomes: dict[str, Outcome] = {}
    for line in output.splitlines():
        name, _, text = line.partition(": ")
        if name not in names:
            continue
        outcome = outcomes.setdefault(name, Outcome())
        if match := HASH_LINE.fullmatch(text):
            outcome.hashes.append(match[1])
            outcome.images.append(match[2])
        elif text != "started":
            outcome.error = "" if text == "done" else text
    return outcomes


#: Runs the program that is compiled without the plugin.
REFERENCE = Lowering("reference", "", "host", {"KILN_DEVICE": "check"})

OPENCL_C = {"KILN_DEVICE": "opencl", "KILN_OPENCL_NO_SPIRV": "1"}
#: Each kernel is new, and PoCL would compile it again for each size of group.
NO_CACHES = {"POCL_KERNEL_CACHE": "0", "POCL_WORK_GROUP_SPECIALIZATION": "0", "CUDA_CACHE_DISABLE": "1"}


def on_installed_drivers() -> list[Lowering]:
    def on_cpu(instruction_set: str, images: str) -> Lowering:
        settings = {"KILN_DEVICE": "cpu", "KILN_CPU_ISA": instruction_set}
        return Lowering(f"cpu.{instruction_set}", "cpu", images, settings)

    # A kernel has no image for an instruction set that it would not gain by.
    return [
        Lowering("check", "cpu", "", {"KILN_DEVICE": "check"}),
        on_cpu("baseline", "baseline"),
        on_cpu("avx2", "avx2|baseline"),
        on_cpu("avx512", "avx512|avx2|baseline"),
        on_cpu("neon", "neon"),
        Lowering("cuda", "cuda", "sm_.*", {"KILN_DEVICE": "cuda"} | NO_CACHES),
        Lowering("hip", "hip", "gfx.*", {"KILN_DEVICE": "hip"}),
        Lowering("metal.system", "metal", "msl.*", {"KILN_DEVICE": "metal"}),
        Lowering("opencl.system", "opencl", "opencl.*", OPENCL_C | NO_CACHES),
        # Many drivers take no SPIR-V.
        Lowering("spirv.system", "spirv", "spirv.*", {"KILN_DEVICE": "opencl"} | NO_CACHES, usual=False),
    ]


def on_test_drivers(build: Path, runtimes: Path) -> list[Lowering]:
    """On the stand-in for Metal, and on the runtimes that scripts/install-opencl-runtime installs."""
    lowerings = []
    for library in build.glob("lib/libmetal_stand_in.so"):
        settings = {"KILN_DEVICE": "metal", "KILN_METAL_LIBRARY": str(library)}
        lowerings.append(Lowering("metal.stand-in", "metal", "msl.*", settings))
    for name in ("intel", "pocl"):
        if (vendors := runtimes / name / "etc/OpenCL/vendors").is_dir():
            # They need a newer C++ library than the system's.
            library = runtimes / name / "lib/libstdc++.so.6"
            settings = {"KILN_DEVICE": "opencl", "OCL_ICD_VENDORS": str(vendors), "LD_PRELOAD": str(library)}
            settings |= NO_CACHES | {"POCL_WORK_GROUP_METHOD": "cbs"}
            usual = name == "intel"
            # Intel's vectorizer takes two thirds of its time, and only subgroups need it.
            scalar = {"CL_CONFIG_USE_VECTORIZER": "False"}
            lowerings += [
                Lowering(f"opencl.{name}", "opencl", "opencl.*", settings | OPENCL_C | scalar, usual),
                Lowering(f"spirv.{name}", "spirv", "spirv.*", settings, usual, shortcuts=scalar),
            ]
    return lowerings


def choose(lowerings: Sequence[Lowering], prefixes: Sequence[str], program: Path) -> list[Lowering]:
    """Those that have a device here: the usual ones, or at least one for each of `prefixes`."""
    present = [
        lowering
        for lowering in lowerings
        if (lowering.name.startswith(tuple(prefixes)) if prefixes else lowering.usual)
        and lowering.describe_device(program)
    ]
    require(present, prefixes)
    return present


def require(lowerings: Sequence[Lowering], prefixes: Sequence[str]) -> None:
    for prefix in prefixes:
        if not any(lowering.name.startswith(prefix) for lowering in lowerings):
            raise SystemExit(f"fuzz: no device here runs {prefix}")

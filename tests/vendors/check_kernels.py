"""Compiles sources for AMD and Intel GPUs, and checks every kernel with the tools that need no GPU."""

import argparse
import hashlib
import json
import os
import re
import shlex
import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path

import vendor_tools
from vendor_tools import Fault, run

SKIPPED = 77
AMD_CHIPS = ("gfx90a", "gfx942", "gfx1100")
# The images that each GPU runs, the preferred first.
ARCHITECTURES = {
    **{chip: (chip,) for chip in AMD_CHIPS},
    "pvc": ("spirv-16-fp64", "spirv-16", "spirv-fp64", "spirv"),
    "acm-g10": ("spirv-16", "spirv"),
}
# The documented limits, which the suite passes on purpose. Any other refusal is a fault.
LIMITS = re.compile(r"its Local arrays take \d+ bytes")


@dataclass(frozen=True)
class Source:
    path: Path
    optimization: str = "-O2"
    may_spill: bool = True


@dataclass
class Report:
    kernels: int = 0
    # The digests of its images.
    code_objects: list[str] = field(default_factory=list)
    spirv_modules: list[str] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)

    def attempt(self, subject: str, check: Callable[[], None]) -> bool:
        try:
            check()
        except Fault as fault:
            self.faults.append(f"{subject}: {fault}")
            return False
        return True


def digest(*parts: Path | str) -> str:
    """A path stands for the contents of its file."""
    hashes = (
        hashlib.sha256(part.read_bytes() if isinstance(part, Path) else part.encode()) for part in parts
    )
    return hashlib.sha256(b"".join(one.digest() for one in hashes)).hexdigest()


def read_dump(folder: Path) -> dict[str, dict[str, Path]]:
    """For each variant of each kernel, the image or the refusal for each architecture."""
    variants: dict[str, dict[str, Path]] = defaultdict(dict)
    for file in sorted(folder.iterdir()):
        if parts := re.fullmatch(r"(.+)\.([^.]+)\.(?:hsaco|spv)(?:\.refused)?", file.name):
            variants[parts[1]][parts[2]] = file
    return variants


class Checker:
    def __init__(self, options: argparse.Namespace, cache: Path) -> None:
        self.options = options
        # What has passed is not checked again, until these scripts or the tools change.
        tools = (Path(str(shutil.which(tool))) for tool in vendor_tools.TOOLS)
        self.cache = cache / digest(Path(vendor_tools.__file__), Path(options.compiler), *tools)[:16]
        self.cache.mkdir(parents=True, exist_ok=True)

    def report_on(self, source: Source) -> Report:
        flags = [
            "--kiln-targets=hip,spirv",
            source.optimization,
            *(f"-I{path}" for path in self.options.include),
        ]
        command = [self.options.compiler, *flags, str(source.path)]
        try:
            # These include the plugin.
            inputs = shlex.split(run(*command, "-M").replace("\\\n", ""))[1:]
            settings = f"{source.optimization} {source.may_spill} {self.options.intel_instructions}"
            saved = self.cache / digest(Path(__file__), settings, *map(Path, inputs))
            if saved.exists():
                return Report(**json.loads(saved.read_text()))
            with tempfile.TemporaryDirectory() as folder:
                run(*command, f"--kiln-dump={folder}", "-c", "-emit-llvm", "-o", os.devnull)
                report = self.check_variants(read_dump(Path(folder)), source.may_spill)
        except Fault as fault:
            return Report(faults=[str(fault)])
        if not report.faults:
            saved.with_suffix(".part").write_text(json.dumps(asdict(report)))
            saved.with_suffix(".part").replace(saved)
        return report

    def check_variants(self, variants: dict[str, dict[str, Path]], may_spill: bool) -> Report:
        report = Report(kernels=len({name.removesuffix(".dense") for name in variants}))
        readelf = self.options.llvm / "llvm-readelf"
        for image in (file for files in variants.values() for file in files.values()):
            if image.suffix == ".hsaco":
                report.code_objects.append(digest(image))
                report.attempt(image.name, partial(vendor_tools.check_code_object, image, readelf, may_spill))
            elif image.suffix == ".spv":
                report.spirv_modules.append(digest(image))
                report.attempt(image.name, partial(vendor_tools.validate_spirv, image))
        chosen = choose_images(variants, report)
        for gpu in vendor_tools.INTEL_PLATFORMS:
            self.compile_for_intel(chosen[gpu], gpu, report)
            if self.options.intel_instructions:
                report.attempt(gpu, partial(vendor_tools.check_intel_instructions, chosen[gpu], gpu))
        return report

    def compile_for_intel(self, images: list[Path], gpu: str, report: Report) -> None:
        marks = {self.cache / digest(gpu, image): image for image in images}
        new = {mark: image for mark, image in marks.items() if not mark.exists()}
        all_passed = not new or vendor_tools.all_compile_for_intel(list(new.values()), gpu)
        for mark, image in new.items():
            alone = partial(vendor_tools.check_for_intel, image, gpu)
            if all_passed or report.attempt(f"{image.name} for {gpu}", alone):
                mark.touch()


def choose_images(variants: dict[str, dict[str, Path]], report: Report) -> dict[str, list[Path]]:
    """Returns what each GPU would run, and reports what it could not."""
    chosen: dict[str, list[Path]] = {gpu: [] for gpu in ARCHITECTURES}
    refused: dict[tuple[str, str], set[str]] = defaultdict(set)
    for name, files in variants.items():
        for gpu, architectures in ARCHITECTURES.items():
            file = next(
                (files[architecture] for architecture in architectures if architecture in files), None
            )
            if file is not None and file.suffix != ".refused":
                chosen[gpu].append(file)
            else:
                refused[name.removesuffix(".dense"), file.read_text() if file else "it has no image"].add(gpu)
    for (kernel, reason), gpus in refused.items():
        line = f"{kernel} is refused for {', '.join(sorted(gpus))}: {reason}"
        (report.refusals if LIMITS.search(reason) else report.faults).append(line)
    return chosen


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compiler", required=True, help="kiln-c++")
    parser.add_argument("--llvm", required=True, type=Path, help="the folder of LLVM's tools")
    parser.add_argument("--cache", type=Path, help="a folder in which to remember what has passed")
    parser.add_argument("--jobs", type=int, default=os.environ.get("JOBS", os.cpu_count()))
    parser.add_argument("-I", dest="include", action="append", default=[])
    parser.add_argument("--intel-instructions", action="store_true", help="look for atomics and barriers")
    parser.add_argument("sources", nargs="*", type=Path)
    parser.add_argument("--unoptimized", nargs="+", type=Path, default=[], help="sources to compile at -O0")
    parser.add_argument(
        "--no-spills", nargs="+", type=Path, default=[], help="sources that must keep to registers"
    )
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    if absent := [tool for tool in vendor_tools.TOOLS if not shutil.which(tool)]:
        print(f"skipped: {', '.join(absent)} not installed")
        return SKIPPED
    sources = [
        *(Source(path, may_spill=False) for path in options.no_spills),
        *(Source(path) for path in options.sources),
        *(Source(path, "-O0") for path in options.unoptimized),
    ]
    reports = []
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(options.jobs) as pool:
        checker = Checker(options, options.cache or Path(folder))
        for source, report in zip(sources, pool.map(checker.report_on, sources), strict=True):
            faults = (f"FAULT: {fault}" for fault in report.faults)
            print(
                f"{source.path.name}: {report.kernels} kernels",
                *report.refusals,
                *faults,
                sep="\n  ",
                flush=True,
            )
            reports.append(report)
    kernels = sum(report.kernels for report in reports)
    fault_count = sum(len(report.faults) for report in reports)
    print(
        f"{kernels} kernels in {len(reports)} files:",
        f"{len({image for report in reports for image in report.code_objects})} distinct code objects,",
        f"{len({image for report in reports for image in report.spirv_modules})} distinct SPIR-V modules,",
        f"{sum(len(report.refusals) for report in reports)} refused by a limit, {fault_count} faults",
    )
    return 1 if fault_count != 0 or kernels == 0 else 0


if __name__ == "__main__":
    sys.exit(main())

"""Checks of images for AMD and Intel GPUs by the tools that need no GPU. Each check raises a `Fault`."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

TOOLS = ("spirv-val", "ocloc", "iga64")
# What the disassembler calls each Intel GPU.
INTEL_PLATFORMS = {"pvc": "xehpc", "acm-g10": "xehpg"}
# With pointers in the wrong space, a CPU runtime still gets right answers, but a GPU's compiler drops these.
INTEL_INSTRUCTIONS = {
    "an atomic on global memory": r"atomic_iadd\.ugm",
    "a float atomic on global memory": r"atomic_fadd\.ugm",
    "an atomic on local memory": r"atomic_iadd\.slm",
    "a barrier": r"sync\.bar",
}


class Fault(Exception):
    pass


def run(*command: str | Path, folder: str | None = None) -> str:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", cwd=folder, check=False)
    if done.returncode != 0:
        raise Fault(f"{Path(command[0]).name} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def check_code_object(image: Path, readelf: Path, may_spill: bool) -> None:
    report = run(readelf, "--file-header", "--dyn-symbols", "--notes", image)
    if "Shared object" not in report:
        raise Fault("it is not linked")
    if undefined := re.findall(r" UND (\S+)", report):
        raise Fault(f"it needs {', '.join(undefined)}")
    spills = re.findall(r"\.[sv]gpr_spill_count: *(\d+)", report)
    if not may_spill and spills != ["0", "0"]:
        raise Fault(f"it spills registers: {' scalar and '.join(spills)} vector")


def validate_spirv(image: Path) -> None:
    run("spirv-val", image)


def compile_for_intel(image: Path, gpu: str, folder: str) -> None:
    files = ["-file", str(image), "-output", "kernel", "-output_no_suffix"]
    run("ocloc", "compile", "-spirv_input", "-device", gpu, *files, folder=folder)


def check_for_intel(image: Path, gpu: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        compile_for_intel(image, gpu, folder)


def all_compile_for_intel(images: list[Path], gpu: str) -> bool:
    """Starts the compiler once, which saves a third of the time, but does not say which image failed."""
    with tempfile.TemporaryDirectory() as folder:
        for number, image in enumerate(images):
            shutil.copy(image, Path(folder, f"{number}.spv"))
        lines = (f"-q -spirv_input -device {gpu} -file {number}.spv\n" for number in range(len(images)))
        Path(folder, "all.txt").write_text("".join(lines))
        try:
            run("ocloc", "multi", "all.txt", folder=folder)
        except Fault:
            return False
        return len(list(Path(folder).rglob("*.bin"))) == len(images)


def intel_machine_code(image: Path, gpu: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        compile_for_intel(image, gpu, folder)
        run("ocloc", "disasm", "-file", "kernel", "-dump", "parts", folder=folder)
        (code,) = Path(folder, "parts").glob("*_KernelHeap.dat")
        return run("iga64", "-d", f"-p={INTEL_PLATFORMS[gpu]}", code)


def check_intel_instructions(images: list[Path], gpu: str) -> None:
    code = "".join(intel_machine_code(image, gpu) for image in images)
    if absent := [what for what, pattern in INTEL_INSTRUCTIONS.items() if not re.search(pattern, code)]:
        raise Fault(f"the machine code lacks {', '.join(absent)}")

"""Compiles sources for AMD and Intel GPUs, and checks every kernel with the tools that need no GPU."""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

SKIPPED = 77
AMD_CHIPS = ("gfx90a", "gfx942", "gfx1100")
# For each Intel GPU: what the disassembler calls it, and the images that it runs, the preferred first.
INTEL_GPUS = {
    "pvc": ("xehpc", ("spirv-16-fp64", "spirv-16", "spirv-fp64", "spirv")),
    "acm-g10": ("xehpg", ("spirv-16", "spirv")),
}
# Kiln's own limits are refused too, and the suite tests some. These mean that a lowering gave up.
GAVE_UP = re.compile(rb"(?:LLVM's SPIR-V back end|SPIR-V cannot express|libclc has no)[ -~]*")
# With pointers in the wrong space, a CPU runtime still gets right answers, but a GPU's compiler drops these.
INTEL_INSTRUCTIONS = {
    "an atomic on global memory": r"atomic_iadd\.ugm",
    "a float atomic on global memory": r"atomic_fadd\.ugm",
    "an atomic on local memory": r"atomic_iadd\.slm",
    "a barrier": r"sync\.bar",
}


class Fault(Exception):
    pass


def run(*command, folder=None):
    done = subprocess.run(command, capture_output=True, text=True, cwd=folder, check=False)
    if done.returncode != 0:
        raise Fault(f"{Path(command[0]).name} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def check_amd(image, options):
    report = run(options.llvm / "llvm-readelf", "--file-header", "--dyn-symbols", "--notes", image)
    if "Shared object" not in report:
        raise Fault(f"{image.name} is not linked")
    if undefined := re.findall(r" UND (\S+)", report):
        raise Fault(f"{image.name} needs {', '.join(undefined)}")
    spills = re.findall(r"\.[sv]gpr_spill_count: *(\d+)", report)
    if options.no_spills and spills != ["0", "0"]:
        raise Fault(f"{image.name} spills registers: {' scalar and '.join(spills)} vector")


def intel_machine_code(image, gpu, disassemble):
    with tempfile.TemporaryDirectory() as folder:
        files = ["-file", image, "-output", "kernel", "-output_no_suffix"]
        run("ocloc", "compile", "-spirv_input", "-device", gpu, *files, folder=folder)
        if not disassemble:
            return ""
        run("ocloc", "disasm", "-file", "kernel", "-dump", "parts", folder=folder)
        (code,) = Path(folder, "parts").glob("*_KernelHeap.dat")
        return run("iga64", "-d", f"-p={INTEL_GPUS[gpu][0]}", code)


def check_kernel(images, options, machine_code):
    """`images` maps each architecture to its file. Adds to `machine_code` for each Intel GPU."""
    for architecture, image in images.items():
        if architecture in AMD_CHIPS:
            check_amd(image, options)
        else:
            run("spirv-val", image)
    missing = set(AMD_CHIPS) - images.keys()
    for gpu, (_, architectures) in INTEL_GPUS.items():
        if image := next((images[name] for name in architectures if name in images), None):
            machine_code[gpu] += intel_machine_code(image, gpu, options.intel_instructions)
        else:
            missing.add(gpu)
    if missing:
        print(f"note: {next(iter(images.values())).name} is refused for {', '.join(sorted(missing))}")


def compile_kernels(source, folder, options):
    """Returns the images of each kernel."""
    output = folder / "output.o"
    targets = ["--kiln-targets=hip,spirv", f"--kiln-dump={folder}"]
    run(options.compiler, *targets, *(f"-I{path}" for path in options.include), "-c", source, "-o", output)
    if refusal := GAVE_UP.search(output.read_bytes()):
        raise Fault(f"a kernel is refused: {refusal[0].decode()}")
    kernels = defaultdict(dict)
    for image in sorted([*folder.glob("*.hsaco"), *folder.glob("*.spv")]):
        kernel, architecture, _ = image.name.rsplit(".", 2)
        kernels[kernel][architecture] = image
    return kernels


def check_source(source, options):
    """Returns how many kernels it has, and what is wrong with them."""
    faults = []
    machine_code = dict.fromkeys(INTEL_GPUS, "")
    with tempfile.TemporaryDirectory() as folder:
        try:
            kernels = compile_kernels(source, Path(folder), options)
        except Fault as fault:
            return 0, [str(fault)]
        for kernel, images in kernels.items():
            try:
                check_kernel(images, options, machine_code)
            except Fault as fault:
                faults.append(f"{kernel}: {fault}")
    if options.intel_instructions:
        for gpu, code in machine_code.items():
            absent = (what for what, pattern in INTEL_INSTRUCTIONS.items() if not re.search(pattern, code))
            faults += [f"the machine code for {gpu} lacks {what}" for what in absent]
    return len(kernels), faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compiler", required=True, help="kiln-c++")
    parser.add_argument("--llvm", required=True, type=Path, help="the folder of LLVM's tools")
    parser.add_argument("-I", dest="include", action="append", default=[])
    parser.add_argument("--no-spills", action="store_true", help="AMD code must keep to its registers")
    parser.add_argument("--intel-instructions", action="store_true", help="look for atomics and barriers")
    parser.add_argument("sources", nargs="+", type=Path)
    options = parser.parse_args()
    if absent := [tool for tool in ("spirv-val", "ocloc", "iga64") if not shutil.which(tool)]:
        print(f"skipped: {', '.join(absent)} not installed")
        return SKIPPED

    total, failed = 0, False
    for source in options.sources:
        count, faults = check_source(source, options)
        print(f"{source.name}: {count} kernels, {len(faults)} faults", *faults, sep="\n  ", flush=True)
        total += count
        failed |= bool(faults)
    return 1 if failed or total == 0 else 0


if __name__ == "__main__":
    sys.exit(main())

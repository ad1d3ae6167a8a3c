"""Gives the OpenCL C in executables to the compiler of NVIDIA's OpenCL driver, which needs no GPU."""

import argparse
import ctypes
import multiprocessing
import re
import signal
import sys
from collections.abc import Iterator
from pathlib import Path

OPTIONS = b"-w -DKILN_INLINE_PTX -cl-nv-arch sm_90 -cl-nv-cstd=CL1.2 -nv-m64"
PREAMBLE = b"#ifdef cl_khr_fp64\n"
KERNEL = re.compile(rb"^kernel void (\w+)", re.MULTILINE)


def images_in(executable: Path) -> Iterator[tuple[bytes, str]]:
    """Each image is a string among the data, and comes with the name of its kernel."""
    for text in executable.read_bytes().split(b"\0"):
        if PREAMBLE in text and (kernel := KERNEL.search(text)):
            yield text[text.index(PREAMBLE) :], kernel[1].decode()


def compile_and_exit(compiler: ctypes.CDLL, source: bytes, seconds: float) -> None:
    signal.setitimer(signal.ITIMER_PROF, seconds)
    text, size = ctypes.c_char_p(source), ctypes.c_size_t(len(source))
    log, ptx = ctypes.c_char_p(), ctypes.c_char_p()
    pointer = ctypes.byref
    if compiler.NvCliCompileProgram(pointer(text), 1, pointer(size), OPTIONS, pointer(log), pointer(ptx)):
        sys.exit((log.value or b"").decode(errors="replace"))


def fault_of(compiler: ctypes.CDLL, source: bytes, seconds: float) -> str | None:
    child = multiprocessing.get_context("fork").Process(
        target=compile_and_exit, args=(compiler, source, seconds)
    )
    child.start()
    child.join()
    if child.exitcode == -signal.SIGPROF:
        return f"not compiled after {seconds:g} seconds"
    return f"the compiler ended with status {child.exitcode}" if child.exitcode else None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="the driver's libnvidia-nvvm.so.4")
    parser.add_argument("executables", nargs="+", type=Path)
    parser.add_argument("--seconds", type=float, default=60, help="of processor time for each image")
    options = parser.parse_args()
    compiler = ctypes.CDLL(str(options.library))
    sources = {source: name for path in options.executables for source, name in images_in(path)}
    faults = 0
    for source, kernel in sources.items():
        if fault := fault_of(compiler, source, options.seconds):
            print(f"FAULT: {kernel}: {fault}", flush=True)
            faults += 1
    print(f"{len(sources)} images, {faults} faults")
    return 1 if faults != 0 or not sources else 0


if __name__ == "__main__":
    sys.exit(main())

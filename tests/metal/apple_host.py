"""Compiles a test for this machine, but with the MSL that the same source gives on a Mac.

arm64-apple-macos passes small structures as integers and large ones by address, so the plugin starts from
other IR there. Both hosts lay out plain data alike, so the one's kernels can run in the other's program.
"""

import argparse
import re
import subprocess
import sys
from pathlib import Path

MSL = re.compile(r'^(@[\w.]+) = private constant \[(\d+) x i8\] (c"[^"]*<metal_stdlib>[^"]*")', re.MULTILINE)
KERNEL_NAME = re.compile(r"kernel void (\w+)")
REFUSED_IMAGE = re.compile(r"\{ i32 4, i32 [01], ptr @[\w.]+, ptr null")


def run(*command: str | Path, text: str = "") -> str:
    done = subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{command[0]} failed")
    return done.stdout


def lowered(options: argparse.Namespace, host_flags: list[str]) -> str:
    """The program's IR with its kernels' images, and otherwise as the front end left it."""
    front_end = ["-O2", "-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes", "-Rpass=kiln-locations"]
    ir = run(options.tools / "clang++", *host_flags, *options.flags, *front_end, options.source, "-o", "-")
    return run(options.tools / "opt", f"-load-pass-plugin={options.plugin}", "-O0", "-S", text=ir)


def transplant(native: str, apple: str) -> str:
    own, theirs = list(MSL.finditer(native)), list(MSL.finditer(apple))
    if len(REFUSED_IMAGE.findall(apple)) > len(REFUSED_IMAGE.findall(native)):
        sys.exit("Metal refuses a kernel only when the host is a Mac")
    if not own or [KERNEL_NAME.findall(m[3]) for m in own] != [KERNEL_NAME.findall(m[3]) for m in theirs]:
        sys.exit(f"the two hosts do not have the same kernels: {len(own)} and {len(theirs)} images")
    images = {mine[1]: other for mine, other in zip(own, theirs, strict=True)}
    native = MSL.sub(
        lambda m: f"{m[1]} = private constant [{images[m[1]][2]} x i8] {images[m[1]][3]}", native
    )
    # An image's record has the length of its code, without the final zero, after the address.
    return re.sub(
        r"ptr (@[\w.]+), i64 \d+, ptr null",
        lambda m: f"ptr {m[1]}, i64 {int(images[m[1]][2]) - 1}, ptr null" if m[1] in images else m[0],
        native,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tools", type=Path, required=True, help="the folder of clang++ and opt")
    parser.add_argument("--plugin", required=True)
    parser.add_argument("--sysroot", required=True, help="holds the headers of Darwin and libc++")
    parser.add_argument("--output", required=True)
    parser.add_argument("source")
    parser.add_argument("flags", nargs="*")
    options = parser.parse_args()

    headers = ["-isysroot", options.sysroot, "-stdlib++-isystem", f"{options.sysroot}/usr/include/c++/v1"]
    apple = lowered(options, ["--target=arm64-apple-macos13.3", "-fno-cxx-modules", *headers])
    program = transplant(lowered(options, []), apple)
    run(options.tools / "clang++", "-xir", "-c", "-O0", "-fPIE", "-", "-o", options.output, text=program)


if __name__ == "__main__":
    main()

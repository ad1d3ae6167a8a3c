#!/usr/bin/env python3
"""Checks that each file of include/ and src/ uses only its own layer and those below it.

It also checks that the compiler's primitives are called only where the kernel language is defined.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# From the lowest to the highest: the folders of each layer, below include/ or src/.
LAYERS = (
    ("kiln/version.hpp", "kiln/detail/abi/", "math/"),
    ("kiln/runtime/", "runtime/"),
    ("kiln/kernel/", "kernel/"),
    ("kiln/group/", "group/"),
    ("kiln/loops/",),
    ("kiln/detail/expression/",),
    ("kiln/detail/algorithms/", "algorithms/"),
    ("kiln/arrays/", "arrays/"),
    ("kiln/sparse/", "sparse/", "kiln/linalg/", "linalg/", "kiln/fft/", "fft/"),
    ("kiln/patterns/", "patterns/", "kiln/interop/"),
    ("kiln/io/", "io/"),
    ("kiln/kiln.hpp",),
    ("kiln/fft.hpp", "kiln/linalg.hpp"),
    ("kiln/gradient/", "kiln/gradient.hpp", "gradient/"),
)
# The compiler stands beside them. It shares only the lowest layer, and nothing uses it.
COMPILER = "compiler/"
LAST_WITH_PRIMITIVES = LAYERS.index(("kiln/group/", "group/"))

INCLUDE = re.compile(r'^\s*#\s*include\s*(?:"([^"]+)"|<(kiln/[^>]+)>)')
PRIMITIVE = re.compile(r"\b(kiln_\w+)\(")


def layer_of(name: str) -> int | None:
    return next((number for number, folders in enumerate(LAYERS) if name.startswith(folders)), None)


def may_include(name: str, header: str) -> bool:
    own, other = layer_of(name), layer_of(header)
    if name.startswith(COMPILER):
        return other is None or other == 0
    is_installed_with_it = header.startswith("kiln/") or not name.startswith("kiln/")
    return own is not None and other is not None and other <= own and is_installed_with_it


def find_faults(name: str, path: Path, primitives: set[str]) -> Iterator[str]:
    layer = layer_of(name)
    if layer is None and not name.startswith(COMPILER):
        yield f"{path}: is in no layer; add its folder to {Path(__file__).name}"
        return
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), start=1):
        if include := INCLUDE.match(line):
            header = include[1] or include[2]
            if not may_include(name, header):
                yield f"{path}:{number}: includes {header}, which is not in its layer or below it"
        elif layer is not None and layer > LAST_WITH_PRIMITIVES:
            for called in primitives.intersection(PRIMITIVE.findall(line.partition("//")[0])):
                yield f"{path}:{number}: calls {called}; use Item, group/ or kernel/library.hpp"


def main() -> int:
    primitives = set(
        PRIMITIVE.findall((ROOT / "include/kiln/detail/abi/primitives.hpp").read_text(encoding="utf-8"))
    )
    faults = [
        fault
        for top in (ROOT / "include", ROOT / "src")
        for path in sorted(top.rglob("*.[ch]pp"))
        for fault in find_faults(path.relative_to(top).as_posix(), path, primitives)
    ]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())

"""Checks that the comparison with NumPy, and the tables of docs/numpy.md, leave nothing out."""

import inspect
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import array_api_strict
import differences
import numpy as np
from cases import CASES

ROOT = Path(__file__).resolve().parents[2]
# A function at the start of a line, as those of the public headers are.
DECLARATION = re.compile(r"^(?:\[\[nodiscard\]\] )?(?:auto|bool|void|Array<.*?>) (\w+)\(", re.MULTILINE)


def first_column(heading: str) -> list[str]:
    section = (ROOT / "docs/numpy.md").read_text().partition(f"## {heading}")[2].partition("\n## ")[0]
    return re.findall(r"^\| (.*?) \|", section, re.MULTILINE)[1:]


def gaps() -> Iterator[str]:
    headers = (ROOT / "include/kiln/arrays").glob("*.hpp")
    public = {name for header in headers for name in DECLARATION.findall(header.read_text())}
    called = set(re.findall(r"(\w+)[(<]", " ".join(case.kiln for case in CASES)))
    yield from (f"no case calls {name}" for name in public - called if callable(getattr(np, name, None)))

    functions = inspect.getmembers(array_api_strict, inspect.isfunction)
    standard = {name for name, _ in functions if not name.startswith("_") and "flags" not in name}
    spelled = set(re.findall(r"`(\w+)`", " ".join(first_column("Other spellings"))))
    yield from (f"the standard's {name} is missing" for name in standard - public - spelled)

    used = " ".join(case.numpy for case in CASES)
    allowed = {str(f.__doc__): name for name, f in inspect.getmembers(differences, inspect.isfunction)}
    yield from (f"no case needs the difference {name}" for name in allowed.values() if f"{name}(" not in used)
    rows = set(first_column("Differences"))
    yield from (f"{row} is not both in the table and in differences.py" for row in rows ^ set(allowed))


if __name__ == "__main__":
    sys.exit("\n".join(sorted(gaps())) or None)

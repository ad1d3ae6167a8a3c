"""Compiles each mistake in a file by itself, and requires one short error that says what to write.

Usage: mistakes.py CLANG FILE, from the root of the repository.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

MOST_LINES = 30
MOST_CHARACTERS = 3500


def complaint(output: str, advice: str) -> str | None:
    errors = [line for line in output.splitlines() if " error: " in line]
    if len(errors) != 1:
        return f"{len(errors)} errors"
    if advice not in errors[0]:
        return f'the error does not say "{advice}"'
    if output.count("\n") > MOST_LINES or len(output) > MOST_CHARACTERS:
        return f"{len(output.splitlines())} lines and {len(output)} characters"
    return None


def main() -> int:
    clang = [sys.argv[1], "-std=c++20", "-w", "-Iinclude"]
    prelude, *cases = re.split(r"^// Says: (.*)\n", Path(sys.argv[2]).read_text(), flags=re.MULTILINE)
    failures = 0
    with tempfile.TemporaryDirectory() as folder:
        header = Path(folder, "prelude.hpp")
        header.write_text(prelude)
        subprocess.run([*clang, "-fpch-instantiate-templates", header, "-o", f"{header}.pch"], check=True)
        for advice, code in zip(cases[::2], cases[1::2], strict=True):
            command = [*clang, "-include-pch", f"{header}.pch", "-fsyntax-only", "-xc++", "-"]
            output = subprocess.run(command, input=code, capture_output=True, text=True, check=False).stderr
            output = output.replace(f"{Path.cwd()}/", "")
            if problem := complaint(output, advice):
                print(f"{code.strip()}\n{problem}:\n{output}")
                failures += 1
    return 1 if failures or not cases else 0


if __name__ == "__main__":
    sys.exit(main())

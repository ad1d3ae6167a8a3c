#!/usr/bin/env python3
"""Turn the C++ blocks of Markdown pages into source files. Usage: snippets.py FOLDER PAGE...

A block with `int main` becomes a program of its own. One whose first line is `// New file: PATH` becomes
new/PATH. Each other block becomes a function of fragments.cpp.
Prints the programs' names, as a CMake list.
"""

import json
import re
import sys
from pathlib import Path

BLOCK = re.compile(r"^[ \t]*```(?:cpp|c\+\+)[ \t]*\n(.*?)^[ \t]*```", re.MULTILINE | re.DOTALL)
INCLUDE = re.compile(r"^[ \t]*#include.*", re.MULTILINE)
NEW_FILE = re.compile(r"// New file: (\S+)")
HEADERS = """kiln/kiln.hpp algorithm array atomic cassert cmath complex cstdint cstdio functional
    iostream limits numeric optional span string tuple utility vector"""


def write_if_changed(path: Path, text: str) -> None:
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def main(folder: Path, pages: list[Path]) -> None:
    includes = [f"#include <{header}>" for header in HEADERS.split()]
    functions, programs = [], []
    for page in pages:
        text = page.read_text()
        for number, block in enumerate(BLOCK.finditer(text), start=1):
            name = re.sub(r"\W", "_", f"{page.stem.lower()}_{number}")
            line = text.count("\n", 0, block.start(1)) + 1
            code = f"#line {line} {json.dumps(str(page), ensure_ascii=False)}\n{block[1]}"
            if new_file := NEW_FILE.match(block[1]):
                write_if_changed(folder / "new" / new_file[1], code)
            elif "int main" in code:
                write_if_changed(folder / f"{name}.cpp", code)
                programs.append(name)
            else:
                includes += INCLUDE.findall(code)
                functions.append(f"void snippet_{name}() {{\n{INCLUDE.sub('', code)}}}\n")
    write_if_changed(folder / "fragments.cpp", "\n".join([*includes, "using kiln::Index;", *functions]))
    print(";".join(programs), end="")


if __name__ == "__main__":
    main(Path(sys.argv[1]), [Path(page) for page in sys.argv[2:]])

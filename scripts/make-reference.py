#!/usr/bin/env python3
"""Make the API reference with Doxygen. Usage: make-reference.py FOLDER [DOXYGEN-SETTING...]

Doxygen reads copies of the headers from which all that is not public has been cut. The cuts rely on the
layout that clang-format keeps.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

HIDDEN = [
    # A namespace that is or lies in `detail`.
    r"^namespace ((?:kiln::)?detail\b.*) \{$(?s:.*?)^\}  // namespace \1$",
    # Members from such a comment to the end of its paragraph.
    r"^ */// For Kiln's own use.*\n(?:(?!\};).+\n)*",
    # Bases from `detail`, friend classes, and specializations of the standard library's templates.
    r"\s+: public detail::\w+(?:<.*>)?",
    r"^(?: *template <.*>\n)? *friend (?:class |struct )?[\w:]+;$",
    r"^(?:///.*\n)*template <.*>\n(?:  requires.*\n)*(?:struct|class) std::(?s:.*?)(?:^|\{)\};$",
    # The namespace and the template parameter that keep files with different options apart.
    r"^inline namespace KILN_DETAIL_MODE \{$|^\}  // namespace KILN_DETAIL_MODE$|::inline KILN_DETAIL_MODE",
    r"template <class Mode = detail::Mode>|class Mode = detail::Mode, |, class Mode = detail::Mode",
    # Directives, and a namespace that is now empty.
    r"^#(?:.*\\\n)*.*",
    r"^namespace kiln \{\s*\}  // namespace kiln$",
]


def public_part(code: str) -> str:
    for pattern in HIDDEN:
        code = re.sub(pattern, "", code, flags=re.MULTILINE)
    return code


def is_internal(header: Path) -> bool:
    return "detail" in header.relative_to(ROOT).parts


def copy_public_parts(folder: Path) -> None:
    """Public names that a file in a `detail` folder declares are listed under kiln.hpp."""
    shutil.rmtree(folder, ignore_errors=True)
    for header in sorted(ROOT.glob("include/**/*.hpp"), key=is_internal):
        name = header.relative_to(ROOT / "include")
        opening, _, code = header.read_text().partition("#pragma once\n")
        code = public_part(code)
        if "namespace kiln" not in code and name != Path("kiln/kiln.hpp"):
            continue
        if is_internal(header):
            name = Path("kiln/kiln.hpp")
        else:
            code = "/// @file\n" + re.sub("(?m)^//", "///", opening) + code
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("a") as copy:
            copy.write(code)


def main(folder: Path, settings: list[str]) -> int:
    copy_public_parts(folder / "headers")
    shutil.copy(ROOT / "docs/reference/index.md", folder / "headers")
    for output in ("html", "xml"):
        shutil.rmtree(folder / output, ignore_errors=True)
    configuration = "\n".join([(ROOT / "docs/reference/Doxyfile").read_text(), *settings, ""])
    return subprocess.run(["doxygen", "-"], input=configuration, text=True, cwd=folder).returncode


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]) if sys.argv[1:] else __doc__)

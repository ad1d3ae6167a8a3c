#!/usr/bin/env python3
"""Check that the API reference has every public name, each with a comment, and nothing else.

Usage: reference.py FOLDER CLANG

clang says which names are public: those that it offers an editor after `kiln::`.
"""

import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[2]
HEADERS = [
    "kiln.hpp",
    "patterns/mpi.hpp",
    *(f"interop/{p.name}" for p in ROOT.glob("include/kiln/interop/*")),
]
INTERNAL = re.compile(r"\b(detail|mode_\d\w*|KILN_DETAIL\w*)\b")
TYPES = {"class", "struct", "union", "concept"}


def offered_names(clang, namespace):
    source = "".join(f"#include <kiln/{header}>\n" for header in HEADERS) + f"void f() {{ {namespace}::"
    place = f"-:{len(HEADERS) + 1}:{len(source.splitlines()[-1]) + 1}"
    command = [clang, "-std=c++20", f"-I{ROOT}/include", "-fsyntax-only", "-xc++", "-"]
    command += ["-Xclang", f"-code-completion-at={place}"]
    offers = subprocess.run(command, input=source, text=True, capture_output=True).stdout
    # Errors are ignored: a header still offers its names if the library that it is for is not installed.
    names = set(re.findall(r"^COMPLETION: (\w+) : (?!\w+::$)", offers, re.MULTILINE))
    if not names:
        sys.exit(f"clang offers no names in {namespace}")
    return {f"{namespace}::{name}" for name in names - {"Pattern"} if not INTERNAL.search(name)}


def has_comment(element):
    parts = (element.find(tag) for tag in ("briefdescription", "detaileddescription"))
    return any("".join(part.itertext()).strip() for part in parts)


def needs_comment(member, scope):
    """C++ says what assigning, destroying and defaults do, and a class's comment covers its fields."""
    name, arguments = member.findtext("name"), member.findtext("argsstring") or ""
    is_special = name.startswith("~") or name == "operator=" or re.search(r"=\s*(default|delete)", arguments)
    return not is_special and (member.get("kind") != "variable" or scope.get("kind") == "namespace")


def listed_names(folder):
    """Whether each name of the reference has a comment, or needs none. Overloads may share one."""
    commented = {}
    for path in folder.glob("*.xml"):
        for scope in ElementTree.parse(path).iter("compounddef"):
            if scope.get("kind") not in TYPES | {"namespace"} or scope.get("prot") in (
                "private",
                "protected",
            ):
                continue
            prefix = scope.findtext("compoundname")
            commented[prefix] = (
                commented.get(prefix) or scope.get("kind") == "namespace" or has_comment(scope)
            )
            for member in scope.iter("memberdef"):
                if member.get("prot") == "public" and needs_comment(member, scope):
                    name = f"{prefix}::{member.findtext('name')}"
                    commented[name] = commented.get(name) or has_comment(member)
    return commented


def main(folder, clang):
    settings = ["GENERATE_HTML=NO", "GENERATE_XML=YES", "XML_PROGRAMLISTING=NO"]
    if subprocess.run([sys.executable, ROOT / "scripts/make-reference.py", folder, *settings]).returncode:
        return "Doxygen failed"
    listed = listed_names(folder / "xml")
    public = offered_names(clang, "kiln") | offered_names(clang, "kiln::mpi")
    problems = [f"{name} is missing from the reference" for name in public - listed.keys()]
    problems += [f"{name} has no /// comment" for name, commented in listed.items() if not commented]
    problems += [f"{name} is not public" for name in listed if INTERNAL.search(name)]
    return "\n".join(sorted(problems)) or None


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2]))

#!/usr/bin/env python3
"""Check that each path in backticks exists, and that architecture.md names each layer.

Usage: paths.py PAGE...

A path may leave out its first folders, and may use `*`, `{a,b}`, and NAME for a name of the reader's.
"""

import os
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SPAN = re.compile(r"```.*?```|`([^`\n]*)`", re.DOTALL)
# It has a folder, or the extension of a source file.
PATH = re.compile(r"[\w.{},*+-]+(/[\w.{},*+-]*)+|[\w{},*-]+\.([ch]pp|def|py|cmake|\*)")
# A command makes these, or they are another project's.
FOREIGN = ("build/", "./", "seed_", "dlpack/")
LAYERS = ["include/kiln", "include/kiln/detail", "src", "src/runtime", "src/compiler"]


def tree():
    """Every file and folder of the sources, with a slash at its start."""
    for folder, folders, files in os.walk(ROOT):
        folders[:] = [name for name in folders if name not in (".git", "build", "__pycache__")]
        yield from (f"/{Path(folder, name).relative_to(ROOT)}" for name in folders + files)


def expand_braces(path):
    if not (braces := re.search(r"\{(.*?)\}", path)):
        return [path]
    options = (path.replace(braces[0], option, 1) for option in braces[1].split(","))
    return [expanded for option in options for expanded in expand_braces(option)]


def named_paths(page):
    words = (span.split()[0] for span in SPAN.findall(page.read_text()) if span.strip())
    paths = (word.strip("<>") for word in words)
    return {each.rstrip("/") for path in paths if PATH.fullmatch(path) for each in expand_braces(path)}


def row_families():
    """The benchmarks' rows are named like paths, such as kernel/stencil, but have no extension."""
    table = (ROOT / "docs/benchmarks.md").read_text().partition("## Rows")[2].partition("##")[0]
    return set(re.findall(r"`([\w+]+)/", table))


def exists(path, listing):
    pattern = re.sub(r"\\\*|NAME", "[^/\n]*", re.escape(path))
    return re.search(f"/{pattern}$", listing, re.MULTILINE)


def unnamed_layers(page):
    text = page.read_text()
    named = named_paths(page) | set(SPAN.findall(text))
    folders = (
        path.relative_to(ROOT) for layer in LAYERS for path in (ROOT / layer).iterdir() if path.is_dir()
    )
    layers = (folder for folder in folders if str(folder) not in LAYERS)
    return [folder for folder in layers if not any(f"/{folder}".endswith(f"/{name}") for name in named)]


def main(pages):
    listing = "\n".join(tree())
    rows = row_families()
    problems = [
        f"{page}: {path} does not exist"
        for page in pages
        for path in sorted(named_paths(page))
        if "." in path or path.split("/")[0] not in rows
        if not path.startswith(FOREIGN) and not exists(path, listing)
    ]
    architecture = ROOT / "docs/architecture.md"
    problems += [f"{architecture}: {folder} is not named" for folder in unnamed_layers(architecture)]
    return "\n".join(problems) or None


if __name__ == "__main__":
    sys.exit(main([Path(page) for page in sys.argv[1:]]))

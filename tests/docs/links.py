#!/usr/bin/env python3
"""Check that each relative link of Markdown pages leads to a file and heading. Usage: links.py PAGE..."""

import re
import sys
from pathlib import Path

CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
LINK = re.compile(r"\]\((?!\w+:)([^)#]*)(?:#([^)]+))?\)")
HEADING = re.compile(r"^#+ (.*)", re.MULTILINE)


def anchors(page):
    headings = HEADING.findall(page.read_text().lower())
    return {re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings}


def leads_somewhere(page, file, anchor):
    target = page.parent / file if file else page
    return target.exists() and (not anchor or anchor in anchors(target))


broken = [
    f"{page}: {file}{'#' if anchor else ''}{anchor} does not exist"
    for page in map(Path, sys.argv[1:])
    for file, anchor in LINK.findall(CODE.sub("", page.read_text()))
    if not leads_somewhere(page, file, anchor)
]
sys.exit("\n".join(broken) or None)

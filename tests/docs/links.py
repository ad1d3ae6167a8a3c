#!/usr/bin/env python3
"""Check that each relative link of Markdown pages leads to a file. Usage: links.py PAGE..."""

import re
import sys
from pathlib import Path

CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
LINK = re.compile(r"\]\((?!\w+:)([^)#]+)")

broken = [
    f"{page}: {link} does not exist"
    for page in map(Path, sys.argv[1:])
    for link in LINK.findall(CODE.sub("", page.read_text()))
    if not (page.parent / link).exists()
]
sys.exit("\n".join(broken) or None)

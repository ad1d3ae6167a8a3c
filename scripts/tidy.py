#!/usr/bin/env python3
"""tidy.py BUILD-FOLDER: runs clang-tidy on each file of a finished build, unless it has passed as it now is.

A pass is remembered under a digest of all that it depends on: the tool, its settings, the file's compile
command, and the text of every file that the compiler read.
"""

import functools
import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TIDY = ["clang-tidy-22", "--quiet", "--extra-arg=-Wno-error"]
SCOPE = ROOT / "scripts/tidy_scope.cpp"


@functools.cache
def digest_of(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def inputs_by_object(build: Path) -> dict[str, list[Path]]:
    """What each object was made from, where Ninja's record of that is up to date."""
    listing = subprocess.check_output(["ninja", "-C", build, "-t", "deps"], text=True)
    inputs = {}
    for record in listing.strip().split("\n\n"):
        head, *files = record.splitlines()
        if head.endswith("(VALID)"):
            inputs[head.split(": #deps")[0]] = [build / file.strip() for file in files]
    return inputs


def key_of(commands: list[str], inputs: dict[str, list[Path]], tool: bytes) -> str | None:
    """None for a file that the build has not compiled, which is then always checked."""
    key = hashlib.sha256(tool)
    for command in commands:
        files = inputs.get(command.partition(" -o ")[2].partition(" -c ")[0])
        if not files:
            return None
        key.update(command.encode())
        # Only the compiler runs the plugin.
        key.update(b"".join(digest_of(file) for file in files if not file.name.startswith("kiln-plugin.")))
    return key.hexdigest()


def scope_plugin(build: Path) -> Path:
    """Builds the plugin that spares clang-tidy the system headers, and checks its source too."""
    plugin = build / f"tidy-scope-{digest_of(SCOPE).hex()[:16]}.so"
    if not plugin.exists():
        headers = subprocess.check_output(["llvm-config-22", "--includedir"], text=True).strip()
        flags = ["-std=c++20", "-Wall", "-Werror", "-isystem", headers]
        unchecked = plugin.with_suffix(".new")
        subprocess.check_call(["clang++-22", *flags, "-shared", "-fPIC", SCOPE, "-o", unchecked])
        subprocess.check_call([*TIDY, f"--load={unchecked}", SCOPE, "--", *flags])
        unchecked.rename(plugin)
    return plugin


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    commands: dict[Path, list[str]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"])
        # Generated sources, such as the manual's snippets, lie in the build folder, and nanobind's beside it.
        if not source.is_relative_to(build) and not source.is_relative_to(ROOT / "build"):
            commands.setdefault(source, []).append(entry["command"])

    settings = subprocess.check_output(["git", "ls-files", "*.clang-tidy"], cwd=ROOT, text=True).splitlines()
    tidy = [*TIDY, f"--load={scope_plugin(build)}"]
    tool = subprocess.check_output([TIDY[0], "--version"]) + " ".join(tidy).encode()
    tool += b"".join(digest_of(ROOT / name) for name in settings)
    inputs = inputs_by_object(build)
    keys = {source: key_of(each, inputs, tool) for source, each in commands.items()}
    memory = build / "tidy-passed.txt"
    passed = set(memory.read_text().split()) if memory.exists() else set()

    def passes(source: Path) -> bool:
        if keys[source] in passed:
            return True
        result = subprocess.run([*tidy, "-p", build, source], capture_output=True, text=True, check=False)
        if result.returncode != 0:
            print(result.stdout + result.stderr, flush=True)
        return result.returncode == 0

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        verdicts = dict(zip(keys, pool.map(passes, keys), strict=True))
    memory.write_text("".join(f"{key}\n" for source, key in keys.items() if key and verdicts[source]))
    return 0 if all(verdicts.values()) else 1


if __name__ == "__main__":
    sys.exit(main())

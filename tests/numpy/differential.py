#!/usr/bin/env python3
"""Compares Kiln with NumPy 2 on seeded random arrays of many types, shapes and layouts.

It writes programs that hold the calls of cases.py, builds them, and feeds each the inputs that NumPy gets.
The results must agree in type, shape and value, and one side must refuse whatever the other does.
"""

import argparse
import hashlib
import io
import os
import re
import shlex
import struct
import subprocess
import sys
import tempfile
import warnings
import zlib
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cases
import differences
import numpy as np
from cases import CASES, Case
from inputs import MAKERS, Inputs

CPP_TYPES = {
    "bool": "bool",
    "float16": "half",
    "float32": "float",
    "float64": "double",
    "complex64": "std::complex<float>",
    "complex128": "std::complex<double>",
}
WIDER = {"float32": np.float64, "float64": np.longdouble, "complex64": np.complex128}


def cpp_type(dtype: Any) -> str:
    return CPP_TYPES.get(str(dtype), f"std::{dtype}_t")


@dataclass
class Trial:
    case: Case
    dtype: str
    inputs: dict[str, Any]
    message: bytes


def pack(*numbers: int) -> bytes:
    return struct.pack(f"{len(numbers)}q", *numbers)


def laid_out(array: Any, rng: np.random.Generator) -> bytes:
    """Dense, or else with its axes in any order, and each perhaps reversed or with gaps."""
    order, steps, offset = np.arange(array.ndim), [1] * array.ndim, 0
    if rng.random() < 0.5:
        order, steps, offset = rng.permutation(array.ndim), list(rng.choice([1, -1, 2], array.ndim)), 1
    room = [abs(steps[axis]) * array.shape[axis] for axis in order]
    flat = np.ones(offset + int(np.prod(room)), array.dtype)
    view = (
        flat[offset:]
        .reshape(room)
        .transpose(np.argsort(order))[tuple(slice(None, None, step) for step in steps)]
    )
    view[...] = array
    first = (view.ctypes.data - flat.ctypes.data) // flat.itemsize if array.size > 0 else 0
    return (
        pack(first, *view.shape, *(stride // flat.itemsize for stride in view.strides), flat.size)
        + flat.tobytes()
    )


def make_trial(case: Case, dtype: str, seed: int, number: int) -> Trial:
    rng = np.random.default_rng([seed, number, zlib.crc32(f"{case.kiln} {dtype}".encode())])
    made = Inputs(rng, dtype, case.values, case.long and number % 6 == 5)
    inputs = {name: made[name] for name in re.findall(r"(?<![.\w])\w+", case.kiln) if name in MAKERS}
    parts = (
        laid_out(value, rng) if isinstance(value, np.ndarray) else np.array(value).tobytes()
        for value in inputs.values()
    )
    return Trial(case, dtype, inputs, b"".join(parts))


def source_of(trials: list[Trial]) -> str:
    def reading(name: str, value: Any) -> str:
        if isinstance(value, np.ndarray):
            return f"const auto {name} = read_array<{cpp_type(value.dtype)}, {value.ndim}>();"
        return f"const auto {name} = exchange::read<{cpp_type(np.array(value).dtype)}>();"

    lines = ['#include "exchange.hpp"', "using namespace kiln;", "using namespace exchange;"]
    lines.append("void (*const cases[])() = {")
    for trial in trials:
        lines.append(f"[] {{ using T [[maybe_unused]] = {cpp_type(trial.dtype)};")
        lines.extend(reading(*item) for item in trial.inputs.items())
        lines.append(f"exchange::write({trial.case.kiln}); }},")
    return "\n".join([*lines, "};", "int main() { return run(cases); }", ""])


def read_outcome(stream: io.BytesIO) -> list[Any] | str:
    results: list[Any] = []
    while header := stream.read(24):
        kind, size, rank = struct.unpack("3q", header)
        if chr(kind) in ".!":
            return results if chr(kind) == "." else stream.read(size).decode()
        shape = struct.unpack(f"{rank}q", stream.read(8 * rank))
        results.append(
            np.frombuffer(stream.read(size * int(np.prod(shape))), f"{chr(kind)}{size}").reshape(shape)
        )
    raise EOFError


def evaluated(trial: Trial, inputs: dict[str, Any]) -> list[Any]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        result = eval(
            trial.case.numpy, vars(cases) | vars(differences) | inputs | {"T": np.dtype(trial.dtype)}
        )
    return [np.asarray(part) for part in (result if isinstance(result, tuple | list) else [result])]


def numpy_outcome(trial: Trial) -> list[Any] | str:
    try:
        results = evaluated(trial, trial.inputs)
    except (ValueError, IndexError) as error:
        return str(error)
    if not trial.case.long or not trial.case.sums or trial.dtype not in WIDER:
        return results
    # NumPy's own long sums are less exact than Kiln's, so only the types come from those.
    wider = {
        name: value.astype(WIDER[trial.dtype]) if getattr(value, "dtype", None) == trial.dtype else value
        for name, value in trial.inputs.items()
    }
    return [exact.astype(plain.dtype) for exact, plain in zip(evaluated(trial, wider), results, strict=True)]


def largest(array: Any) -> float:
    return float(np.max(np.abs(array[np.isfinite(array)].astype(np.complex128)), initial=0))


def disagreement(trial: Trial, found: Any, expected: Any) -> str | None:
    if (found.dtype, found.shape) != (expected.dtype, expected.shape):
        return f"{found.dtype}{list(found.shape)}, not {expected.dtype}{list(expected.shape)}"
    agrees = (found == expected) | ((found != found) & (expected != expected))
    if expected.dtype.kind in "fc" and trial.case.ulps > 0:
        limits = np.finfo(expected.dtype)
        scale = np.maximum(np.abs(expected.astype(np.complex128)), limits.tiny)
        if trial.case.sums:
            terms = (value for value in trial.inputs.values() if getattr(value, "dtype", None) == trial.dtype)
            scale = np.maximum(scale, max(map(largest, (expected, *terms))))
        # Kiln computes 16-bit floats in float, and rounds once.
        ulps = min(trial.case.ulps, 2) if limits.bits == 16 else trial.case.ulps
        agrees |= np.isfinite(expected) & (
            np.abs(found.astype(np.complex128) - expected) <= ulps * float(limits.eps) * scale
        )
    if np.all(agrees):
        return None
    at = tuple(map(int, np.argwhere(~agrees)[0]))
    return f"{found[at]!r}, not {expected[at]!r}, at {at} and {np.sum(~agrees) - 1} more"


def complaint(trial: Trial, found: list[Any] | str, expected: list[Any] | str) -> str | None:
    if isinstance(found, str):
        return None if isinstance(expected, str) else f"only Kiln refuses: {found}"
    if isinstance(expected, str):
        return f"only NumPy refuses: {expected}"
    if len(found) != len(expected):
        return f"{len(found)} results, not {len(expected)}"
    with np.errstate(all="ignore"):
        return next(filter(None, map(partial(disagreement, trial), found, expected)), None)


def compare(program: Path, device: str, groups: list[list[Trial]]) -> Iterator[str]:
    trials = b"".join(pack(number) + trial.message for number, group in enumerate(groups) for trial in group)
    run = subprocess.run(
        [program], input=trials, stdout=subprocess.PIPE, env=os.environ | {"KILN_DEVICE": device}
    )
    stream = io.BytesIO(run.stdout)
    for group in groups:
        title = f"{group[0].case.kiln} of {group[0].dtype} on {device}"
        try:
            complaints = [
                (trial, complaint(trial, read_outcome(stream), numpy_outcome(trial))) for trial in group
            ]
        except EOFError:
            yield f"{title}: the program ended with status {run.returncode}"
            return
        for trial, text in [pair for pair in complaints if pair[1]][:1]:
            given = {name: getattr(value, "shape", value) for name, value in trial.inputs.items()}
            yield f"{title}, with {given}: {text}"


def check_batch(options: argparse.Namespace, batch: list[tuple[Case, str]]) -> list[str]:
    groups = [[make_trial(*pair, options.seed, number) for number in range(options.trials)] for pair in batch]
    source = source_of([group[0] for group in groups])
    program = Path(options.keep, hashlib.sha256(source.encode()).hexdigest()[:16]).absolute()
    if not program.exists():
        program.with_suffix(".cpp").write_text(source)
        compiler, *flags = shlex.split(options.compiler)
        command = [compiler, f"{program}.cpp", f"-I{Path(__file__).parent}", *flags, "-o", str(program)]
        if subprocess.run(command).returncode != 0:
            return [f"{program}.cpp does not build"]
    return [text for device in options.devices.split(",") for text in compare(program, device, groups)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compiler", default="kiln-c++", help="the command that builds a program")
    parser.add_argument("--devices", default="cpu,check")
    parser.add_argument("--filter", default="", help="a regular expression that Kiln's call must match")
    parser.add_argument(
        "--types", default="", help="one that the type must match, or 'first' for each case's first"
    )
    parser.add_argument("--every", type=int, default=1, help="takes one in so many of the cases")
    parser.add_argument("--trials", type=int, default=24, help="for each case and type")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--batch", type=int, default=50, help="calls in one program")
    parser.add_argument("--keep", help="a folder in which programs are kept, and used again")
    options = parser.parse_args()

    chosen = [case for case in CASES if re.search(options.filter, case.kiln)][
        options.seed % options.every :: options.every
    ]
    pairs = [
        (case, dtype)
        for case in chosen
        for dtype in case.types
        if (dtype == case.types[0] if options.types == "first" else re.search(options.types, dtype))
    ]
    # Calls with one type share most of their kernels.
    pairs.sort(key=lambda pair: pair[1])
    batches = [pairs[first : first + options.batch] for first in range(0, len(pairs), options.batch)]
    failures = 0
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(options.jobs) as pool:
        options.keep = options.keep or folder
        for complaints in pool.map(partial(check_batch, options), batches):
            failures += len(complaints)
            print(*complaints, sep="\n", end="\n" if complaints else "", flush=True)
    return 1 if failures or not pairs else 0


if __name__ == "__main__":
    sys.exit(main())

#!/usr/bin/env python3
"""Time the array rows in NumPy, and print kiln-bench's CSV."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy
from array_rows import Row, median_microseconds, rows, run

GENERATOR = numpy.random.default_rng(0)

# The rows that work in place, which the GPU libraries with NumPy's interface do not share.
IN_PLACE: dict[str, Callable[..., Any]] = {
    "broadcast": lambda _, a: a.fill(0),
    "rand!/Float32": lambda _, a: GENERATOR.random(dtype=a.dtype, out=a),
    # NumPy cannot draw integers in place; these are its generator's raw words.
    "rand!/Int64": lambda _, a: GENERATOR.bit_generator.random_raw(a.size),
    "randn!/Float32": lambda _, a: GENERATOR.standard_normal(dtype=a.dtype, out=a),
}


def floats(*shape: int) -> Any:
    return GENERATOR.random(shape, dtype=numpy.float32)


def integers(*shape: int) -> Any:
    return GENERATOR.integers(-10, 11, shape, dtype=numpy.int64)


def time_numpy(row: Row) -> Iterator[tuple[str, float]]:
    call = partial(row.in_numpy or IN_PLACE[row.name], numpy, *row.inputs)
    yield "numpy", median_microseconds(call, lambda _: None)


if __name__ == "__main__":
    run(__doc__, partial(rows, floats=floats, integers=integers), time_numpy)

#!/usr/bin/env python3
"""Time the array rows in NumPy, and print kiln-bench's CSV."""

from functools import partial
from typing import Any

import numpy
from array_rows import INTEGER_BITS, TYPE_NAMES, Draws, median_microseconds
from selection import option_parser, selected_rows


def below(count: int, limit: int) -> Any:
    return numpy.random.default_rng(limit).integers(limit, size=count)


def values(kind: str, count: int, seed: int) -> Any:
    generator = numpy.random.default_rng(seed)
    if kind in INTEGER_BITS:
        return generator.integers(1 << INTEGER_BITS[kind], size=count).astype(TYPE_NAMES[kind])
    if kind == "c64":
        return generator.random(2 * count, numpy.float32).view(numpy.complex64)
    return generator.random(count).astype(TYPE_NAMES[kind])


def main() -> None:
    draws = Draws(TYPE_NAMES.keys() - {"bf16"}, values, below, numpy.sort)
    for size, row in selected_rows(option_parser(__doc__).parse_args(), draws):
        if function := row.functions["numpy"]:
            microseconds = median_microseconds(partial(function, numpy, *row.inputs), lambda _: None)
            print(f"{size},{row.name},numpy,{microseconds:.1f}", flush=True)


if __name__ == "__main__":
    main()

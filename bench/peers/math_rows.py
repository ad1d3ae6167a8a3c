#!/usr/bin/env python3
"""Time the rows of problems/math.hpp in NumPy, and in SciPy if it is there. Prints kiln-bench's CSV."""

import argparse
import importlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from array_rows import median_microseconds

COUNTS = {"small": 1 << 15, "large": 1 << 20}

# It writes to `out`, as Kiln's row does, so that no time goes to allocating.
Formula = Callable[[Any, Any, Any], Any]


def unary(function: Any) -> Formula:
    return lambda x, _, out: function(x, out=out)


def functions() -> Iterator[tuple[str, float, float, Formula]]:
    for name, low, high in (
        *(("exp", -10, 10), ("exp2", -10, 10), ("expm1", -3, 3), ("log1p", -0.5, 10)),
        *(("log", 0.01, 100), ("log2", 0.01, 100), ("log10", 0.01, 100), ("sqrt", 0.01, 100)),
        *(("cbrt", -100, 100), ("sin", -100, 100), ("cos", -100, 100), ("tan", -1.5, 1.5)),
        *(("asin", -1, 1), ("acos", -1, 1), ("atan", -10, 10), ("sinh", -5, 5), ("cosh", -5, 5)),
        *(("tanh", -5, 5), ("asinh", -10, 10), ("acosh", 1, 10), ("atanh", -0.99, 0.99)),
    ):
        yield name, low, high, unary(getattr(np, name))
    yield "pow", 0.1, 8, np.power
    yield "pow_2", -8, 8, lambda x, _, out: np.power(x, 2, out)
    yield "pow_1.5", 0, 8, lambda x, _, out: np.power(x, 1.5, out)
    for name in ("1_over_sqrt", "rsqrt"):
        yield name, 0.01, 100, lambda x, _, out: np.reciprocal(np.sqrt(x, out), out)
    yield "hypot", -10, 10, np.hypot
    yield "atan2", -10, 10, np.arctan2
    yield "nextafter", -10, 10, np.nextafter
    yield "sincos", -100, 100, lambda x, _, out: np.add(np.sin(x, out), np.cos(x), out)
    yield "sinpi", -10, 10, lambda x, _, out: np.sin(np.multiply(x, np.pi, out), out)
    yield "cospi", -10, 10, lambda x, _, out: np.cos(np.multiply(x, np.pi, out), out)
    yield "fmod", 0.1, 10, lambda x, y, out: np.fmod(np.multiply(x, 32, out), y, out)
    yield "ldexp", -10, 10, lambda x, y, out: np.ldexp(x, y.astype(np.int32), out)
    with suppress(ImportError):
        special = importlib.import_module("scipy.special")
        for name, low, high in (
            *(("erf", -4, 4), ("erfc", -2, 8), ("erfinv", -0.999, 0.999), ("y0", 0.1, 20), ("y1", 0.1, 20)),
            *(("j0", 0, 20), ("j1", 0, 20), ("i0", 0, 20), ("i1", 0, 20)),
        ):
            yield name, low, high, unary(getattr(special, name))
        yield "tgamma", 0.1, 20, unary(special.gamma)
        yield "lgamma", 0.1, 20, unary(special.gammaln)
        yield "yn", 1, 20, unary(partial(special.yn, 5))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=COUNTS, default="large")
    parser.add_argument("--filter", default="")
    options = parser.parse_args()
    print("size,row,peer,microseconds")
    for name, low, high, formula in functions():
        for kind, dtype in (("f32", np.float32), ("f64", np.float64)):
            row = f"math/{name}/{kind}/map"
            if any(part in row for part in options.filter.split(",")):
                x, y, out = (
                    np.random.default_rng(1).uniform(low, high, (3, COUNTS[options.size])).astype(dtype)
                )
                microseconds = median_microseconds(partial(formula, x, y, out), lambda _: None)
                print(f"{options.size},{row},numpy,{microseconds:.1f}", flush=True)


if __name__ == "__main__":
    main()

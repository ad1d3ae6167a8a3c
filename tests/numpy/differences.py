"""Where Kiln differs from NumPy on purpose. A case may depart from plain NumPy only through one of these.

The first line of each docstring is the first column of a row of the table in docs/numpy.md.
"""

from typing import Any

import numpy as np


def quotient(a: Any, b: Any) -> Any:
    """`/`, `%` and `fmod` of integers"""
    if a.dtype.kind not in "iu":
        return a / b
    return np.floor_divide(a - np.fmod(a, b), b)


def whole_power(a: Any, exponent: int) -> Any:
    """`pow` of integers"""
    return np.where(np.abs(a) == 1, a ** abs(exponent), 0) if exponent < 0 else a**exponent


def away_from_zero(a: Any) -> Any:
    """`round`"""
    if a.dtype.kind != "f":
        return a
    return np.where(np.abs(a - np.trunc(a)) == 0.5, np.trunc(a) + np.sign(a), np.round(a))


def dot_of_elements(a: Any, b: Any) -> Any:
    """`dot` of matrices"""
    return np.sum(a * b)


def kept_in_place(a: Any, shape: tuple[int, ...]) -> Any:
    """`resize`"""
    padded = np.pad(a, [(0, extent) for extent in shape])
    return padded[tuple(slice(extent) for extent in shape)]


def whole_equal(a: Any, b: Any) -> Any:
    """`equal`"""
    return np.array_equal(a, b)


def doubles(a: Any) -> Any:
    """Integers in `sqrt` and its kin"""
    return a.astype(np.float64) if a.dtype.kind in "biu" else a


def counted(a: Any) -> Any:
    """Arithmetic on `bool`s"""
    return a.astype(np.int32) if a.dtype.kind == "b" else a


def wide(a: Any) -> Any:
    """Sums, means and quantiles"""
    return a.astype(
        {"i": np.int64, "u": np.uint64}.get(a.dtype.kind, np.float32 if a.dtype == np.float16 else a.dtype)
    )


def narrow(result: Any, a: Any) -> Any:
    """Integers with `float`; `interp`, `cov` and weights of `float`"""
    return np.asarray(result).astype(np.result_type(a.dtype, np.float32)) if a.dtype.kind in "fc" else result


def nans_last(a: Any, axis: int) -> Any:
    """`descending`, `top_k`"""
    return np.argsort(-a if a.dtype.kind == "f" else ~a, axis, kind="stable")


def toward_infinity(a: Any, q: float) -> Any:
    """`quantile` beside an infinity"""
    low, high = (np.quantile(a, q, method=method) for method in ("lower", "higher"))
    return low + high if np.isinf(low) or np.isinf(high) else low if low == high else np.quantile(a, q)


def counts_alone(histogram: tuple[Any, Any]) -> Any:
    """`histogram`"""
    return histogram[0]


def along_first(a: Any, times: int) -> Any:
    """`repeat` by one count, `tile`, `squeeze`, `diag`"""
    return np.repeat(a, times, 0)


def natural(indices: Any, extent: int) -> Any:
    """A negative index or bound"""
    return indices % max(extent, 1)

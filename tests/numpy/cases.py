"""Each function that has a NumPy name, as Kiln and NumPy write it. inputs.py explains the variables."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

FLOATS = ("float32", "float64", "float16")
INTEGERS = ("int32", "int64", "int8", "uint16")
REALS = FLOATS + INTEGERS
ORDERED = (*REALS, "bool")
INEXACT = (*FLOATS, "complex64")
NUMBERS = (*REALS, "complex64")
EVERY = (*NUMBERS, "bool")
WIDE = ("float32", "float64")


@dataclass(frozen=True)
class Case:
    kiln: str
    numpy: str
    types: tuple[str, ...] = EVERY
    # The error that floats may have, in units of their last place. With `sums`, that of the largest result.
    ulps: int = 0
    sums: bool = False
    values: str = "any"
    long: bool = False


def same(call: str, types: tuple[str, ...] = EVERY, through: str = "", **settings: Any) -> Case:
    """A call that differs only in its spelling. `through` names a difference that its arrays go through."""
    numpy = re.sub(r"Axis\{(.*?)\}", r"axis=\1", re.sub(r"(\d)F\b", r"\1", call))
    numpy = re.sub(r"Axes\{(.*?)\}", r"axis=(\1)", numpy)
    numpy = re.sub(r"Correction\{(.*?)\}", r"ddof=\1", numpy).replace("keepdims", "keepdims=True")
    numpy = re.sub(r"\w+Mode::(\w+)", r"'\1'", numpy).replace("{", "[").replace("}", "]")
    if through:
        numpy = re.sub(r"\b(a|b|u|v|w|row|cube|block)\b", rf"{through}(\1)", numpy)
    return Case(call, f"np.{numpy}" if re.match(r"\w+\(", call) else numpy, types, **settings)


def summed(call: str, types: tuple[str, ...] = EVERY, through: str = "wide", values: str = "any") -> Case:
    return same(call, types, through, ulps=64, sums=True, values=values, long=True)


def elementwise() -> Iterator[Case]:
    for operator in "+-*":
        yield same(
            f"a {operator} row", EVERY, "counted", ulps=4 if operator == "*" else 0, sums=operator == "*"
        )
    yield from (same(f"a {operator} b", (*INTEGERS, "bool")) for operator in "&|^")
    yield from (same(f"a {operator} bits", INTEGERS) for operator in ("<<", ">>"))
    yield from (same(f"a {operator} b", ORDERED) for operator in ("<", "<=", ">", ">="))
    yield from (same(f"a {operator} b") for operator in ("==", "!="))
    yield from (same(call, EVERY, "counted") for call in ("-a", "+a"))
    yield same("~a", (*INTEGERS, "bool"))
    yield same("a * 3 - 2", NUMBERS, ulps=4, sums=True)
    yield Case("a / b", "quotient(a, b)", REALS, 3)
    yield Case("a % b", "np.fmod(a, b)", INTEGERS)
    yield Case("a + astype<int>(mask)", "narrow(a + mask.astype(np.int32), a)", FLOATS, 1)
    yield Case(
        "std::tuple(a && b, a || b, !a)",
        "np.logical_and(a, b), np.logical_or(a, b), np.logical_not(a)",
        ORDERED,
    )
    trigonometry = "sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh"
    for name in f"sqrt exp log log10 reciprocal {trigonometry}".split():
        yield same(f"{name}(a)", ORDERED, "doubles", ulps=8)
        yield same(f"{name}(a + 0.25F)", ("complex64",), ulps=64, values="tame")
    yield from (
        same(f"{name}(a)", ORDERED, "doubles", ulps=8) for name in ("cbrt", "exp2", "expm1", "log2", "log1p")
    )
    for name in ("atan2", "hypot", "copysign", "nextafter"):
        yield same(
            f"{name}(a, b)",
            REALS,
            "doubles",
            ulps=0 if name == "nextafter" else 8,
            values="any" if name != "copysign" else "finite",
        )
    yield Case("i0(a)", "np.i0(a.astype(float)).astype(T)", FLOATS, 16, values="tame")
    yield Case("two(sincos(a))", "np.sin(a), np.cos(a)", FLOATS, 8)
    yield Case("rsqrt(a)", "1 / np.sqrt(doubles(a))", REALS, 4)
    yield Case("erf(erfinv(a / 8))", "a / 8", WIDE, 16, values="tame")
    yield Case(
        "std::tuple(sinpi(a), cospi(a))",
        "np.sin(np.pi * a), np.cos(np.pi * a)",
        WIDE,
        16,
        sums=True,
        values="tame",
    )
    # NumPy lacks the other Bessel functions, so they are held to their Wronskians and signs.
    for call in ("j1(a) * y0(a) - j0(a) * y1(a)", "jn(3, a) * yn(2, a) - jn(2, a) * yn(3, a)"):
        yield Case(
            f"where(a > 0.1, {call}, 0)",
            "np.where(a > T.type(0.1), 2 / np.pi / a, 0)",
            WIDE,
            64,
            values="tame",
        )
    yield Case("i1(a) > 0", "a > 0", WIDE, values="tame")
    yield same("logaddexp(a, b)", FLOATS, ulps=8, sums=True)
    yield same("fmod(a, b)", FLOATS)
    yield same("pow(a, b)", FLOATS, ulps=16)
    yield same("pow(a, bits)", INTEGERS)
    yield Case("pow(a, k)", "whole_power(a, k)", ("int32", "int64"))
    yield same("fmod(a, b)", ("int32", "int8"), "doubles")
    yield from (same(f"{name}(a)", REALS) for name in ("floor", "ceil", "trunc", "signbit"))
    yield same("rint(a)", INEXACT)
    yield Case("round(a)", "away_from_zero(a)", REALS)
    yield from (same(f"{name}(a)", NUMBERS, ulps=4) for name in ("abs", "sign"))
    yield same("square(a)", EVERY, "counted", ulps=4, sums=True)
    yield same("angle(a)", INEXACT, ulps=8)
    for name in ("isnan", "isinf", "isfinite", "real", "imag", "conj", "nan_to_num"):
        yield same(f"{name}(a)", NUMBERS)
    yield from (same(f"{name}(a, b)", ORDERED, "counted", ulps=1) for name in ("floor_divide", "mod"))
    yield from (
        same(f"{name}(a, b)", ORDERED) for name in ("minimum", "maximum", "fmin", "fmax", "logical_xor")
    )
    yield same("mod(a, 3)", REALS)
    yield same("where(mask, a, row)")
    yield same("isclose(a, b, 0.25, 0.5)", WIDE)
    yield Case("clamp(a, 1, 20)", "np.clip(a, 1, 20)", REALS)
    yield Case("astype<double>(a)", "a.astype(np.float64)", ORDERED)


def creation() -> Iterator[Case]:
    yield from (Case(f"{name}<T>({{size, n}})", f"np.{name}((size, n), T)") for name in ("zeros", "ones"))
    yield Case("kiln::empty<T>({size, 0})", "np.empty((size, 0), T)")
    yield Case("full<T>(size, T(3))", "np.full(size, 3, T)")
    yield from (same(call) for call in ("zeros_like(a)", "ones_like(a)", "full_like(a, 1)", "copy(a)"))
    yield Case("empty_like(a).shape()", "np.empty_like(a).shape")
    yield Case("arange<T>(n, size, 3)", "np.arange(n, size, 3, dtype=T)", (*WIDE, "int32", "int64"))
    yield Case("linspace<T>(k, q, size)", "np.linspace(k, q, size, dtype=T)", FLOATS, 2, sums=True)
    yield Case("eye<T>(size, n, k)", "np.eye(size, n, k, T)")
    yield Case("identity<T>(n)", "np.identity(n, T)")
    yield same("meshgrid(u, v)")
    yield Case(
        "meshgrid(row, u > 0, arange(n), Indexing::ij)",
        "np.meshgrid(row, u > 0, np.arange(n), indexing='ij')",
        ("float32",),
    )
    yield from (same(call) for call in ("tril(a, k)", "triu(cube, k)", "diag(v, k)"))


def rearranging() -> Iterator[Case]:
    yield from map(same, ("transpose(cube)", "matrix_transpose(cube)", "ravel(a)", "flip(a)"))
    yield from map(same, ("moveaxis(cube, axis3, other3)", "swapaxes(cube, axis3, other3)"))
    yield from map(same, ("flip(cube, Axes{axis3, other3})", "unstack(cube, Axis{axis3})"))
    yield from map(same, ("expand_dims(a, Axis{axis3})", "expand_dims(a, Axes{axis3, other3})"))
    yield from map(same, ("squeeze(cube, Axis{axis3})", "broadcast_arrays(row, a)", "broadcast_arrays(u, v)"))
    yield Case(
        "moveaxis(cube, Axes{0, -1}, Axes{axis3, other3})", "np.moveaxis(cube, (0, -1), (axis3, other3))"
    )
    yield Case(
        "broadcast_shapes(a.shape(), u.shape())", "np.broadcast_shapes(a.shape, u.shape)", ("float32",)
    )
    yield Case("cube.permuted({-1, 0, -2})", "np.permute_dims(cube, (-1, 0, -2))")
    yield Case("row.broadcast_to({n, row.size()})", "np.broadcast_to(row, (n, row.size))")
    yield Case("a.diagonal(k)", "np.diagonal(a, k)")
    yield Case("copy(a).reshape({a.extent(-1), a.extent(-2)})", "np.reshape(a, a.shape[::-1])")
    yield from map(
        same, ("concatenate({a, b, a}, Axis{axis})", "stack({a, b}, Axis{axis3})", "tile(a, {n, 2})")
    )
    yield from map(same, ("repeat(a, n, Axis{axis})", "repeat(a, counts, Axis{axis})"))
    yield Case("repeat(u, n)", "along_first(u, n)")
    yield Case("resize(a, {size, n})", "kept_in_place(a, (size, n))")
    yield from map(
        same, ("roll(a, k)", "roll(cube, k, Axis{axis3})", "roll(cube, {k, n}, Axes{axis3, other3})")
    )
    yield same("pad(a, n)")
    # The middle of so large an array is copied apart from its borders.
    yield Case(
        "pad(resize(block, {1500, 1400}), {n, 3}, PadMode::wrap)",
        "np.pad(kept_in_place(block, (1500, 1400)), (n, 3), 'wrap')",
        ("int8",),
    )
    yield Case("pad(u, {n, 2}, 1)", "np.pad(u, (n, 2), constant_values=1)")
    for mode in ("edge", "reflect", "symmetric", "wrap"):
        yield same(f"pad(block, {{{{n, 1}}, {{size, n}}}}, PadMode::{mode})")
    yield Case("diff(a, n, Axis{axis})", "np.diff(a, n, axis)")


def expressions() -> Iterator[Case]:
    yield Case("(a - row).slice(Slice{}.by(-2), Slice{}.by(3))", "(a - row)[::-2, ::3]", NUMBERS)
    yield Case(
        "(-(a - row)).transposed().unsqueezed(axis3).reversed(axis)",
        "np.flip(np.expand_dims(-(a - row).T, axis3), axis)",
        NUMBERS,
    )
    yield Case("(block + 1).get(0, 1)", "(block + 1)[0, 1]", NUMBERS)
    yield Case("(a - row).reshape(a.size())", "(a - row).ravel()", NUMBERS)
    yield Case("(a - row).diagonal(k)", "np.diagonal(a - row, k)", NUMBERS)
    for call in (
        "concatenate({a, a - row, -b}, Axis{axis})",
        "stack({a + 1, b}, Axis{axis3})",
        "roll(a - row, k, Axis{axis})",
        "pad(a - row, n)",
    ):
        yield same(call, NUMBERS)


def reductions() -> Iterator[Case]:
    for options in ("(a)", "(a, Axis{axis})", "(cube, Axes{axis3, other3}, keepdims)"):
        yield from (summed(f"{name}{options}") for name in ("sum", "nansum"))
        yield from (summed(f"{name}{options}") for name in ("mean", "nanmean"))
        yield from (
            same(f"{name}{options}", ORDERED, long=True) for name in ("min", "max", "nanmin", "nanmax")
        )
    for options in ("(a)", "(a, Axis{axis})"):
        yield from (
            same(f"{name}{options}", ORDERED, "wide", ulps=1, long=True) for name in ("median", "nanmedian")
        )
        yield from (same(f"{name}{options}", long=True) for name in ("any", "all"))
        yield from (same(f"{name}{options}", ORDERED, long=True) for name in ("argmin", "argmax"))
        yield from (
            same(f"{name}{options}", ORDERED, long=True, values="no inf")
            for name in ("nanargmin", "nanargmax")
        )
        yield from (summed(f"{name}{options}") for name in ("cumsum", "nancumsum"))
    for name in ("prod", "nanprod", "cumprod", "nancumprod"):
        yield same(f"{name}(block, Axis{{axis}})", EVERY, "wide", ulps=16, values="no inf")
    yield Case("count(a, Axis{axis})", "np.count_nonzero(a, axis)")
    yield from (summed(f"{name}(a, Axis{{axis}})", values="no inf") for name in ("var", "nanvar", "nanstd"))
    yield summed("nanvar(a, Correction{1})", values="no inf")
    yield Case(
        "stddev(block, Correction{1})", "np.std(wide(block), ddof=1)", EVERY, 64, sums=True, values="no inf"
    )
    quantiles = (
        "quantile(a, q)",
        "quantile(a, q, Axis{axis})",
        "quantile(cube, q, Axes{axis3, other3}, keepdims)",
        "nanquantile(a, q, Axis{axis})",
        "percentile(u, 100 * q)",
        "nanpercentile(u, {10, 50, 99.5})",
        "quantile(a, {0, 0.1, 0.2, q, 0.5, 0.7, 0.9, 1}, Axis{axis}, keepdims)",
        "nanquantile(a, {0, 0.1, 0.2, q, 0.5, 0.7, 0.9, 1})",
    )
    for call in quantiles:
        numpy = (
            same(call, through="wide").numpy.replace("np.", "quantiles(np.", 1).replace("(wide", ", wide", 1)
        )
        yield Case(call, numpy, REALS, 8, sums=True, values="no inf", long=True)
    yield Case("quantile(block, 0.375)", "toward_infinity(block, 0.375)", WIDE, 8, sums=True)
    yield Case("logsumexp(a, Axis{axis})", "log_sum_exp(wide(a), axis)", FLOATS, 16, sums=True, long=True)
    yield Case("softmax(a, Axis{axis})", "np.exp(log_softmax(a, axis)).astype(T)", FLOATS, 256, long=True)
    yield Case(
        "log_softmax(a - row, Axis{-1})",
        "log_softmax(a - row, -1).astype(T)",
        FLOATS,
        16,
        sums=True,
        long=True,
    )
    yield Case("softmax(cube)", "np.exp(log_softmax(cube, None)).astype(T)", FLOATS, 256)
    yield Case("equal(a, where(mask, a, b))", "whole_equal(a, np.where(mask, a, b))")
    yield same("allclose(a, b, 2, 4)", WIDE)


def searching() -> Iterator[Case]:
    yield same("sort(a, Axis{axis})", ORDERED, long=True)
    yield Case("argsort(a, Axis{axis})", "np.argsort(a, axis, stable=True)", ORDERED, long=True)
    yield Case("argsort(a, Axis{axis}, descending)", "nans_last(a, axis)", ORDERED)
    yield Case("lexsort({u, keys, w > 0})", "np.lexsort((u, keys, w > 0))", REALS, long=True)
    yield Case("lexsort(std::tuple{keys, u})", "np.lexsort((keys, u))", ("float32",))
    yield Case("lexsort(block)", "np.lexsort(block)", ORDERED)
    yield Case(
        "partition(a, kth, Axis{axis})",
        "np.take_along_axis(a, divided(a, kth, axis), axis)",
        ORDERED,
        long=True,
    )
    yield Case("argpartition(a, kth, Axis{axis})", "divided(a, kth, axis)", ORDERED, long=True)
    yield Case(
        "two(top_k(a, top, Axis{axis}))", "first(a, nans_last(a, axis), top, axis)", ORDERED, long=True
    )
    yield Case(
        "two(top_k(a, top, ascending, Axis{axis}))",
        "first(a, np.argsort(a, axis, stable=True), top, axis)",
        ORDERED,
        long=True,
    )
    yield same("unique(a)", ORDERED, long=True)
    for name in ("unique_counts", "unique_inverse"):
        # So many integers are counted rather than sorted.
        yield Case(
            f"two({name}(pad(block, 190, PadMode::wrap)))", f"np.{name}(np.pad(block, 190, 'wrap'))", INTEGERS
        )
    yield Case(
        "two(unique_counts(a))", "np.unique(a, return_counts=True, equal_nan=False)", ORDERED, long=True
    )
    yield Case("two(unique_inverse(a))", "np.unique(a, True, True, equal_nan=False)[::2]", ORDERED, long=True)
    yield Case("four(unique_all(a))", "np.unique_all(a)", ORDERED, long=True)
    yield from (same(call, long=True) for call in ("isin(a, v)", "nonzero(a)", "argwhere(cube)"))
    yield same("isin(a, {1, 2, -1})", REALS)
    yield from (same(call, ORDERED) for call in ("searchsorted(rising, a)", "searchsorted(rising, k)"))
    yield Case("searchsorted(rising, v, Side::right)", "np.searchsorted(rising, v, 'right')", ORDERED)
    yield Case("find_all(a)", "np.flatnonzero(a)", ORDERED)
    yield Case("histogram(u, 8, -2, 2)", "counts_alone(np.histogram(u, 8, (-2, 2)))", REALS, values="no inf")
    yield same("bincount(keys)", ("int32",), long=True)
    yield Case(
        "bincount(keys, u, size)",
        "narrow(np.bincount(keys, u, size).astype(float), u)",
        FLOATS,
        64,
        sums=True,
    )


def indexing() -> Iterator[Case]:
    yield from map(same, ("take(a, flat_indices)", "take(a, axis_indices, Axis{axis})"))
    yield from map(same, ("take_along_axis(a, along, Axis{axis})", "compress(axis_mask, a, Axis{axis})"))
    yield Case("filter(a, axis_mask, Axis{axis})", "np.compress(axis_mask, a, axis)")
    yield Case("gather(a, mod(flat_indices, a.size()))", "np.take(a, natural(flat_indices, a.size))")
    yield from (
        Case(f"filter({array}, {mask})", f"{array}[{mask}]")
        for array, mask in (("a", "mask"), ("a", "row_mask"), ("cube", "plane_mask"))
    )
    yield Case(
        "(put_along_axis(a, along, T(1), Axis{axis}), a)", "changed(np.put_along_axis, a, along, 1, axis)"
    )
    yield Case("(scatter(u, places, T(1)), u)", "changed(np.put, u, places, 1)")
    yield Case(
        "(scatter_add(u, places, samples), u)",
        "changed(np.add.at, u, places, samples)",
        (*WIDE, *INTEGERS),
        64,
        sums=True,
    )
    yield Case(
        "(scatter_reduce(u, places, samples, maximum), u)",
        "changed(np.maximum.at, u, places, samples)",
        ORDERED,
    )
    yield Case(
        "(scatter_reduce(u, places, samples, plus), u)",
        "changed(np.add.at, u, places, samples)",
        ("complex64", "complex128", "int32"),
        64,
        sums=True,
    )


def segments() -> Iterator[Case]:
    sums: dict[str, Any] = {"ulps": 64, "sums": True, "long": True}
    yield Case(
        "two(reduce_by_key(keys, u))", "keys[starts(keys)], np.add.reduceat(wide(u), starts(keys))", **sums
    )
    yield Case(
        "two(reduce_by_key(w, u, maximum))",
        "w[starts(w)], np.maximum.reduceat(u, starts(w))",
        ORDERED,
        long=True,
    )
    yield Case("inclusive_scan_by_key(keys, u)", "by_parts(np.cumsum, wide(u), starts(keys))", **sums)
    yield Case("exclusive_scan_by_key(keys, u)", "by_parts(sums_before, wide(u), starts(keys))", **sums)
    yield Case(
        "segmented_reduce(u, offsets)",
        "by_parts(lambda x: np.sum(x, keepdims=True), wide(u), offsets[1:-1])",
        **sums,
    )
    yield Case(
        "segmented_inclusive_scan(u, offsets, minimum)",
        "by_parts(np.minimum.accumulate, u, offsets)",
        ORDERED,
        long=True,
    )
    yield Case("segmented_exclusive_scan(u, offsets)", "by_parts(sums_before, wide(u), offsets)", **sums)


def products() -> Iterator[Case]:
    tame: dict[str, Any] = {"ulps": 64, "sums": True, "values": "tame"}
    for call in (
        "matmul(a, factor)",
        "matmul(a, row)",
        "matmul(cube, factors)",
        "outer(u, v)",
        "kron(block, block)",
    ):
        yield same(call, NUMBERS, **tame)
    yield from (
        same(call, NUMBERS, "wide", **tame)
        for call in ("dot(u, w)", "vdot(a, b)", "vecdot(a, row)", "vecdot(a, b, Axis{axis})", "trace(a)")
    )
    yield Case("dot(a, b)", "dot_of_elements(wide(a), wide(b))", NUMBERS, **tame)
    yield same("tensordot(a, b)", NUMBERS, **tame)
    yield Case(
        "tensordot(cube, factors, Axes{-1}, Axes{2})", "np.tensordot(cube, factors, (-1, 2))", NUMBERS, **tame
    )
    yield Case("norm(a)", "np.linalg.norm(wide(a))", NUMBERS, **tame)
    yield Case(
        "std::tuple(operator_norm_1(block), operator_norm_inf(block))",
        "np.linalg.norm(block, 1), np.linalg.norm(block, np.inf)",
        (*WIDE, "complex64"),
        **tame,
    )
    yield Case(
        "is_triangular(tril(a, k), Triangle::lower, n)",
        "np.array_equal(np.tril(a, k), np.tril(a, min(k, n)))",
        NUMBERS,
        values="finite",
    )
    yield Case("cov(block)", "narrow(np.cov(block).reshape(len(block), -1), block)", NUMBERS, **tame)
    yield Case(
        "corrcoef(block)",
        "narrow(np.corrcoef(block).reshape(len(block), -1), block)",
        (*WIDE, "int32"),
        **tame,
    )
    for mode in ("full", "same", "valid"):
        for name in ("convolve", "correlate"):
            yield same(
                f"{name}(u, v, ConvolveMode::{mode})",
                (*WIDE, *INTEGERS, "complex64"),
                ulps=64,
                sums=True,
                long=True,
            )
    yield Case(
        "interp(tile(u, 600), knots, heights)",
        "narrow(np.interp(np.tile(u, 600), knots, heights), u)",
        WIDE,
        16,
        sums=True,
    )
    yield Case("interp(a, knots, heights)", "narrow(np.interp(a, knots, heights), a)", WIDE, 16, sums=True)
    yield Case(
        "interp(u, knots, heights, k, q)",
        "narrow(np.interp(u, knots, heights, k, q), u)",
        WIDE,
        16,
        sums=True,
    )


# What NumPy has no single function for.


def changed(function: Any, a: Any, *arguments: Any) -> Any:
    function(copy := a.copy(), *arguments)
    return copy


def quantiles(function: Any, a: Any, q: Any, **options: Any) -> Any:
    """NumPy has several answers for no elements, and takes its result's type from a list of `q`."""
    kind = a.dtype if a.dtype.kind == "f" else np.float64
    if a.size == 0:
        return np.full(np.shape(q) + np.sum(a, **options).shape, np.nan, kind)
    return np.asarray(function(a.astype(np.float64), q, **options), kind)


def divided(a: Any, kth: int, axis: int) -> Any:
    """Of all the orders that `np.partition` may give, the one that keeps each of the three parts in order."""
    if a.size == 0:
        return np.zeros(a.shape, np.int64)
    pivot = np.take(np.partition(a, kth, axis), [kth], axis)
    is_less = (a < pivot) | (np.isnan(pivot) & ~np.isnan(a))
    is_equal = (a == pivot) | (np.isnan(pivot) & np.isnan(a))
    return np.argsort(np.where(is_less, 0, np.where(is_equal, 1, 2)), axis, stable=True)


def first(a: Any, order: Any, count: int, axis: int) -> Any:
    indices = np.take(order, np.arange(count), axis)
    return np.take_along_axis(a, indices, axis), indices


def starts(keys: Any) -> Any:
    return np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]])[: keys.size])


def by_parts(function: Any, a: Any, cuts: Any) -> Any:
    return np.concatenate([function(part) for part in np.split(a, cuts)])


def sums_before(a: Any) -> Any:
    return np.cumulative_sum(a, include_initial=True)[:-1]


def log_sum_exp(a: Any, axis: int) -> Any:
    return np.logaddexp.reduce(a.astype(np.float64), axis).astype(a.dtype)


def log_softmax(a: Any, axis: int | None) -> Any:
    shifted = a.astype(np.float64) - np.max(a, axis, keepdims=True, initial=-np.inf)
    return shifted - np.log(np.sum(np.exp(shifted), axis, keepdims=True))


FAMILIES = (
    elementwise,
    creation,
    rearranging,
    expressions,
    reductions,
    searching,
    indexing,
    segments,
    products,
)
CASES = [case for family in FAMILIES for case in family()]

"""Reductions and scans, and the fused kernels for expressions that hold a reduction."""

import sys
from functools import partial
from typing import Any

from array_rows import Function

from wide.table import add


def reduction(name: str, types: str, by_rows: str, by_columns: str, function: Function) -> None:
    add(name, types, "square", lambda xp, u: function(xp, u, 0))
    add(f"{name}_rows", types, by_rows, lambda xp, a: function(xp, a, 1))
    add(f"{name}_columns", types, by_columns, lambda xp, a: function(xp, a, 0))


def uncorrected(xp: Any) -> dict[str, int]:
    return {"correction": 0} if xp.__name__ == "torch" else {}


def softmax(xp: Any, a: Any) -> Any:
    weights = xp.exp(a - a.max(1, keepdims=True))
    return weights / weights.sum(1, keepdims=True)


def layer_norm(xp: Any, a: Any) -> Any:
    return (a - a.mean(1, keepdims=True)) / xp.sqrt(a.var(1, keepdims=True) + 1e-5)


reduction("sum", "f16 f64", "odd tall", "tall", lambda xp, a, axis: a.sum(axis))
reduction("mean", "f32", "odd flat", "odd", lambda xp, a, axis: a.mean(axis))
reduction(
    "var",
    "f32 f64",
    "square tall points",
    "square points",
    lambda xp, a, axis: a.var(axis, **uncorrected(xp)),
)
reduction("norm", "f32", "odd points", "flat", lambda xp, a, axis: xp.linalg.norm(a, None, axis))
reduction("max", "f32 u8", "odd", "square", lambda xp, a, axis: xp.amax(a, axis))
reduction("argmax", "f32", "odd tall", "square", lambda xp, a, axis: a.argmax(axis))
reduction("count", "bool", "square", "square", lambda xp, a, axis: xp.count_nonzero(a, axis))

add("stddev", "f16", "square", lambda xp, a: a.std(**uncorrected(xp)))
add("extrema", "i32", "square", lambda xp, a: (a.min(), a.max()), torch=lambda xp, a: a.aminmax())
add("any", "f32", "square", lambda xp, a: xp.isnan(a).any())
add("allclose", "f32", "square", lambda xp, a, b: xp.allclose(a, b, 0.5, 1))
add("dot", "f32 c64", "square", lambda xp, u, v: xp.dot(u, v))
add("norm_1", "f64", "square", lambda xp, u: xp.linalg.norm(u, 1))

add("prod_rows", "f32", "points", lambda xp, a: a.prod(1))
add("times_vector", "f32 f64", "square tall", lambda xp, a, row: a @ row)
add("transposed_times_vector", "f32 f64", "square tall", lambda xp, a, column: a.T @ column.reshape(-1))
add("normalize", "f32", "square", lambda xp, u: u / xp.linalg.norm(u))

add("cumsum", "i32 f64", "square", lambda xp, u: u.cumsum(0), jax=lambda xp, u: u.cumsum(0, xp.sum(u).dtype))
add("cumsum_rows", "f32", "odd tall", lambda xp, a: a.cumsum(1))
add("cumsum_columns", "f32", "odd tall", lambda xp, a: a.cumsum(0))
add("cumprod_rows", "f32", "points", lambda xp, a: a.cumprod(1))
add(
    "running_max_rows",
    "f32",
    "square",
    lambda xp, a: xp.maximum.accumulate(a, 1),
    torch=lambda xp, a: a.cummax(1),
    jax=lambda xp, a: sys.modules["jax"].lax.cummax(a, 1),
    cupy=None,
)

add_composed = partial(add, types="f32", forms="square odd tall")
add_composed("composed/softmax", function=softmax, torch=lambda xp, a: a.softmax(1))
add_composed("composed/layer_norm", function=layer_norm, torch=lambda xp, a: xp.layer_norm(a, a.shape[1:]))

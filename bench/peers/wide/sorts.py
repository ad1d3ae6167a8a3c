"""Sorts and searches. JAX compiles no function whose result has a shape that depends on the data."""

from typing import Any

from wide.table import Inputs, add


def sort_off_centre(xp: Any, u: Any) -> Any:
    return u[xp.argsort(xp.abs(u - 0.5))]


def thousand_values(x: Inputs) -> Any:
    return x.indices(x.size, 1000)


def searchsorted(name: str, shift: int) -> None:
    add(name, "f32", "square", lambda xp, s, u: xp.searchsorted(s, u), s=lambda x: x.sorted(x.size >> shift))


add("sort", "f16 f64 i32", "square", lambda xp, u: xp.sort(u))
add("sort_1000_values", "i64", "square", lambda xp, keys: xp.sort(keys), keys=thousand_values)
add("sort_rows", "f32", "odd tall points flat", lambda xp, a: xp.sort(a, 1))
add("sort_columns", "f32", "square", lambda xp, a: xp.sort(a, 0))
add("argsort", "f32", "square", lambda xp, u: xp.argsort(u))
add("argsort_rows", "f32", "square tall", lambda xp, a: xp.argsort(a, 1))
add("sort_by_key", "f32", "square", sort_off_centre)
add("sort_by_order", "f32", "square", sort_off_centre)

add("unique", "f32", "square", lambda xp, u: xp.unique(u), jax=None)
add("unique_1000_values", "i64", "square", lambda xp, keys: xp.unique(keys), keys=thousand_values, jax=None)
searchsorted("searchsorted_in_few", 16)
searchsorted("searchsorted", 6)
searchsorted("searchsorted_in_many", 0)
add("is_sorted", "f32", "square", lambda xp, s: (s[:-1] <= s[1:]).all(), s=lambda x: x.sorted(x.size))
add("filter_few", "f64", "square", lambda xp, u: u[u < 0.01], jax=None)

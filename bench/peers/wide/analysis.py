"""The analysis of data: ranks, groups, sets, borders, signals and softmax."""

import importlib
from typing import Any

from wide.table import Inputs, add

TOP, FEW, TAPS, RUN_LENGTH = 100, 10, 31, 100


def special(xp: Any) -> Any:
    """SciPy's special functions, for a library that has them apart."""
    name = {"cupy": "cupyx.scipy.special", "jax.numpy": "jax.scipy.special", "numpy": "scipy.special"}
    return importlib.import_module(name.get(xp.__name__, xp.__name__))


def top_k(name: str, forms: str, k: int, of: str) -> None:
    add(
        name,
        "f32",
        forms,
        lambda xp, data: xp.argsort(data, -1)[..., -k:],
        data=lambda x: getattr(x, of),
        torch=lambda _, data: data.topk(k),
        jax=lambda _, data: importlib.import_module("jax.lax").top_k(data, k),
    )


def run_keys(x: Inputs) -> Any:
    return (x.u * 0 + 1).cumsum(0, dtype=x.indices(1, 1).dtype) // RUN_LENGTH + x.u * 0


def sum_runs(xp: Any, keys: Any, u: Any) -> Any:
    starts = xp.flatnonzero(xp.concatenate([xp.ones(1, bool), keys[1:] != keys[:-1]]))
    return keys[starts], xp.add.reduceat(u, starts)


def sum_runs_in_torch(xp: Any, keys: Any, u: Any) -> Any:
    distinct, lengths = xp.unique_consecutive(keys, return_counts=True)
    return distinct, xp.segment_reduce(u, "sum", lengths=lengths, unsafe=True)


def scatter_max(xp: Any, places: Any, u: Any) -> Any:
    xp.maximum.at(greatest := xp.zeros_like(u[: len(u) >> 6]), places, u)
    return greatest


def lexsort_in_torch(_: Any, u: Any, v: Any) -> Any:
    order = v.argsort(stable=True)
    return order[u[order].argsort(stable=True)]


def permutation_in_jax(_: Any, u: Any) -> Any:
    random = importlib.import_module("jax.random")
    return random.permutation(random.key(u[0]), len(u))


def thousand_values(x: Inputs) -> Any:
    return x.indices(x.size, 1000)


add("median", "f32 f64", "square", lambda xp, u: xp.median(u))
add("median_rows", "f32", "square odd tall points", lambda xp, a: xp.median(a, 1))
add("median_columns", "f32", "flat", lambda xp, a: xp.median(a, 0))
# PyTorch's quantile refuses so many elements.
add("quartiles", "f32", "square", lambda xp, u: xp.quantile(u, xp.asarray([0.25, 0.5, 0.75])), torch=None)
top_k("top_k", "square", TOP, "u")
top_k("top_k_rows", "square odd tall", FEW, "a")
# PyTorch has no partition, and JAX makes one from two top_k, so these two sort.
add(
    "partition",
    "f32",
    "square",
    lambda xp, u: xp.partition(u, len(u) // 3),
    torch=lambda _, u: u.sort(),
    jax=lambda xp, u: xp.sort(u),
)

add("nanmean", "f32", "square", lambda xp, u: xp.nanmean(u))
add("nanstd_columns", "f32", "square", lambda xp, a: xp.nanstd(a, 0), torch=None)
add("nanmax_rows", "f32", "square", lambda xp, a: xp.nanmax(a, 1), torch=None)
add("logsumexp_rows", "f32", "square tall", lambda xp, a: special(xp).logsumexp(a, 1))
add("softmax_rows", "f32", "square odd tall points flat", lambda xp, a: special(xp).softmax(a, axis=1))

add("reduce_by_key", "f32", "square", sum_runs, keys=run_keys, torch=sum_runs_in_torch, jax=None)
add(
    "scatter_max",
    "f32",
    "square",
    scatter_max,
    places=lambda x: x.indices(x.size, x.size >> 6),
    torch=lambda xp, places, u: xp.zeros_like(u[: len(u) >> 6]).scatter_reduce_(0, places, u, "amax"),
    jax=lambda xp, places, u: xp.zeros_like(u[: len(u) >> 6]).at[places].max(u),
)
add(
    "unique_counts",
    "i64",
    "square",
    lambda xp, keys: xp.unique(keys, return_counts=True),
    keys=thousand_values,
    jax=None,
)
add(
    "unique_inverse",
    "i64",
    "square",
    lambda xp, keys: xp.unique(keys, return_inverse=True),
    keys=thousand_values,
    jax=None,
)
# By default JAX compares every pair.
add(
    "isin",
    "f32",
    "square",
    lambda xp, u, v: xp.isin(u, v[: len(v) >> 6]),
    jax=lambda xp, u, v: xp.isin(u, v[: len(v) >> 6], method="binary_search"),
)
add("lexsort", "f32", "square", lambda xp, u, v: xp.lexsort(xp.stack([v, u])), torch=lexsort_in_torch)

add("nonzero", "f32", "square", lambda xp, a: xp.argwhere(a < 0.5), jax=None)
add("filter_rows", "f32", "tall", lambda xp, a, column: a[column[:, 0] < 0.5], jax=None)
add(
    "take_along_axis",
    "f32",
    "square",
    lambda xp, a, places: xp.take_along_axis(a, places, 1),
    places=lambda x: x.indices(x.size, x.columns).reshape(x.rows, x.columns),
    torch=lambda _, a, places: a.gather(1, places),
)
add("roll", "f32", "square", lambda xp, a: xp.roll(a, 3, 1))
add(
    "pad_edge",
    "f32",
    "square",
    lambda xp, a: xp.pad(a, 2, "edge"),
    torch=lambda xp, a: xp.nn.functional.pad(a[None], (2, 2, 2, 2), "replicate"),
)
add(
    "permutation",
    "i64",
    "square",
    lambda xp, u: xp.random.permutation(len(u)),
    torch=lambda xp, u: xp.randperm(len(u), device=u.device),
    jax=permutation_in_jax,
)

add("diff", "f32", "square", lambda xp, u: xp.diff(u))
add(
    "convolve",
    "f32",
    "square",
    lambda xp, u, row: xp.convolve(u, row[:TAPS], "valid"),
    torch=lambda xp, u, row: xp.conv1d(u[None, None], row[None, None, :TAPS]),
)
add(
    "interp",
    "f32",
    "square",
    lambda xp, u, knots: xp.interp(u, knots, knots),
    knots=lambda x: x.sorted(x.rows),
    torch=None,
)

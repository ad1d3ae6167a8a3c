"""Rearranging, gathers and scatters, and histograms."""

from typing import Any

from wide.table import add


def put(_: Any, out: Any, at: Any) -> Any:
    out.reshape(-1)[at] = 2


def scatter_add(name: str, types: str, form: str, limit: int, skewed: bool = False) -> None:
    """Adds the elements of a square matrix, or the rows of another."""

    def with_add_at(xp: Any, values: Any, at: Any) -> Any:
        sums = xp.zeros((limit, *values.shape[1:]), values.dtype)
        xp.add.at(sums, at, values)
        return sums

    add(
        f"scatter_add_{name}",
        types,
        form,
        with_add_at,
        values=lambda x: x.u if form == "square" else x.a,
        at=lambda x: x.indices(x.size if form == "square" else x.rows, limit, skewed),
        torch=lambda xp, values, at: values.new_zeros(limit, *values.shape[1:]).index_add_(0, at, values),
        jax=lambda xp, values, at: xp.zeros((limit, *values.shape[1:]), values.dtype).at[at].add(values),
    )


def bincount(limit: int) -> None:
    add(
        f"bincount_{limit}",
        "i64",
        "square",
        lambda xp, at: xp.bincount(at, minlength=limit),
        at=lambda x: x.indices(x.size, limit),
        jax=lambda xp, at: xp.bincount(at, length=limit),
    )


add("transpose", "f16 f64", "odd points", lambda xp, a: a.T.copy(), torch=lambda xp, a: a.T.contiguous())
add("reverse_rows", "f32 u8", "odd", lambda xp, a: a[:, ::-1].copy(), torch=lambda xp, a: a.flip(1))
add("every_other", "f32", "square", lambda xp, u: u[::2].copy(), torch=lambda xp, u: u[::2].contiguous())
add("concatenate", "f32 f16", "square points", lambda xp, a, b: xp.concatenate((a, b), 1))
add("stack_last", "f32", "square", lambda xp, a, b: xp.stack((a, b), -1))
add("repeat", "f32", "square", lambda xp, u: u.repeat(3), torch=lambda xp, u: u.repeat_interleave(3))
add("tile", "f32", "square", lambda xp, a: xp.tile(a, (2, 2)))
add(
    "resize",
    "f32",
    "odd",
    lambda xp, a: xp.pad(a, ((0, 0), (0, 23))),
    torch=lambda xp, a: xp.nn.functional.pad(a, (0, 23)),
)
add("tril", "f32", "square", lambda xp, a: xp.tril(a))
add("kron", "f32", "square", lambda xp, a, row: xp.kron(a, row[:2].reshape(1, 2)))

add("gather", "f32", "square", lambda xp, u, at: u[at], at=lambda x: x.indices(x.size, x.size))
add("gather_1000", "f32", "square", lambda xp, u, at: u[at], at=lambda x: x.indices(x.size, 1000))
add(
    "gather_rows",
    "f32 f16",
    "odd tall points",
    lambda xp, a, at: a.take(at, 0),
    at=lambda x: x.indices(x.rows, x.rows),
    torch=lambda xp, a, at: a.index_select(0, at),
)
add(
    "gather_columns",
    "f32",
    "square",
    lambda xp, a, at: a[:, at],
    at=lambda x: x.indices(x.columns, x.columns),
)
add(
    "scatter_one_value",
    "f32",
    "square",
    put,
    at=lambda x: x.indices(x.size, x.size),
    jax=lambda xp, out, at: out.reshape(-1).at[at].set(2),
)
scatter_add("16", "f32 f64", "square", 16)
scatter_add("1000", "f32", "square", 1000)
scatter_add("million", "f32", "square", 1_000_000)
scatter_add("skewed", "f32", "square", 1_000_000, skewed=True)
scatter_add("rows_16", "f32", "tall", 16)
scatter_add("rows_50000", "f32", "tall", 50_000)
bincount(256)
bincount(100_000)
add(
    "histogram",
    "f32 f64",
    "square",
    lambda xp, u: xp.histogram(u, 128, (0, 1))[0],
    torch=lambda xp, u: u.histc(128, 0, 1),
)

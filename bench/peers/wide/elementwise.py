"""Expressions, updates, and arrays that are made from nothing."""

from typing import Any

from wide.table import add


def on_device(xp: Any) -> dict[str, str]:
    return {"device": "cuda"} if xp.__name__ == "torch" else {}


def gelu(xp: Any, a: Any) -> Any:
    return 0.5 * a * (1 + xp.tanh(0.8 * (a + 0.045 * a**3)))


def swap_in_place(_: Any, out: Any, a: Any) -> Any:
    a[...], out[...] = +out, a


add("add", "f16 f64", "square", lambda xp, a, b: a / 2 + b / 2)
add("add", "u8", "square", lambda xp, a, b: a // 2 + b // 2)
add("add_row", "f32 bf16", "odd points", lambda xp, a, row: a + row)
add("times_column", "f32", "square points", lambda xp, a, column: a * column)
add("add_transposed", "f32", "square", lambda xp, a, b: a + b.T)
add("difference", "f32", "odd", lambda xp, u: u[1:] - u[:-1])
add("multiply", "c64", "square", lambda xp, a, b: a * b.conj())
add("remainder", "i64", "square", lambda xp, a: a % 1000)
add("less", "f32", "square", lambda xp, a, b: a < b)
add("where", "f32", "square", lambda xp, a, b: xp.where(a > 0.5, a, b))
add("clamp", "f16", "square", lambda xp, a: xp.clip(a, 0.25, 0.75))
add("to_half", "f32", "square", lambda xp, a: a.astype(xp.float16), torch=lambda xp, a: a.half())

add("gelu", "f32 bf16", "square", gelu)
add("wave", "f32 f64", "square", lambda xp, a, b: xp.exp(-a) * xp.sin(10 * b) + xp.log1p(a))
add("polar", "f32", "square", lambda xp, a, b: xp.hypot(a, b) * xp.arctan2(a, b))
add("exp", "c64", "square", lambda xp, a: xp.exp(a))
add("abs", "c64", "square", lambda xp, a: xp.abs(a))

add(
    "axpy", "f64", "square", lambda xp, a, out: 0.5 * a + out, torch=lambda xp, a, out: out.add_(a, alpha=0.5)
)
add("axpby", "f32", "square", lambda xp, a, b: 0.5 * a + 0.25 * b)
add("rotate", "f32", "square", lambda xp, a, b: (0.6 * a + 0.8 * b, 0.6 * b - 0.8 * a))
add("swap", "f32", "square", swap_in_place, jax=lambda xp, out, a: (a.copy(), out.copy()))

add("arange", "i64", "square", lambda xp, size: xp.arange(size, **on_device(xp)))
add("linspace", "f32 f64", "square", lambda xp, u: xp.linspace(0, 1, len(u), dtype=u.dtype, **on_device(xp)))
add("full", "f16 f64", "square", lambda xp, u: xp.full_like(u, 3))
add("eye", "f32", "square", lambda xp, rows: xp.eye(rows, dtype=xp.float32, **on_device(xp)))
add("outer", "f32", "square", lambda xp, column, row: column * row)
# JAX would work these out while it compiles, from a constant key.
add(
    "randint",
    "i32",
    "square",
    lambda xp, size: xp.random.randint(5, 1000, size, xp.int32),
    torch=lambda xp, size: xp.randint(5, 1000, (size,), dtype=xp.int32, device="cuda"),
    jax=None,
)
add(
    "randn",
    "f64",
    "square",
    lambda xp, size: xp.random.standard_normal(size),
    torch=lambda xp, size: xp.randn(size, dtype=xp.float64, device="cuda"),
    jax=None,
)

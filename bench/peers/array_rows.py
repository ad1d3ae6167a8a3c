"""The array rows as Python's array libraries write them, and how they are timed.

A figure is the median wall-clock time of call + wait on random data, the result's allocation included.
"""

import statistics
import tempfile
import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

# The rows and columns of the matrix, and the rows of the long matrix, which has three columns.
SIZES = {"small": (1000, 512, 1_000_000), "large": (16000, 8192, 40_000_000)}
LIBRARIES = ("torch", "cupy", "jax", "numpy")
# The random bits of each type of integer, as in bench/wide/table.hpp.
INTEGER_BITS = {"bool": 1, "u8": 8, "i16": 15, "i32": 30, "i64": 52}
TYPE_NAMES = {
    **{"bool": "bool", "u8": "uint8", "i16": "int16", "i32": "int32", "i64": "int64", "c64": "complex64"},
    **{"f16": "float16", "bf16": "bfloat16", "f32": "float32", "f64": "float64"},
}

# Takes the library, and then the inputs.
Function = Callable[..., Any]


@dataclass
class Row:
    name: str
    inputs: list[Any]
    # None for a library that cannot do it.
    functions: dict[str, Function | None]


@dataclass
class Draws:
    """One library's ways to make inputs."""

    types: Collection[str]
    # From a type, a count and a seed. Floats are uniform in [0, 1), and integers have random bits.
    values: Callable[[str, int, int], Any]
    # From a count and a limit.
    below: Callable[[int, int], Any]
    sort: Callable[[Any], Any]


def row(name: str, inputs: list[Any], function: Function | None, **special: Function | None) -> Row:
    return Row(name, inputs, {peer: special.get(peer, function) for peer in LIBRARIES})


def axis_rows(case: str, array: Any, axis: int) -> Iterator[Row]:
    yield row(f"accumulate/{case}", [array], lambda _, a: a.cumsum(axis))
    yield row(f"reduce/{case}", [array], lambda _, a: a.sum(axis))
    yield row(f"mapreduce/{case}", [array], lambda _, a: (a + 1).sum(axis))


def permute_row(array: Any, order: tuple[int, ...]) -> Row:
    return row(
        f"permutedims/{len(order)}d",
        [array],
        lambda _, a: a.transpose(order).copy(),
        torch=lambda _, a: a.permute(order).contiguous(),
    )


@cache
def generator(numpy: Any) -> Any:
    return numpy.random.default_rng(0)


def in_place_rows(floats: Any, integers: Any) -> Iterator[Row]:
    """The GPU libraries with NumPy's interface do not share these."""
    yield row("broadcast", [floats], None, torch=lambda _, a: a.fill_(0), numpy=lambda _, a: a.fill(0))
    yield row(
        "rand!/Float32",
        [floats],
        None,
        torch=lambda _, a: a.uniform_(),
        numpy=lambda xp, a: generator(xp).random(dtype=a.dtype, out=a),
    )
    # NumPy cannot draw integers in place; these are its generator's raw words.
    yield row(
        "rand!/Int64",
        [integers],
        None,
        torch=lambda _, a: a.random_(),
        numpy=lambda xp, a: generator(xp).bit_generator.random_raw(a.size),
    )
    yield row(
        "randn!/Float32",
        [floats],
        None,
        torch=lambda _, a: a.normal_(),
        numpy=lambda xp, a: generator(xp).standard_normal(dtype=a.dtype, out=a),
    )


def load_row(matrix: Any) -> Row:
    @cache
    def saved(xp: Any) -> Any:
        """Made by the first call, which is not timed."""
        file = tempfile.NamedTemporaryFile(suffix=".npy")  # noqa: SIM115 - it lasts as long as the row
        xp.save(file.name, matrix)
        return file

    return row("files/load_npy", [matrix], None, numpy=lambda xp, _: xp.load(saved(xp).name))


def rows(size: str, draws: Draws) -> Iterator[Row]:
    m, n, long = SIZES[size]

    def floats(count: int, seed: int = 0) -> Any:
        return draws.values("f32", count, seed)

    def integers(count: int) -> Any:
        return draws.below(count, 21) - 10

    vector, whole = floats(m * n), integers(m * n)
    for name, flat, tall in (("Float32", vector, floats(long * 3)), ("Int64", whole, integers(long * 3))):
        yield from axis_rows(f"{name}/1d", flat, 0)
        for suffix, array in (("", flat.reshape(m, n)), ("L", tall.reshape(long, 3))):
            yield from axis_rows(f"{name}/dims=1{suffix}", array, 1)
            yield from axis_rows(f"{name}/dims=2{suffix}", array, 0)
    matrix, other = vector.reshape(m, n), floats(m * n, 1)
    mask, late = other < 0.5, other < 0.5
    late[: m * n * 3 // 4] = False
    yield row("copy", [matrix], lambda _, a: a.copy(), torch=lambda _, a: a.clone())
    yield row("fused/a+b*c", [vector, other, floats(m * n, 2)], lambda _, a, b, c: a + b * c)
    yield row("findmin/1d", [vector], lambda _, a: a.argmin())
    yield row("findmin/2d", [matrix], lambda _, a: a.argmin(1), torch=lambda _, a: a.min(1))
    yield row(
        "findfirst/bool", [late], lambda _, a: a.argmax(), torch=lambda xp, a: a.view(xp.uint8).argmax()
    )
    # JAX compiles only functions whose result has a shape that is known beforehand.
    yield row("findall/bool", [mask], lambda xp, a: xp.nonzero(a), jax=None)
    yield row("findall/int", [whole], lambda xp, a: xp.nonzero(a & 1), jax=None)
    yield row("logical", [vector, mask], lambda _, a, b: a[b], jax=None)
    yield row("sorting/1d", [vector], lambda xp, a: xp.sort(a))
    yield row("sorting/2d", [matrix], lambda xp, a: xp.sort(a, 1))
    yield permute_row(matrix, (1, 0))
    yield permute_row(matrix.reshape(m // 40, 40, n), (1, 2, 0))
    yield permute_row(matrix.reshape(m // 100, 10, 10, n), (1, 0, 3, 2))
    yield from in_place_rows(floats(m * n), integers(m * n))
    yield load_row(matrix)


def median_microseconds(call: Callable[[], Any], wait: Callable[[Any], Any]) -> float:
    wait(call())
    samples: list[float] = []
    deadline = time.perf_counter() + 0.025
    while not samples or (len(samples) < 300 and time.perf_counter() < deadline):
        start = time.perf_counter()
        wait(call())
        samples.append(time.perf_counter() - start)
    return statistics.median(samples) * 1e6

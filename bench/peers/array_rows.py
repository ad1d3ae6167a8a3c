"""The array rows as Python's array libraries write them, and the program that times them.

A figure is the median wall-clock time of call + wait on random data, the result's allocation included.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

# The rows and columns of the matrix, and the rows of the long matrix, which has three columns.
SIZES = {"small": (1000, 512, 1_000_000), "large": (16000, 8192, 40_000_000)}


@dataclass
class Row:
    name: str
    inputs: list[Any]
    in_torch: Callable[..., Any]
    # Takes the NumPy-like module first.
    in_numpy: Callable[..., Any] | None = None
    # JAX compiles only functions whose result has a shape that is known beforehand.
    static_shape: bool = True


def axis_rows(case: str, array: Any, axis: int) -> Iterator[Row]:
    yield Row(f"accumulate/{case}", [array], lambda a: a.cumsum(axis), lambda xp, a: xp.cumsum(a, axis))
    yield Row(f"reduce/{case}", [array], lambda a: a.sum(axis), lambda _, a: a.sum(axis))
    yield Row(f"mapreduce/{case}", [array], lambda a: (a + 1).sum(axis), lambda _, a: (a + 1).sum(axis))


def permute_row(array: Any, order: tuple[int, ...]) -> Row:
    return Row(
        f"permutedims/{len(order)}d",
        [array],
        lambda a: a.permute(order).contiguous(),
        lambda _, a: a.transpose(order).copy(),
    )


def first_true_in_torch(mask: Any) -> Any:
    return mask.view(sys.modules["torch"].uint8).argmax()


def rows(size: str, floats: Callable[..., Any], integers: Callable[..., Any]) -> Iterator[Row]:
    m, n, long = SIZES[size]
    for name, make in (("Float32", floats), ("Int64", integers)):
        matrix, tall = make(m, n), make(long, 3)
        yield from axis_rows(f"{name}/1d", matrix.reshape(-1), 0)
        yield from axis_rows(f"{name}/dims=1", matrix, 1)
        yield from axis_rows(f"{name}/dims=2", matrix, 0)
        yield from axis_rows(f"{name}/dims=1L", tall, 1)
        yield from axis_rows(f"{name}/dims=2L", tall, 0)
    matrix, whole = floats(m, n), integers(m * n)
    vector, mask = matrix.reshape(-1), floats(m * n) < 0.5
    yield Row("copy", [matrix], lambda a: a.clone(), lambda _, a: a.copy())
    operands = [matrix, floats(m, n), floats(m, n)]
    yield Row("fused/a+b*c", operands, lambda a, b, c: a + b * c, lambda _, a, b, c: a + b * c)
    yield Row("findmin/1d", [vector], lambda a: a.argmin(), lambda _, a: a.argmin())
    yield Row("findmin/2d", [matrix], lambda a: a.min(1), lambda _, a: a.argmin(1))
    yield Row("findfirst/bool", [mask], first_true_in_torch, lambda _, a: a.argmax())
    yield Row(
        "findall/bool", [mask], lambda a: a.nonzero(), lambda xp, a: xp.flatnonzero(a), static_shape=False
    )
    yield Row(
        "findall/int",
        [whole],
        lambda a: (a & 1).nonzero(),
        lambda xp, a: xp.flatnonzero(a & 1),
        static_shape=False,
    )
    yield Row("logical", [vector, mask], lambda a, b: a[b], lambda _, a, b: a[b], static_shape=False)
    yield Row("sorting/1d", [vector], lambda a: a.sort(), lambda xp, a: xp.sort(a))
    yield Row("sorting/2d", [matrix], lambda a: a.sort(1), lambda xp, a: xp.sort(a, 1))
    yield permute_row(matrix, (1, 0))
    yield permute_row(matrix.reshape(m // 40, 40, n), (1, 2, 0))
    yield permute_row(matrix.reshape(m // 100, 10, 10, n), (1, 0, 3, 2))
    yield Row("broadcast", [floats(m, n)], lambda a: a.fill_(0))
    yield Row("rand!/Float32", [floats(m, n)], lambda a: a.uniform_())
    yield Row("rand!/Int64", [integers(m, n)], lambda a: a.random_())
    yield Row("randn!/Float32", [floats(m, n)], lambda a: a.normal_())


def median_microseconds(call: Callable[[], Any], wait: Callable[[Any], Any]) -> float:
    wait(call())
    samples: list[float] = []
    deadline = time.perf_counter() + 0.15
    while not samples or (len(samples) < 300 and time.perf_counter() < deadline):
        start = time.perf_counter()
        wait(call())
        samples.append(time.perf_counter() - start)
    return statistics.median(samples) * 1e6


def run(
    description: str | None,
    rows_of: Callable[[str], Iterator[Row]],
    time_peers: Callable[[Row], Iterator[tuple[str, float]]],
) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--size", choices=SIZES)
    parser.add_argument("--filter", default="")
    options = parser.parse_args()

    print("size,row,peer,microseconds")
    for size in [options.size] if options.size else SIZES:
        for row in rows_of(size):
            if any(part in row.name for part in options.filter.split(",")):
                for peer, microseconds in time_peers(row):
                    print(f"{size},{row.name},{peer},{microseconds:.1f}", flush=True)

"""The form of the wide rows. One entry makes a row for each of its types and forms:

    add("sqrt", "f32 f64", "square tall", lambda xp, a: xp.sqrt(a))

`xp` is the library. Each further parameter names an attribute of `Inputs`, or a keyword of `add` that makes
the input from those. `torch=`, `cupy=`, `jax=` and `numpy=` give one library another function, or None.
"""

import importlib
import inspect
import pkgutil
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from array_rows import LIBRARIES, Draws, Function, Row

# The rows and columns of each form, as in bench/wide/table.hpp.
FORMS = {
    "square": {"small": (512, 512), "large": (8192, 8192)},
    "odd": {"small": (262, 1001), "large": (67_041, 1001)},
    "tall": {"small": (4096, 64), "large": (1 << 20, 64)},
    "points": {"small": (87_381, 3), "large": (22_369_621, 3)},
    "flat": {"small": (8, 1 << 15), "large": (8, 1 << 23)},
}

ENTRIES: list[tuple[str, str, str, Function, dict[str, Any]]] = []


def add(name: str, types: str, forms: str, function: Function, **special: Any) -> None:
    ENTRIES.extend((name, kind, form, function, special) for kind in types.split() for form in forms.split())


@cache
def shared(draw: Callable[..., Any], *arguments: Any) -> Any:
    return draw(*arguments)


class Inputs:
    """As in bench/wide/table.hpp. Rows share their memory, so one that writes takes `out`."""

    def __init__(self, draws: Draws, kind: str, form: str, size: str) -> None:
        self.draws = draws
        self.rows, self.columns = FORMS[form][size]
        self.size = self.rows * self.columns
        longest = max(each[size][0] * each[size][1] for each in FORMS.values())
        self.u, self.v, out = (shared(draws.values, kind, longest, seed)[: self.size] for seed in range(3))
        self.a, self.b, self.out = (each.reshape(self.rows, self.columns) for each in (self.u, self.v, out))
        self.row, self.column = self.v[: self.columns], self.v[: self.rows].reshape(self.rows, 1)

    def indices(self, count: int, limit: int, skewed: bool = False) -> Any:
        uniform = shared(self.draws.below, count, limit)
        return uniform >> shared(self.draws.below, count, 24) if skewed else uniform

    def sorted(self, count: int) -> Any:
        return self.draws.sort(self.v[:count])


def rows(size: str, draws: Draws, is_wanted: Callable[[str], bool]) -> Iterator[Row]:
    package = importlib.import_module("wide")
    for module in pkgutil.iter_modules(package.__path__):
        importlib.import_module(f"wide.{module.name}")
    for name, kind, form, function, special in ENTRIES:
        if is_wanted(full_name := f"wide/{name}/{kind}/{form}") and kind in draws.types:
            x = Inputs(draws, kind, form, size)
            _, *wanted = inspect.signature(function).parameters
            inputs = [special[each](x) if each in special else getattr(x, each) for each in wanted]
            yield Row(full_name, inputs, {peer: special.get(peer, function) for peer in LIBRARIES})

"""The random inputs of a trial, which a case asks for by their names."""

from collections.abc import Callable
from typing import Any

import numpy as np

EXTENTS = (0, 1, 1, 2, 3, 4, 5, 8, 9, 17, 32, 33, 61, 70, 130)
# Past the sizes at which the algorithms change their method.
LONG_EXTENTS = (256, 300, 2500, 5000, 17000, 70001)


class Inputs(dict[str, Any]):
    """Makes each input when it is first named. `values` is "any", "no inf", "finite" or "tame"."""

    def __init__(self, rng: np.random.Generator, dtype: str, values: str, long: bool) -> None:
        super().__init__()
        self.rng, self.dtype, self.values, self.long = rng, np.dtype(dtype), values, long

    def __missing__(self, name: str) -> Any:
        self[name] = MAKERS[name](self)
        return self[name]

    def extent(self, least: int = 0, most: int = 130) -> int:
        return int(self.rng.choice([extent for extent in EXTENTS if least <= extent <= most]))

    def length(self) -> int:
        return int(self.rng.choice(LONG_EXTENTS)) if self.long else self.extent()

    def between(self, low: int, high: int) -> int:
        return int(self.rng.integers(low, max(low, high), endpoint=True))

    def matrix_shape(self) -> tuple[int, int]:
        shape = (self.extent(1, 3) if self.long else self.extent(), self.length())
        return shape if self.rng.random() < 0.6 else (shape[1], shape[0])

    def reals(self, shape: tuple[int, ...]) -> Any:
        spread = 1 if self.values == "tame" else self.rng.choice([0.5, 3, 40])
        values = np.asarray(self.rng.normal(0, spread, shape))
        if self.rng.random() < 0.4:
            values = np.asarray(np.round(values * 2) / 2)
        special = {"any": [np.nan, np.inf, -np.inf, 0.0, -0.0], "no inf": [np.nan, -0.0]}.get(
            self.values, [0.0]
        )
        share = self.rng.choice([0, 0, 0.01, 0.3, 0.95])
        return np.where(self.rng.random(shape) < share, self.rng.choice(special, shape), values)

    def elements(self, *shape: int) -> Any:
        if self.dtype.kind == "b":
            return self.conditions(*shape)
        if self.dtype.kind in "iu":
            limits = np.iinfo(self.dtype)
            reach = 3 if self.values == "tame" else (2, 100, limits.max)[self.between(0, 2)]
            return self.rng.integers(max(limits.min, -reach), reach, shape, self.dtype, endpoint=True)
        if self.dtype.kind == "c":
            self.values = "tame" if self.values == "tame" else "finite"
            # Adding 0 keeps the elements off the lower side of the branch cuts.
            return np.asarray(self.reals(shape) + 1j * self.reals(shape) + 0j, self.dtype)
        return self.reals(shape).astype(self.dtype)

    def conditions(self, *shape: int) -> Any:
        return np.asarray(self.rng.random(shape) < self.rng.choice([0, 0.1, 0.5, 1]))

    def indices(self, extent: int, *shape: int) -> Any:
        """They may count from the end. There are none for an axis with no elements."""
        return self.rng.integers(-extent, extent, shape) if extent > 0 else np.zeros((0,) * len(shape), int)

    def along(self) -> Any:
        extent = self["a"].shape[self["axis"]]
        shape = list(self["a"].shape)
        shape[self["axis"]] = min(extent, self.extent())
        return self.indices(extent, *shape) if extent > 0 else np.zeros(shape, int)

    def offsets(self) -> Any:
        cuts = self.rng.integers(0, self["u"].size, self.extent(), endpoint=True)
        return np.sort(np.concatenate([[0, self["u"].size], cuts])).astype(np.int32)


MAKERS: dict[str, Callable[[Inputs], Any]] = {
    # Arrays of the type under test.
    "a": lambda x: x.elements(*x.matrix_shape()),
    "b": lambda x: x.elements(*x["a"].shape),
    "row": lambda x: x.elements(x["a"].shape[1]),
    "factor": lambda x: x.elements(x["a"].shape[1], x.extent(most=9)),
    "block": lambda x: x.elements(x.extent(1, 9), x.extent(2, 9)),
    "cube": lambda x: x.elements(x.extent(most=5), x.extent(most=9), x.extent(most=40)),
    "factors": lambda x: x.elements(x.between(1, 2), 1, x["cube"].shape[2], x.extent(most=5)),
    "u": lambda x: x.elements(x.length()),
    "v": lambda x: x.elements(x.extent() if not x.long else x.between(200, 2600)),
    "w": lambda x: x.elements(x["u"].size),
    "rising": lambda x: np.sort(x["u"]),
    "heights": lambda x: x.elements(x.extent(1)),
    "knots": lambda x: (
        np.cumsum(x.rng.choice([1, x.between(1, 3)], x["heights"].size)).astype(x.dtype) / 4 - 5
    ),
    "samples": lambda x: x.elements(x["places"].size),
    # Masks and integers.
    "mask": lambda x: x.conditions(*x["a"].shape),
    "row_mask": lambda x: x.conditions(x["a"].shape[0]),
    "axis_mask": lambda x: x.conditions(x["a"].shape[x["axis"]]),
    "plane_mask": lambda x: x.conditions(*x["cube"].shape[:2]),
    "flat_indices": lambda x: x.indices(x["a"].size, x.extent()),
    "axis_indices": lambda x: x.indices(x["a"].shape[x["axis"]], x.extent(most=9), x.extent(most=5)),
    "along": Inputs.along,
    "places": lambda x: x.indices(x["u"].size, x.extent()) % max(x["u"].size, 1),
    "counts": lambda x: x.rng.integers(0, 4, x["a"].shape[x["axis"]], np.int32),
    "keys": lambda x: (
        np.cumsum(x.rng.random(x["u"].size) < x.rng.choice([0, 0.002, 0.3])).astype(np.int32) % 5
    ),
    "offsets": Inputs.offsets,
    "bits": lambda x: x.rng.integers(0, 7, x["a"].shape).astype(x.dtype),
    # Numbers.
    "axis": lambda x: x.between(-2, 1),
    "axis3": lambda x: x.between(-3, 2),
    "other3": lambda x: x.between(-3, 2),
    "k": lambda x: x.between(-9, 9),
    "n": lambda x: x.between(0, 4),
    "size": lambda x: x.extent(),
    "kth": lambda x: x.between(-x["a"].shape[x["axis"]], x["a"].shape[x["axis"]] - 1),
    "top": lambda x: x.between(0, min(x["a"].shape[x["axis"]], (5, 40, 10**6)[x.between(0, 2)])),
    "q": lambda x: float(x.rng.choice([0, 1, 0.5, 0.3, 0.99, x.rng.random()])),
}

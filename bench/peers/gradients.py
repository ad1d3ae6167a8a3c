#!/usr/bin/env python3
"""Time the wave problem of kiln-bench-gradients in compiled JAX, and print kiln-bench's CSV.

With --compare FILE, print instead how far the gradient that `inversion --gradient=FILE` wrote is from JAX's.
"""

import argparse
import math
import os
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

Field = Any


def curvature_by_slices(u: Field) -> Field:
    """With zeros beyond the edges."""
    p = jnp.pad(u, 1)
    return p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:] - 4 * u


def curvature_by_rolls(u: Field) -> Field:
    """Right only inside a frame of zeros."""
    return jnp.roll(u, 1, 0) + jnp.roll(u, -1, 0) + jnp.roll(u, 1, 1) + jnp.roll(u, -1, 1) - 4 * u


def energy(speed: Field, start: Field, form: str, recomputes: bool, unroll: int) -> Field:
    """The sum of the result of the row gradient/wave. The forms differ in how they keep the frame at zero."""
    inside = jnp.pad(jnp.ones_like(start[1:-1, 1:-1]), 1)
    if form == "slices":
        speed, start = speed[1:-1, 1:-1], start[1:-1, 1:-1]
    squared = speed * speed if form == "slices" else speed * speed * inside
    curvature = curvature_by_slices if form == "slices" else curvature_by_rolls

    def step(state: tuple[Field, Field], _: None) -> tuple[tuple[Field, Field], None]:
        before, now = state
        return (now, 2 * now - before + squared * curvature(now)), None

    body = jax.checkpoint(step, prevent_cse=False) if recomputes else step
    (_, last), _ = jax.lax.scan(body, (start, start), length=200, unroll=unroll)
    return jnp.sum(last * last)


def median_microseconds(call: Callable[[], Any]) -> float:
    samples = []
    for _ in range(7):
        begin = time.perf_counter()
        jax.block_until_ready(call())
        samples.append(time.perf_counter() - begin)
    return 1e6 * statistics.median(samples[2:])


def time_waves(sizes: list[str]) -> None:
    """Prints each way of writing the problem; the fastest is the one to compare with."""
    for size in sizes:
        side = {"small": 512, "large": 2048}[size]
        places: Field = np.arange(1, side - 1, dtype=np.float32)
        start = jnp.pad(jnp.outer(np.sin(np.float32(0.05) * places), np.sin(np.float32(0.07) * places)), 1)
        speed = jnp.asarray(np.random.default_rng(2).uniform(0.45, 0.55, (side, side)).astype(np.float32))
        for form, recomputes, unroll in [
            ("slices", False, 1),
            ("rolls", False, 1),
            ("slices", True, 1),
            ("slices", False, 2),
        ]:
            both = jax.jit(
                jax.value_and_grad(partial(energy, form=form, recomputes=recomputes, unroll=unroll))
            )
            peer = f"jax-{form}{'-recomputed' if recomputes else ''}{'-unrolled' if unroll > 1 else ''}"
            microseconds = median_microseconds(partial(both, speed, start))
            print(f"{size},gradient/wave/gradient,{peer},{microseconds:.1f}", flush=True)


def inversion_gradient(side: int) -> Field:
    """The first gradient of examples/inversion.hpp."""
    y, x = np.meshgrid(*2 * [(np.arange(side) + 0.5) / side], indexing="ij")

    def bump(y0: float, x0: float, radius: float) -> Field:
        return np.exp(-((y - y0) ** 2 + (x - x0) ** 2) / radius**2)

    def traces(speed: Field, pulse: Field) -> Field:
        def step(state: tuple[Field, Field], _: None) -> tuple[tuple[Field, Field], Field]:
            before, now = state
            u = 2 * now - before + speed * speed * curvature_by_slices(now)
            return (now, u), jnp.stack([u[1], u[-2], u[:, 1], u[:, -2]])

        return jax.lax.scan(step, (pulse, pulse), length=2 * side)[1]

    angles = [2 * math.pi * shot / 6 for shot in range(6)]
    pulses = np.stack([bump(0.5 + 0.4 * math.sin(a), 0.5 + 0.4 * math.cos(a), 0.035) for a in angles])
    bodies = 0.12 * bump(0.60, 0.38, 0.11) - 0.10 * bump(0.36, 0.60, 0.09) - 0.08 * bump(0.66, 0.66, 0.06)
    simulate = jax.vmap(traces, (None, 0))
    measured = simulate(0.5 * (1 + bodies), pulses)
    return jax.grad(lambda c: jnp.sum((simulate(c, pulses) - measured) ** 2))(jnp.full((side, side), 0.5))


def compare(path: str) -> None:
    jax.config.update("jax_enable_x64", True)
    found = np.fromfile(path)
    wanted = np.asarray(inversion_gradient(math.isqrt(found.size))).ravel()
    error = np.abs(found - wanted).max() / np.abs(wanted).max()
    print(f"largest difference from JAX, relative to the largest element: {error:.1e}")
    raise SystemExit(0 if error < 1e-10 else 1)


def main() -> None:
    # JAX reads this when it first uses the GPU, and would otherwise take most of its memory.
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=["small", "large"])
    parser.add_argument("--compare", metavar="FILE")
    options = parser.parse_args()
    if options.compare:
        compare(options.compare)
    time_waves([options.size] if options.size else ["small", "large"])


if __name__ == "__main__":
    main()

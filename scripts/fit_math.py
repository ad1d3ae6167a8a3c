#!/usr/bin/env python3
"""Writes src/math/coefficients.hpp, the polynomials and constants of the math library.

It needs mpmath and Sollya. Sollya knows few special functions, so each polynomial is fitted with mpmath, and
Sollya's fpminimax then chooses coefficients that a float or a double can hold.
"""

import subprocess
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import zip_longest
from pathlib import Path
from typing import Any

from mpmath import mp

mp.prec = 256
OUTPUT = Path(__file__).resolve().parents[1] / "src/math/coefficients.hpp"
DIGITS = (24, 53)
NODES = 64

Real = Any
Function = Callable[[Real], Real]


@dataclass(frozen=True)
class Fit:
    """A polynomial in `x - center`. Each pair has a value for float and one for double."""

    name: str
    meaning: str
    function: Function
    low: float
    high: float | tuple[float, float]
    # The accuracy that decides the degree. Zero leaves a type out.
    bits: tuple[float, float] = (24.5, 53.8)
    center: float = 0
    # The first coefficients, where they must be exact.
    fixed: tuple[float, ...] = ()
    # How much an error counts at each x. Without it the error is relative.
    weight: Function | None = None


def absolute(_: Real) -> Real:
    return 1


def odd(function: Function) -> Function:
    """The g for which function(x) = x g(x^2)."""
    return lambda z: function(mp.sqrt(z)) / mp.sqrt(z)


def even(function: Function) -> Function:
    return lambda z: function(mp.sqrt(z))


def log_ratio(base: int, x: Real) -> Real:
    return mp.log(1 + x, base) / x


def stirling(x: Real) -> Real:
    return mp.loggamma(x) - (x - 0.5) * mp.log(x) + x


def scaled_erfc(u: Real) -> Real:
    x = 3 * u / (1 - u)
    return mp.erfc(x) * mp.exp(x * x) * (x + 3)


def erfinv_ratio(w: Real) -> Real:
    x = mp.sqrt(1 - mp.power(2, -w))
    return mp.erfinv(x) / x


def elementary() -> Iterator[Fit]:
    yield Fit("exp", "e^x", mp.exp, -0.347, 0.347, fixed=(1, 1))
    yield Fit("wider_exp", "e^x", mp.exp, -0.476, 0.476, (0, 55), fixed=(1, 1))
    yield Fit("exp2", "2^x", lambda x: mp.power(2, x), -0.5, 0.5, fixed=(1,))
    yield Fit("exp10", "10^x", lambda x: mp.power(10, x), -0.151, 0.151, fixed=(1,))
    yield Fit("expm1", "expm1(x) / x", lambda x: mp.expm1(x) / x, -0.347, 0.347, (25, 54.3), fixed=(1, 0.5))
    yield Fit("sinh", "sinh(x) / x, in x^2", odd(mp.sinh), 0, 1, (24.5, 52.5), fixed=(1,))
    yield Fit("tanh", "tanh(x) / x, in x^2", odd(mp.tanh), 0, 0.36, (23.5, 0), fixed=(1,))
    yield Fit("log1p", "log1p(x) / x", lambda x: mp.log1p(x) / x, -0.2935, 0.415, (24, 0), fixed=(1,))
    for base in (2, 10):
        yield Fit(f"log{base}", f"log{base}(1 + x) / x", partial(log_ratio, base), -0.2935, 0.415, (24, 0))
    twice_atanh = odd(lambda x: 2 * mp.atanh(x))
    yield Fit("atanh", "2 atanh(x) / x, in x^2", twice_atanh, 0, 0.0295, (0, 55), fixed=(2,))
    yield Fit(
        "atanh_tail",
        "(2 atanh(x) - 2 x - 2 x^3 / 3) / x^5, in x^2",
        lambda z: (twice_atanh(z) - 2 - 2 * z / 3) / z**2,
        0,
        0.0295,
        (19, 50),
    )
    yield Fit("cbrt", "x^(-2/3)", lambda x: 1 / mp.cbrt(x * x), 0.89, 1.11, (14.5, 19.5), center=1)
    yield Fit("sin", "sin(x) / x, in x^2", odd(mp.sin), 0, 0.63, fixed=(1,))
    yield Fit("cos", "cos(x), in x^2", even(mp.cos), 0, 0.63, (25, 55), fixed=(1, -0.5))
    yield Fit("tan", "tan(x) / x, in x^2", odd(mp.tan), 0, 0.63, (24.5, 0), fixed=(1,))
    yield Fit("sinpi", "sin(pi x) / x, in x^2", odd(mp.sinpi), 0, 0.0625)
    yield Fit("cospi", "cos(pi x), in x^2", even(mp.cospi), 0, 0.0625, (25, 53), fixed=(1,))
    yield Fit("asin", "asin(x) / x, in x^2", odd(mp.asin), 0, 0.25, fixed=(1,))
    yield Fit("atan", "atan(x) / x, in x^2", odd(mp.atan), 0, 1, (24.5, 53.5), fixed=(1,))


def special() -> Iterator[Fit]:
    loose = (23.5, 52.5)
    yield Fit("erf", "erf(x) / x - 1, in x^2", lambda z: odd(mp.erf)(z) - 1, 0, 1, (24, 0), weight=absolute)
    yield Fit(
        "log2_erfc",
        "log2(erfc(x))",
        lambda x: mp.log(mp.erfc(x), 2),
        1,
        4,
        (24, 0),
        weight=lambda x: mp.erfc(x) + 2**-20,
    )
    yield Fit(
        "log_erfc",
        "log(erfc(x)) / x",
        lambda x: mp.log(mp.erfc(x)) / x,
        0,
        6,
        (0, 52.5),
        weight=lambda x: mp.erfc(x) * x / mp.erf(x) + 2**-46,
    )
    yield Fit("erfc", "erfc(x) e^(x^2) (x + 3), in x / (x + 3)", scaled_erfc, 0, (0.773, 0.902), loose, 0.375)
    yield Fit("erfinv", "erfinv(x) / x, in w = -log2(1 - x^2)", erfinv_ratio, 0, 8, loose, 4)
    yield Fit("erfinv_tail", "the same in sqrt(w)", lambda s: erfinv_ratio(s * s), 2.82, 4.8, loose, 3.75)
    yield Fit("erfinv_end", "the same in sqrt(w)", lambda s: erfinv_ratio(s * s), 4.79, 7.22, (0, 52.5), 6)
    yield Fit("gamma", "1 / gamma(1 + x)", lambda x: mp.rgamma(1 + x), -0.5, 0.5, (24, 53), fixed=(1,))
    yield Fit(
        "stirling",
        "gamma(x) e^x / x^(x - 1/2), in 1 / x",
        lambda t: mp.exp(stirling(1 / t)),
        0,
        (1 / 4.5, 1 / 23.5),
    )
    yield Fit("lgamma_0", "1 / gamma(1 + x)", lambda x: mp.rgamma(1 + x), 0, 0.7, fixed=(1,))
    yield Fit(
        "lgamma_1", "lgamma(x) / (x - 1)", lambda x: mp.loggamma(x) / (x - 1), 0.7, 1.5, (22.5, 51.5), 1
    )
    yield Fit("lgamma_2", "lgamma(x) / (x - 2)", lambda x: mp.loggamma(x) / (x - 2), 1.5, 3, (22.5, 51.5), 2)
    yield Fit(
        "lgamma_far",
        "x times what Stirling's formula leaves of lgamma(x), in 1 / x^2",
        odd(lambda t: stirling(1 / t) - mp.log(2 * mp.pi) / 2),
        0,
        1 / 9,
        (23, 52),
        weight=absolute,
    )


def bessel(n: int) -> Iterator[Fit]:
    @cache
    def j(x: Real) -> Real:
        return mp.besselj(n, x)

    @cache
    def y(x: Real) -> Real:
        return mp.bessely(n, x)

    def regular_y(x: Real) -> Real:
        return y(x) - 2 / mp.pi * (mp.log(x) * j(x) - n / x)

    def modulus(t: Real) -> Real:
        return mp.hypot(j(1 / t), y(1 / t)) / mp.sqrt(t)

    def phase(t: Real) -> Real:
        return mp.arg(mp.mpc(j(1 / t), y(1 / t)) * mp.expj((2 * n + 1) * mp.pi / 4 - 1 / t))

    series, over = (odd, " / x") if n else (even, "")
    first = (0.5 if n else 1,)
    yield Fit(f"j{n}_0", f"J{n}(x){over}, in x^2", series(j), 0, 4, fixed=first, weight=absolute)
    yield Fit(
        f"y{n}_0", f"the regular part of Y{n}(x){over}, in x^2", series(regular_y), 0, 1, weight=absolute
    )
    for low in (2, 4):
        yield Fit(f"j{n}_{low}", f"J{n}(x)", j, low, 2 * low, (24.5, 53.5), 1.5 * low, weight=absolute)
    for low in (1, 2, 4):
        yield Fit(f"y{n}_{low}", f"Y{n}(x)", y, low, 2 * low, (24, 53), 1.5 * low, weight=absolute)
    yield Fit(f"modulus{n}", f"|J{n}(x) + i Y{n}(x)| sqrt(x), in 1 / x^2", even(modulus), 0, 1 / 64, (24, 53))
    yield Fit(
        f"phase{n}",
        "x times the shift of its phase, in 1 / x^2",
        odd(phase),
        0,
        1 / 64,
        (21, 50),
        weight=absolute,
    )
    yield Fit(
        f"i{n}_0", f"I{n}(x){over}, in x^2", series(lambda x: mp.besseli(n, x)), 0, 64, (24, 53), fixed=first
    )
    yield Fit(
        f"i{n}_far",
        f"I{n}(x) sqrt(x) / e^x, in 1 / x",
        lambda t: mp.besseli(n, 1 / t) * mp.exp(-1 / t) / mp.sqrt(t),
        0,
        0.125,
        (23.5, 52.5),
        0.0625,
    )


def nodes(low: float, high: float, count: int) -> list[Real]:
    """Chebyshev's, on which least squares come within a bit of the least possible greatest error."""
    return [low + (high - low) * (1 + mp.cospi(mp.mpf(2 * k + 1) / (2 * count))) / 2 for k in range(count)]


def least_squares(powers: Iterator[list[Real]], target: list[Real], allowed: Real) -> list[Real]:
    """The factors of as few of the vectors as come near enough to the target, by Gram and Schmidt."""

    def less(a: list[Real], factor: Real, b: list[Real]) -> list[Real]:
        return [x - factor * y for x, y in zip_longest(a, b, fillvalue=0)]

    basis: list[tuple[list[Real], list[Real], Real]] = []
    factors: list[Real] = []
    while max(map(abs, target)) > allowed:
        vector, makeup = next(powers), [0] * len(basis) + [1]
        for other, its_makeup, norm in basis:
            share = mp.fdot(vector, other) / norm
            vector, makeup = less(vector, share, other), less(makeup, share, its_makeup)
        basis.append((vector, makeup, mp.fdot(vector, vector)))
        share = mp.fdot(target, vector) / basis[-1][2]
        target, factors = less(target, share, vector), less(factors, -share, makeup)
    return factors


def round_together(exact: list[Real], first: int, points: list[Real], form: str) -> list[float]:
    """Rounds the coefficients from `first` on so that their errors cancel at the points."""
    terms = " + ".join(f"({mp.nstr(c, 50)}) * x^{n}" for n, c in enumerate(exact) if n >= first)
    program = f"""
      prec = 256!; verbosity = 0!; display = hexadecimal!;
      f = {terms};
      places = [|{", ".join(mp.nstr(x, 30) for x in points)}|];
      p = fpminimax(f, [|{first}, ..., {len(exact) - 1}|], [|{form}...|], places, absolute, floating, 0, f);
      for n from {first} to {len(exact) - 1} do coeff(p, n);
      quit;"""
    output = subprocess.run(["sollya"], input=program, capture_output=True, text=True, check=True).stdout
    return [*exact[:first], *map(float.fromhex, output.split())]


def polynomial(fit: Fit, kind: int) -> tuple[list[float], float]:
    """The coefficients from the constant on, and the error that they have."""
    high = fit.high[kind] if isinstance(fit.high, tuple) else fit.high
    samples = [
        (x - fit.center, value, fit.weight(x) if fit.weight else 1 / value)
        for x in nodes(fit.low, high, NODES)
        for value in [fit.function(x)]
    ]

    def errors(coefficients: Sequence[Real]) -> list[Real]:
        return [(value - mp.polyval(coefficients[::-1], x)) * weight for x, value, weight in samples]

    first = len(fit.fixed)
    powers = ([x**n * weight for x, _, weight in samples] for n in range(first, NODES))
    exact = [*fit.fixed, *least_squares(powers, errors(fit.fixed), mp.power(2, -fit.bits[kind]))]
    with mp.workprec(DIGITS[kind]):
        apart = [float(+mp.mpf(coefficient)) for coefficient in exact]
    points = nodes(fit.low - fit.center, high - fit.center, 2 * len(exact))
    # Sollya does not know the weights, so where they differ much, rounding each alone is better.
    candidates = (round_together(exact, first, points, ("SG", "D")[kind]), apart)
    return min(((each, float(max(map(abs, errors(each))))) for each in candidates), key=lambda pair: pair[1])


def parts(value: Real, widths: list[int]) -> list[float]:
    """Numbers of so many bits that add up to the value. None has the opposite sign."""
    found = []
    for number, width in enumerate(widths, start=1):
        unit = mp.power(2, mp.floor(mp.log(value, 2)) + 1 - width)
        found.append((mp.nint if number == len(widths) else mp.floor)(value / unit) * unit)
        value -= found[-1]
    return [float(part) for part in found]


def table(name: str, comment: str, columns: list[list[float]]) -> str:
    def literal(value: float, suffix: str) -> str:
        mantissa, exponent = float(value).hex().split("p")
        return f"{mantissa.rstrip('0').rstrip('.')}p{exponent}{suffix}"

    sizes = ", ".join(str(len(column)) for column in columns)
    rows = ", ".join(
        "{" + ", ".join(literal(value, suffix) for value in column) + "}"
        for column, suffix in zip(columns, ("F", ""), strict=True)
    )
    return f"/// {comment}\nconstexpr Terms<{sizes}> {name} = {{{rows}}};\n"


def constants() -> Iterator[str]:
    # An exponent times a first part that is this much shorter is exact.
    short = (9, 11)
    for name, meaning, value, count, spare in (
        ("ln2", "log(2)", mp.ln2, 2, short),
        ("log10_2", "log10(2)", mp.log10(2), 2, short),
        ("log2_e", "log2(e)", 1 / mp.ln2, 2, (0, 0)),
        ("log2_10", "log2(10)", mp.log(10, 2), 2, (0, 0)),
        ("log10_e", "log10(e)", mp.log10(mp.e), 2, (0, 0)),
        ("two_thirds", "2 / 3", mp.mpf(2) / 3, 2, (0, 0)),
        ("half_pi", "pi / 2", mp.pi / 2, 3, (0, 0)),
    ):
        widths = [
            [digits - less] + [digits] * (count - 1) for digits, less in zip(DIGITS, spare, strict=True)
        ]
        yield table(f"{name}_parts", f"They add up to {meaning}.", [parts(value, each) for each in widths])
    with mp.workprec(1400):
        bits = int(mp.ldexp(2 / mp.pi, 64 * 19))
    words = ", ".join(f"{bits >> 64 * n & (2**64 - 1):#x}" for n in reversed(range(20)))
    comment = "The bits of 2 / pi, after a word of zeros."
    yield f"/// {comment}\nconstexpr Unsigned64 two_over_pi_bits[] = {{{words}}};\n"


def describe(fit: Fit) -> str:
    results = [polynomial(fit, kind) if fit.bits[kind] else ([], 0.0) for kind in (0, 1)]
    errors = " and ".join(f"2^{float(mp.log(error, 2)):.1f}" for _, error in results if error)
    around = f", around {fit.center:g}" if fit.center else ""
    comment = f"{fit.meaning}{around}. Error: {errors}."
    return table(f"{fit.name}_fit", comment, [coefficients for coefficients, _ in results])


def main() -> None:
    tables = [*constants(), *map(describe, [*elementary(), *special(), *bessel(0), *bessel(1)])]
    OUTPUT.write_text(
        "// The polynomials and constants of the math library. scripts/fit_math.py writes this file.\n"
        '#pragma once\n\n#include "math/polynomial.hpp"\n\nnamespace kiln::math {\nnamespace {\n\n'
        + "\n".join(tables)
        + "\n}  // namespace\n}  // namespace kiln::math\n",
        encoding="utf-8",
    )
    subprocess.run(["clang-format-22", "-i", OUTPUT], check=True)


if __name__ == "__main__":
    main()

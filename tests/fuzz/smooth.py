"""Makes race-free kernels of piecewise smooth arithmetic from seeds, in the words of smooth.hpp.

Each expression node is a `Real` that is finite for any finite children, so the shrinker may replace it by
one of them. Barriers and collectives appear only where control flow is uniform.
"""

from __future__ import annotations

import random
import re
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from syntax import Kernel, Node, block, branch, expression, statement

VARIABLES = ("x", "y", "z")

ARITHMETIC = (
    "($ + $)",
    "($ - $)",
    "($ * $)",
    "($ * $)",
    "($ / positive($))",
    "(-1.0 * $)",
    "squash($)",
    "std::fma(1.0 * $, $, $)",
    "($ > $ + 0.137 ? 1.0 * $ : $)",
    "std::fabs(0.291 + $)",
    "std::fmax(0.173 + $, $)",
    "kiln::minimum(0.119 + $, $)",
    "std::sqrt(positive($))",
)
FUNCTIONS = (
    *(f"std::{name}(1.0 * $)" for name in ("sin", "cos", "tanh", "atan", "erf", "asinh")),
    *(f"std::{name}(squash($))" for name in ("exp", "exp2", "expm1", "sinh", "cosh", "tan", "erfc")),
    *(f"std::{name}(positive($))" for name in ("log", "log2", "log10", "log1p", "cbrt")),
    *(f"std::{name}(squash($) / 2)" for name in ("asin", "acos", "atanh")),
    "kiln::rsqrt(positive($))",
    "std::pow(positive($), squash($))",
    "std::hypot($, positive($))",
    "std::atan2($, positive($))",
    "(Complex($, $) * Complex($, 0.5)).imag()",
    "(Complex($, 0.25) / Complex(positive($), $)).real()",
)
COLLECTIVES = (
    "kiln::group_reduce(item, 1.0 * $)",
    "kiln::group_reduce(item, $ + 0.0113 * lane, kiln::maximum)",
    "kiln::group_reduce(item, positive($) / 2, kiln::multiplies)",
    "kiln::group_inclusive_scan(item, 1.0 * $)",
    "kiln::group_exclusive_scan(item, 1.0 * $, 0.5)",
    "kiln::group_broadcast(item, 1.0 * $, 1)",
    "item.subgroup().reduce(1.0 * $, kiln::plus)",
    "item.subgroup().inclusive_scan(1.0 * $, kiln::plus)",
    "item.subgroup().shuffle_xor(1.0 * $, 1)",
    "item.subgroup().shuffle_down(1.0 * $, 2)",
    "item.subgroup().shuffle(1.0 * $, pick & 3)",
    "kiln::parallel_reduce(item, 20 + count, [&](Index k) { return a(k) * b(k + 1); }) * $",
)

#: The parameters and the first lines of each form of kernel.
HEADS = {
    "line": ("Index i", "const int pick = picks(i);"),
    "plane": ("Index i, Index j", "const int pick = picks(i, j);"),
    "groups": (
        "kiln::Item<1> item",
        "const Index i = item.global(0), lane = item.local(0), size = item.group_size();\n"
        "const int pick = picks(i);\n"
        "const kiln::Local<Real, group_items> tile(item);",
    ),
}


@dataclass(frozen=True)
class Place:
    """What the code around a statement allows."""

    depth: int = 0
    #: The counters of the loops around it, each below 8.
    counters: tuple[str, ...] = ()
    #: Whether the whole group gets here together.
    uniform: bool = True
    #: Whether `break` and `continue` may appear.
    may_leave: bool = False


class Generator:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.form = self.random.choice(("line", "line", "plane", "groups", "groups"))
        self.own = "i, j" if self.form == "plane" else "i"
        # A kernel with few kinds of reads takes the faster ways to add up adjoints.
        reads = (self.stencil_read, self.indirect_read, self.uniform_read, self.own_read, self.private_read)
        self.reads = [self.stencil_read, *self.random.sample(reads, self.random.randint(1, len(reads)))]
        # Each costs as much to compile as many other statements.
        self.functions_left = self.random.choice((0, 0, 1, 2))

    def integer(self, place: Place) -> str:
        """From 0 to 100."""
        return self.random.choice(("pick", "int(i)", "count", *place.counters, *place.counters))

    def stencil_read(self, place: Place) -> str:
        offsets = [str(offset) for offset in range(-2, 3)] + [f"{k} % 3" for k in place.counters]
        indices = (f"{axis} + {self.random.choice(offsets)}" for axis in self.own.split(", "))
        return f"{self.random.choice('aab')}({', '.join(indices)})"

    def indirect_read(self, place: Place) -> str:
        array = self.random.choice(("a", "b", "(pick & 1 ? a : b)"))
        number = f"(pick + {self.integer(place)})"
        if self.form == "plane":
            return self.random.choice(
                (f"{array}({number} % rows, j)", f"{array}(i, 0)", f"{array}(j % rows, i)")
            )
        index = self.random.choice((f"{number} % cells", "i / 2", "cells - 1 - i", "(i + 9) % cells"))
        return f"{array}({index})"

    def uniform_read(self, place: Place) -> str:
        return f"p({self.random.choice(('0', '1', '2', '3', *place.counters))} & 3)"

    def own_read(self, _place: Place) -> str:
        return f"{self.random.choice(('state', 'state', 'out'))}({self.own})"

    def private_read(self, place: Place) -> str:
        number = self.integer(place)
        return self.random.choice((f"t[{number} & 3]", "t[1]", "q.position", f"q.velocity[{number} & 1]"))

    def fill(self, make: Callable[..., Node], text: str, place: Place, depth: int = 2) -> Node:
        return make(text, *(self.value(place, depth) for _ in range(text.count("$"))))

    def value(self, place: Place, depth: int = 2) -> Node:
        chance = self.random.random()
        if depth > 0 and chance < 0.15 and self.functions_left > 0:
            self.functions_left -= 1
            return self.fill(expression, self.random.choice(FUNCTIONS), place, depth - 1)
        if depth > 0 and chance < 0.65:
            return self.fill(expression, self.random.choice(ARITHMETIC), place, depth - 1)
        chance = self.random.random()
        if chance < 0.08:
            return expression(f"{self.random.uniform(0.1, 1.5):.3f}")
        if chance < 0.5:
            return expression(self.random.choice(VARIABLES))
        return expression(self.random.choice(self.reads)(place))

    def assignment(self, place: Place) -> Node:
        first, second = self.random.sample(VARIABLES, 2)
        number = self.integer(place)
        texts = (
            f"{first} = squash($);",
            f"{first} += squash($);",
            f"{first} *= squash($);",
            f"{first} = squash({first} * {second} + $);",
            f"std::swap({first}, {second});",
            f"({number} & 1 ? {first} : {second}) -= squash($);",
            f"t[{number} & 3] = squash($);",
            f"t[{number} & 3] *= squash(t[pick & 3] + $);",
            "q.push(squash($));",
            "q = mirrored(q);",
            f"state({self.own}) = squash(state({self.own}) * state({self.own}) + $);",
            f"state({self.own}) *= squash($);",
            f"out({self.own}) = squash($);",
            f"out({self.own}) += squash($);",
            f"kiln::atomic_add(bins({number} % bin_count), squash($));",
        )
        return self.fill(statement, self.random.choice(texts), place)

    def condition(self, place: Place) -> Node:
        """As a `Real`, so that the shrinker may treat it as any other expression."""
        if self.random.random() < 0.4:
            return expression(f"Real({self.integer(place)} % 3 == 1)")
        return self.fill(expression, "Real($ < $ + 0.211)", place, 1)

    def choice(self, place: Place) -> Node:
        inner = replace(place, depth=place.depth + 1, uniform=False)
        chance = self.random.random()
        if chance < 0.15:
            inner = replace(inner, may_leave=False)
            text = f"switch ({self.integer(place)} % 4) {{ case 0: $ case 1: $ break; default: $ }}"
            return branch(text, *(self.statements(inner, 1) for _ in range(3)))
        if chance < 0.55:
            return branch("if ($ != 0) $", self.condition(place), self.statements(inner, 2))
        return branch(
            "if ($ != 0) $ else $", self.condition(place), *(self.statements(inner, 2) for _ in "ab")
        )

    def loop(self, place: Place) -> Node:
        k = f"k{len(place.counters)}"
        inner = Place(place.depth + 1, (*place.counters, k), uniform=False, may_leave=True)
        length = self.random.choice(("count", "pick % 6", "3", f"{self.integer(place)} % 4 + 1"))
        body = self.statements(inner, 3)
        chance = self.random.random()
        if chance < 0.2:
            return statement(f"for ({k} = 0; {k} < 6 && $ != 0; ++{k}) $", self.condition(inner), body)
        if chance < 0.35:
            return statement(f"for ({k} = {length}; {k}-- > 0;) $ {k} = 0;", body)
        if chance < 0.5:
            return statement(f"{k} = 0; do $ while (++{k} < {length});", body)
        return statement(f"for ({k} = 0; {k} < {length}; ++{k}) $", body)

    def leave(self, place: Place) -> Node:
        ways = ["break", "continue"] if place.may_leave else []
        ways += [] if self.form == "groups" else ["return"]
        if not ways:
            return self.assignment(place)
        return statement(f"if ($ != 0) {self.random.choice(ways)};", self.condition(place))

    def cooperation(self, place: Place) -> Node:
        target = self.random.choice(VARIABLES)
        chance = self.random.random()
        if chance < 0.2 and place.depth < 2:
            k = f"k{len(place.counters)}"
            inner = Place(place.depth + 1, (*place.counters, k))
            heads = (f"for ({k} = 0; {k} < count; ++{k})", "if (item.group(0) % 2 == 0)", "if (p(1) < p(2))")
            return statement(f"{self.random.choice(heads)} $", self.statements(inner, 3))
        if chance < 0.55:
            return self.fill(statement, f"{target} = squash({self.random.choice(COLLECTIVES)});", place, 1)
        middle = self.random.choice(
            (
                "",
                "",
                "kiln::atomic_add(tile(pick % size), squash($)); item.barrier();",
                "tile(lane) *= squash($); item.barrier();",
                "if (lane == 0) for (Index n = 1; n < size; ++n) "
                "tile(n) += tile(n - 1) * squash($); item.barrier();",
                "for (Index gap = 8; gap > 0; gap /= 2) { if (lane < gap && lane + gap < size) "
                "tile(lane) += tile(lane + gap) * squash($); item.barrier(); }",
            )
        )
        read = self.random.choice(("(lane + 1) % size", "size - 1 - lane", "0", "pick % size"))
        last = f"{target} = squash(tile({read}) * $); item.barrier();"
        text = f"tile(lane) = squash($); item.barrier(); {middle} {last}"
        return self.fill(statement, f"{{ {text} }}", place, 1)

    def statements(self, place: Place, most: int, least: int = 1) -> Node:
        makers = [self.assignment] * 6 + [self.leave] * (place.depth > 0)
        if place.depth < 2:
            makers += [self.choice, self.loop, self.loop]
        if self.form == "groups" and place.uniform:
            makers += [self.cooperation] * 6
        return block([self.random.choice(makers)(place) for _ in range(self.random.randint(least, most))])


def generate_smooth(seed: int) -> Kernel:
    generator = Generator(seed)
    return Kernel(f"seed {seed}", (), generator.form, generator.statements(Place(), 5, 2))


def render_case(kernel: Kernel) -> str:
    indices, start = HEADS[kernel.form]
    rank, own = (2, "i, j") if kernel.form == "plane" else (1, "i")
    body = "\n".join(
        (
            start,
            "int k0 = 0, k1 = 0;",
            f"Real x = a({own}), y = b({own}), z = p(0), t[4] = {{x, y, 0.5, x * y}};",
            "Particle q{y, pick, {x, 0.25}};",
            kernel.body.render(),
            f"out({own}) += x + y * z + t[0] * t[3] + t[1] - t[2];",
            f"out({own}) += q.position * q.velocity[0] + q.velocity[1];",
        )
    )
    parameters = (
        f"{indices}, In<{rank}> a, In<{rank}> b, In<1> p, kiln::View<const int, {rank}> picks, "
        f"Out<{rank}> state, Out<{rank}> out, Out<1> bins, int count"
    )
    return (
        f'{{"{kernel.name}", [](const Arguments& arguments) {{\n'
        f"  launch_{kernel.form}(arguments, []({parameters}) {{\n"
        f"{textwrap.indent(body, '    ')}\n  }});\n}}}},"
    )


def render_smooth(kernels: Sequence[Kernel]) -> str:
    cases = textwrap.indent("\n\n".join(map(render_case, kernels)), "  ")
    cases = re.sub(r"\d+\.\d+", r"Real(\g<0>)", cases)
    return (
        '#include "smooth.hpp"\n\nusing namespace smooth;\n\n// clang-format off\n'
        f"constexpr Case all_cases[] = {{\n{cases}\n}};\n\n"
        "std::span<const Case> smooth::cases() { return all_cases; }\n"
    )

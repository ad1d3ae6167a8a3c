"""The form of a generated kernel: a tree of C++ fragments, and its text."""

from __future__ import annotations

import enum
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

SUBGROUP_CALL = re.compile(r"(?<!io\.)count_by_|kiln::group_")
CASE = re.compile(
    r'make_case<Form::(\w+), ([\d, ]+)>\("([^"]+)", \[\]\(Item<\d> item, Io io\) (.*?\})\),$', re.S | re.M
)


class Kind(enum.Enum):
    """What a node is, and so how the shrinker may simplify it."""

    EXPRESSION = enum.auto()  # can be any constant
    STATEMENT = enum.auto()  # can be left out
    BRANCH = enum.auto()  # can also be replaced by one of its blocks
    BLOCK = enum.auto()


@dataclass(frozen=True)
class Node:
    """C++ text in which each `$` stands for the next child."""

    kind: Kind
    text: str
    children: tuple[Node, ...] = ()

    def render(self) -> str:
        if self.kind is Kind.BLOCK:
            lines = "".join(child.render() + "\n" for child in self.children)
            return "{\n" + textwrap.indent(lines, "  ") + "}"
        first, *pieces = self.text.split("$")
        return first + "".join(
            child.render() + piece for child, piece in zip(self.children, pieces, strict=True)
        )

    def size(self) -> int:
        return 1 + sum(child.size() for child in self.children)


def expression(text: str, *children: Node) -> Node:
    return Node(Kind.EXPRESSION, text, children)


def statement(text: str, *children: Node) -> Node:
    return Node(Kind.STATEMENT, text, children)


def branch(text: str, *children: Node) -> Node:
    return Node(Kind.BRANCH, text, children)


def block(statements: Sequence[Node]) -> Node:
    return Node(Kind.BLOCK, "", tuple(statements))


@dataclass(frozen=True)
class Kernel:
    name: str
    #: The shape of its tiles, which no group exceeds.
    tile: tuple[int, ...]
    #: How it is launched: a `Form` of harness.hpp.
    form: str
    body: Node

    def uses_subgroups(self) -> bool:
        return SUBGROUP_CALL.search(self.body.render()) is not None

    def render(self) -> str:
        extents = ", ".join(map(str, self.tile))
        function = f"[](Item<{len(self.tile)}> item, Io io) {self.body.render()}"
        return f'make_case<Form::{self.form}, {extents}>("{self.name}", {function}),'


def render_program(kernels: Sequence[Kernel]) -> str:
    cases = textwrap.indent("\n\n".join(kernel.render() for kernel in kernels), "  ")
    return (
        '#include "harness.hpp"\n\nusing namespace fuzz;\n\n// clang-format off\n'
        f"constexpr Case all_cases[] = {{\n{cases}\n}};\n\n"
        "std::span<const Case> fuzz::cases() { return all_cases; }\n"
    )


def parse_program(text: str) -> list[Kernel]:
    """The kernels of a text that `render_program` wrote. Their bodies stay text, and cannot be shrunk."""
    return [
        Kernel(name, tuple(map(int, tile.split(","))), form, statement(body))
        for form, tile, name, body in CASE.findall(text)
    ]

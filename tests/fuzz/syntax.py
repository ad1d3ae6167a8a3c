"""The form of a generated kernel: a tree of C++ fragments, and its text."""

from __future__ import annotations

import enum
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass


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
    #: The function of harness.hpp that launches it.
    runner: str
    body: Node

    def render(self) -> str:
        extents = ", ".join(map(str, self.tile))
        return f'fuzz::{self.runner}<{extents}>("{self.name}", [](auto item, auto io) {self.body.render()});'


def render_program(kernels: Sequence[Kernel]) -> str:
    calls = textwrap.indent("\n\n".join(kernel.render() for kernel in kernels), "  ")
    return f'#include "harness.hpp"\n\nusing namespace fuzz;\n\nvoid fuzz::run_kernels() {{\n{calls}\n}}\n'

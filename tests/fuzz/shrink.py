"""Makes a failing kernel smaller. Every step keeps the generator's rules, so the result is valid too."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from syntax import Kernel, Kind, Node, block, expression

#: Compiling several candidates together costs far less than compiling each.
BATCH = 12
ONE = expression("1")
NOTHING = block([])


@dataclass(frozen=True)
class Edit:
    #: Which child to take at each level, from the root.
    path: tuple[int, ...]
    old: Node
    new: Node

    def gain(self) -> int:
        return self.old.size() - self.new.size()

    def overlaps(self, other: Edit) -> bool:
        return all(ours == theirs for ours, theirs in zip(self.path, other.path, strict=False))


def apply(node: Node, edit: Edit, depth: int = 0) -> Node:
    if depth == len(edit.path):
        return edit.new
    children = list(node.children)
    children[edit.path[depth]] = apply(children[edit.path[depth]], edit, depth + 1)
    return replace(node, children=tuple(children))


def edits_below(parent: Node, path: tuple[int, ...] = ()) -> Iterator[Edit]:
    for index, node in enumerate(parent.children):
        simpler = []
        if node.kind is Kind.EXPRESSION:
            simpler = [ONE, *node.children]
        elif node.kind is Kind.BRANCH:
            simpler = [child for child in node.children if child.kind is Kind.BLOCK]
        if parent.kind is Kind.BLOCK:
            simpler.append(NOTHING)
        yield from (Edit((*path, index), node, new) for new in simpler if new != node)
        yield from edits_below(node, (*path, index))


def without_empty_blocks(node: Node) -> Node:
    children = map(without_empty_blocks, node.children)
    return replace(node, children=tuple(c for c in children if c != NOTHING or node.kind is not Kind.BLOCK))


def shrink(kernel: Kernel, failing: Callable[[Sequence[Kernel]], set[str]], batches: int) -> Kernel:
    """`failing` gives the names of those kernels that still fail, and is called at most `batches` times."""

    def still_failing(bodies: Sequence[Node]) -> list[bool]:
        candidates = [replace(kernel, name=f"candidate {i}", body=body) for i, body in enumerate(bodies)]
        names = failing(candidates)
        return [candidate.name in names for candidate in candidates]

    body = kernel.body
    in_vain: set[Edit] = set()
    for _ in range(batches // 2):
        edits: list[Edit] = []
        for edit in sorted(edits_below(body), key=Edit.gain, reverse=True):
            if len(edits) < BATCH and edit not in in_vain and not any(map(edit.overlaps, edits)):
                edits.append(edit)
        if not edits:
            break
        fails = still_failing([apply(body, edit) for edit in edits])
        in_vain.update(edit for edit, failed in zip(edits, fails, strict=True) if not failed)
        # Edits that each leave the failure in place mostly do so together.
        bodies = list(accumulate((edit for edit in edits if edit not in in_vain), apply, initial=body))
        certain, doubtful = bodies[:2], bodies[2:]
        together = still_failing(doubtful) if doubtful else []
        body = [*certain, *(each for each, failed in zip(doubtful, together, strict=True) if failed)][-1]
    return replace(kernel, body=without_empty_blocks(body))

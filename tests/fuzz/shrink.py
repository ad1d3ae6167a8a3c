"""Makes a failing kernel smaller. Every step keeps the generator's rules, so the result is valid too."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from syntax import Kernel, Kind, Node, expression

#: Compiling several candidates together costs little more than compiling one.
BATCH = 8
ONE = expression("1")


def simpler_forms(node: Node) -> Iterator[Node]:
    """Every tree that is one step simpler."""
    children = node.children
    if node.kind is Kind.EXPRESSION and node != ONE:
        yield ONE
    if node.kind is Kind.BRANCH:
        yield from (child for child in children if child.kind is Kind.BLOCK)
    if node.kind is Kind.BLOCK:
        for length in {max(len(children) // parts, 1) for parts in (2, 4, len(children) + 1)}:
            for start in range(0, len(children), length):
                yield replace(node, children=children[:start] + children[start + length :])
    for index, child in enumerate(children):
        for simpler in simpler_forms(child):
            yield replace(node, children=(*children[:index], simpler, *children[index + 1 :]))


def shrink(kernel: Kernel, failing: Callable[[Sequence[Kernel]], set[str]], batches: int) -> Kernel:
    """`failing` gives the names of those kernels that still fail, and is called at most `batches` times."""
    body = kernel.body
    skipped = 0
    for _ in range(batches):
        # The steps that were tried in vain on a larger kernel are likely to be in vain again.
        forms = sorted(dict.fromkeys(simpler_forms(body)), key=Node.size)[skipped : skipped + BATCH]
        if not forms:
            break
        candidates = [replace(kernel, name=f"candidate {i}", body=form) for i, form in enumerate(forms)]
        names = failing(candidates)
        smaller = [candidate.body for candidate in candidates if candidate.name in names]
        if smaller:
            body = smaller[0]
            skipped //= 2
        else:
            skipped += BATCH
    return replace(kernel, body=body)

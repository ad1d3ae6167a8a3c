"""Makes short kernels of the idioms that lowerings treat specially, which long random kernels seldom hit."""

from __future__ import annotations

import random
from dataclasses import replace

from generate import ATOMICS, COMPARISONS, INTEGERS, Context, Generator
from syntax import Kernel, Node, block, statement

BETWEEN_BARRIERS = "item.barrier();\n{}\nitem.barrier();"
FOLDS = ("plus", "minimum", "maximum")


class IdiomGenerator(Generator):
    statements = 9
    calls_every = 0
    shares = (1.0, 0.5, 0.15, 0.1)
    forms = {form: weight for form, weight in Generator.forms.items() if form != "loop"}

    def statement(self, context: Context) -> Node:
        general = super().statement
        if not context.together:
            return general(context)
        self.budget -= 1
        idiom = self.pick(
            (4, lambda: self.guarded_write(context)),
            (2, lambda: self.flag(context)),
            (3 * self.has_atomics, lambda: self.atomic_update(context)),
            (1 * (self.budget > 4), lambda: self.loop(context)),
            (1, lambda: general(context)),
        )
        # These draw from a stream of their own, so that the other idioms of a seed do not depend on them.
        kept, self.random = self.random, random.Random(self.seed * 100 + self.budget)
        totals = [self.shared_total(context)] if self.random.random() < 0.15 else []
        self.random = kept
        return block([idiom, *totals]) if totals else idiom

    def guarded_write(self, context: Context) -> Node:
        """Only a range of items works between two barriers."""
        array = self.random.choice(("tile", "board"))
        inside = replace(context.apart(), written=array)
        guard = self.range_test(inside, self.random.choice(COMPARISONS))
        text = BETWEEN_BARRIERS.format(f"if ($) mix({array}(item.local()), $);")
        return statement(text, guard, self.value(inside, depth=1))

    def flag(self, context: Context) -> Node:
        """A value that differs between items only by the way that each took, and lives across a barrier."""
        kind = self.random.choice(INTEGERS)
        name = self.random.choice(list(self.varyings))
        first, second = (self.value(context, uniform=True, depth=0) for _ in range(2))
        text = (
            f"{{ {kind} flag = {kind}($);\nif ($) {{ io.emit(item, {name}); flag = {kind}($); }}\n"
            f"item.barrier();\nmix({name}, flag); }}"
        )
        return statement(text, first, self.test(context, uniform=False), second)

    def shared_total(self, context: Context) -> Node:
        """A group shares a loop and combines its totals, mostly by the loop's own operator."""
        counter = self.random.choice(("i64", "i32", "u32"))
        kind = self.random.choice(("u32", "u64"))
        inner = self.random.choice(FOLDS)
        outer = self.random.choice((inner, inner, inner, *FOLDS))
        axis = self.axis()
        name = self.random.choice(list(self.varyings))
        text = (
            f"{{ {kind} total = {self.random.choice((0, 0, 0, 5))};\n"
            f"for ({counter} k = {counter}(i64(below($, 3)) + item.local({axis})); "
            f"k < {counter}(below($, 90)); k += {counter}(item.group_size({axis})))\n"
            f"total = kiln::{inner}(total, {kind}(u64($) * u64(k + 1)));\n"
            f"mix({name}, kiln::group_reduce(item, total, kiln::{outer})); }}"
        )
        values = (self.value(context, uniform=self.random.random() < 0.9, depth=1) for _ in range(3))
        return statement(text, *values)

    def atomic_update(self, context: Context) -> Node:
        """All items contend for a few slots."""
        array = self.random.choice(("bins", "bins", "board"))
        inside = replace(context.apart(), written=array)
        operation = self.random.choice((*ATOMICS, "atomic_multiply", "atomic_multiply"))
        text = BETWEEN_BARRIERS.format(f"{operation}({array}(any_slot(item, $)), {self.shared[array]}($));")
        return statement(text, self.value(inside, depth=1), self.value(inside, depth=1))


def generate_idioms(seed: int) -> Kernel:
    return replace(IdiomGenerator(seed).kernel(), name=f"idioms {seed}")

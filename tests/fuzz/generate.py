"""Makes a random kernel from a seed. Its results depend on neither item order nor subgroup width.

Three rules keep it free of races and of undefined behaviour:
 - a uniform variable is assigned only uniform values, and only where all items of the group are present;
 - shared memory is written only between two barriers, where no item reads what another writes;
 - arithmetic and indexing go through the total functions of vocabulary.hpp.
"""

from __future__ import annotations

import random
from collections.abc import Callable
from dataclasses import dataclass, replace

from syntax import Kernel, Node, block, branch, expression, statement

INTEGERS = ("i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64")
OPERATIONS = (
    "add",
    "add",
    "sub",
    "mul",
    "divide",
    "modulo",
    "shift_left",
    "shift_right",
    "bit_and",
    "bit_or",
    "bit_xor",
    "least",
    "greatest",
    "rotate",
)
COMPARISONS = ("<", "<", "<=", ">", ">=", "==", "!=")
CONSTANTS = (0, 1, 2, 3, 5, 7, 8, 31, 100, 255, 256, 65535, -1, -128, 2**31 - 1, 2**40 + 3)
#: Atomic operations that leave the same value in any order.
ATOMICS = tuple(f"kiln::atomic_{name}" for name in ("add", "sub", "min", "max", "and", "or", "xor"))
SUBGROUP_USES = ("reduce", "scan", "ballot", "shuffle", "neighbour", "broadcast", "vote")
CALLS = ("table", "pointer", "object", "variants", "function", "recursion")
TILES = 3 * ((16,), (32,), (64,), (37,), (4, 16), (3, 8), (5, 7), (2, 3, 8)) + ((101,), (256,), (2, 3, 2, 5))
FIELDS = ("tiny", "narrow", "wide", "word")
DEEPEST_LOOPS = 3


@dataclass(frozen=True)
class Context:
    """What may be written at some place in the kernel."""

    #: Whether all items of the group are here.
    together: bool = True
    #: The jumps that would leave no item waiting at a barrier.
    jumps: tuple[str, ...] = ("return",)
    uniform_counters: tuple[str, ...] = ()
    varying_counters: tuple[str, ...] = ()
    #: The shared array that items are writing, and so may not read.
    written: str = ""
    #: Makes the statement that writes it.
    write: Callable[[Context], Node] | None = None

    @property
    def loop_depth(self) -> int:
        return len(self.uniform_counters) + len(self.varying_counters)

    def apart(self) -> Context:
        """The context under a condition that differs between items."""
        return replace(self, together=False, jumps=()) if self.together else self


class Generator:
    statements = 20
    #: Of the kernels that have barriers, atomics, private arrays and subgroup operations.
    shares = (0.85, 0.35, 0.4, 0.25)
    #: One kernel in this many makes calls that are not simply inlined; none does if it is 0.
    calls_every = 3
    forms = {"range": 9, "fixed_range": 3, "grid": 2, "fixed_grid": 2, "loop": 4}

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.seed = seed
        self.tile = self.random.choice(TILES)
        self.budget = self.statements
        self.uniforms = {f"u{i}": self.random.choice(INTEGERS) for i in range(2)}
        self.varyings = {f"v{i}": self.random.choice(INTEGERS) for i in range(3)}
        # Each feature is off in some kernels, since one atomic or private array hides the faster paths.
        self.has_barriers, self.has_atomics, self.has_arrays, self.has_subgroups = (
            self.random.random() < share for share in self.shares
        )
        self.has_calls = self.calls_every > 0 and seed % self.calls_every == 1
        self.form = self.random.choices(list(self.forms), list(self.forms.values()))[0]
        if self.form == "loop":
            self.has_barriers = self.has_subgroups = False
        # These bring a second variant. harness.hpp needs loops to have one.
        self.has_references = self.form != "loop" and seed % 3 == 0
        self.shared: dict[str, str] = {}
        if self.has_barriers:
            self.shared = {"tile": self.random.choice(INTEGERS), "board": "u32"}
        if self.has_barriers and self.has_atomics:
            self.shared["bins"] = self.random.choice(("i32", "u32", *INTEGERS[:6]))
        if self.has_barriers and self.random.random() < 0.15:
            self.shared["shelf"] = "Record"

    def pick(self, *choices: tuple[float, Callable[[], Node]]) -> Node:
        _, make = self.random.choices(choices, [weight for weight, _ in choices])[0]
        return make()

    def axis(self) -> int:
        return self.random.choice((len(self.tile) - 1, self.random.randrange(len(self.tile))))

    def value(self, context: Context, uniform: bool = False, depth: int = 2) -> Node:
        def operand() -> Node:
            return self.value(context, uniform or self.random.random() < 0.2, depth - 1)

        def name(*names: str) -> Node:
            return expression(self.random.choice(names))

        axis = self.axis()
        kind = self.random.choice(INTEGERS)
        readable = [array for array in self.shared if array != context.written]
        inner = depth > 0
        varying = not uniform
        return self.pick(
            (1, lambda: expression(f"i64{{{self.random.choice(CONSTANTS)}}}")),
            (2, lambda: name(*self.uniforms, *context.uniform_counters * 2)),
            (1, lambda: name(f"item.group({axis})", f"item.group_size({axis})", "io.argument")),
            (4 * varying, lambda: name(*self.varyings, *context.varying_counters * 2)),
            (2 * varying, lambda: name(f"item.local({axis})", f"item.global({axis})", "item.local_linear()")),
            (1 * varying, lambda: expression("io.input(item.global_linear())")),
            (
                6 * inner,
                lambda: expression(f"{self.random.choice(OPERATIONS)}<{kind}>($, $)", operand(), operand()),
            ),
            (1 * inner, lambda: expression("io.input($)", operand())),
            (2 * inner * self.has_references, lambda: self.referenced(operand)),
            (0.5 * inner, lambda: expression("through_float($, $)", operand(), operand())),
            (
                1 * inner * self.has_calls,
                lambda: expression(f"through_{self.random.choice(CALLS)}($, $)", operand(), operand()),
            ),
            (
                1 * inner,
                lambda: expression(
                    "($ ? i64($) : i64($))", self.test(context, uniform, 0), operand(), operand()
                ),
            ),
            (
                3 * inner * bool(readable),
                lambda: self.shared_read(self.random.choice(readable), operand(), uniform),
            ),
            (1 * inner * varying * self.has_arrays, lambda: expression("at(numbers, $)", operand())),
            (
                1 * inner * varying * self.has_arrays,
                lambda: expression(f"at(records, $).{self.random.choice(FIELDS)}", operand()),
            ),
        )

    def referenced(self, operand: Callable[[], Node]) -> Node:
        """A read of data that the kernel reaches by reference."""
        owner = self.random.choice(
            ("io.settings", "io.settings.later()", "(below($, 2) != 0 ? io.settings : io.settings.later())")
        )
        field = self.random.choice(FIELDS)
        text = self.random.choice(
            (
                f"{owner}.scale",
                f"at({owner}.table, $)",
                f"at({owner}.records, $).{field}",
                f"std::max({owner}.scale, i16($))",
            )
        )
        return expression(text, *(operand() for _ in range(text.count("$"))))

    def shared_read(self, array: str, index: Node, uniform: bool) -> Node:
        field = f".{self.random.choice(FIELDS)}" if array == "shelf" else ""
        if uniform or self.random.random() < 0.6:
            return expression(f"{array}(any_slot(item, $)){field}", index)
        return expression(f"{array}({self.random.choice(('item.local()', 'mirror_slot(item)'))}){field}")

    def test(self, context: Context, uniform: bool, depth: int = 1) -> Node:
        def value() -> Node:
            return self.value(context, uniform, depth)

        def both() -> Node:
            first, second = (
                self.test(context, uniform or self.random.random() < 0.2, depth - 1) for _ in range(2)
            )
            return expression(f"($ {self.random.choice(('&&', '&&', '||'))} $)", first, second)

        comparison = self.random.choice(COMPARISONS)
        return self.pick(
            (2, lambda: expression("(below($, 4) != 0)", value())),
            (
                1,
                lambda: expression(
                    f"({self.random.choice(INTEGERS[::2])}($) {comparison} i64($))", value(), value()
                ),
            ),
            (4 * (not uniform), lambda: self.range_test(context, comparison)),
            (2 * (depth > 0), both),
        )

    def range_test(self, context: Context, comparison: str) -> Node:
        """A test of the item's position, with offsets that wrap in the narrow and unsigned types."""
        axis = self.axis()
        position = self.random.choice((f"item.local({axis})", f"item.global({axis})", "item.local_linear()"))
        kind = self.random.choice(("i64", "i64", "i64", *INTEGERS))
        offset = self.random.choice((0, 0, 0, 1, -3, 120, 32760, 2**31 - 5))
        if self.random.random() < 0.2:
            return expression(f"({position} == 0)")
        limit = self.value(context, uniform=True, depth=1)
        return expression(
            f"({kind}({position} + {offset}) {comparison} {kind}(below($, 24) + {offset} - 2))", limit
        )

    def group_value(self, context: Context, value: Node) -> Node:
        """A uniform value, at times disguised so that no compiler can know that it is."""
        return (
            expression("io.disguise(item, $)", value)
            if self.random.random() < 0.15 and context.together
            else value
        )

    def block(self, context: Context, most: int = 3) -> Node:
        return block([self.statement(context) for _ in range(self.random.randint(1, most))])

    def statement(self, context: Context) -> Node:
        self.budget -= 1
        nests = self.budget > 0
        loops = nests and context.loop_depth < DEEPEST_LOOPS
        together = context.together
        write = context.write
        return self.pick(
            (4, lambda: self.assign(context, self.varyings, uniform=False)),
            (2 * together, lambda: self.assign(context, self.uniforms, uniform=True)),
            (2, lambda: statement("io.emit(item, $);", self.value(context))),
            (6 * (write is not None), lambda: write(context) if write else block([])),
            (1.5 * self.has_arrays, lambda: self.private_write(context)),
            (1 * self.has_atomics, lambda: self.global_atomic(context)),
            (2 * together * self.has_barriers, lambda: statement("item.barrier();")),
            (
                1 * together * self.has_barriers * self.has_calls,
                lambda: statement("wait_through_object(item, io, $);", self.value(context, uniform=True)),
            ),
            (3 * together * self.has_barriers * nests, lambda: self.shared_write(context)),
            (0.4 * together * self.has_barriers, lambda: self.collective(context)),
            (1.5 * together * self.has_subgroups, lambda: self.subgroup_operation(context)),
            (3 * nests, lambda: self.conditional(context)),
            (1 * nests, lambda: self.switch(context)),
            (3 * loops, lambda: self.loop(context)),
            (1 * loops, lambda: self.strided_loop(context)),
            (len(context.jumps) * 0.6, lambda: self.jump(context)),
        )

    def assign(self, context: Context, variables: dict[str, str], uniform: bool) -> Node:
        name, kind = self.random.choice(list(variables.items()))
        operation = self.random.choice(("add", "add", "sub", "bit_xor", "second"))
        return statement(f"{name} = {operation}<{kind}>({name}, $);", self.value(context, uniform))

    def private_write(self, context: Context) -> Node:
        field = self.random.choice(FIELDS)
        text = self.random.choice(
            ("set(at(numbers, $), $);", f"set(at(records, $).{field}, $);", "copy_element(records, $, $);")
        )
        return statement(text, self.value(context), self.value(context))

    def global_atomic(self, context: Context) -> Node:
        call = self.random.choice(
            ("count($, $)", "count($, $)", "count_wide($)", "count_ticket($)", "count_by_exchange($)")
        )
        return statement(f"io.{call};", *(self.value(context) for _ in range(call.count("$"))))

    def shared_write(self, context: Context) -> Node:
        array = self.random.choice(list(self.shared))
        kind = self.shared[array]
        commuting = self.random.choice((*ATOMICS, "atomic_multiply"))
        inside = replace(context.apart(), written=array)

        def write_own(here: Context) -> Node:
            return statement(f"mix({array}(item.local()), $);", self.value(here))

        def write_record(here: Context) -> Node:
            targets = [f"mix(shelf(item.local()).{field}, $);" for field in FIELDS]
            targets += ["shelf(item.local()) = make_record($, v0);"] * 2
            if self.has_arrays:
                targets += ["std::swap(shelf(item.local()), at(records, $));"] * 4
            return statement(self.random.choice(targets), self.value(here))

        def update_any(here: Context) -> Node:
            text = f"{commuting}({array}(any_slot(item, $)), {kind}($));"
            return statement(text, self.value(here), self.value(here))

        def update_own(here: Context) -> Node:
            """Only neighbours contend, where narrow values share a word, so the old value is certain."""
            operation = self.random.choice((*ATOMICS, "kiln::atomic_exchange", "atomic_replace_odd"))
            name = self.random.choice(list(self.varyings))
            return statement(f"mix({name}, {operation}({array}(item.local()), {kind}($)));", self.value(here))

        def items_write() -> Node:
            writes = [write_record if array == "shelf" else write_own]
            if array == "bins":
                writes = [update_any, update_any, update_own]
            elif array == "board" and self.has_atomics:
                writes += [update_any, update_own]
            return self.block(replace(inside, write=self.random.choice(writes)))

        def one_writes() -> Node:
            text = (
                f"if (item.local_linear() == below($, item.group_size())) mix({array}(any_slot(item, $)), $);"
            )
            return statement(text, self.value(inside, uniform=True), self.value(inside), self.value(inside))

        def fold() -> Node:
            return statement(f"fold(item, {array}, $);", self.value(inside, uniform=True))

        numeric = array != "shelf"
        writes = self.pick((4, items_write), (1 * numeric, one_writes), (1 * numeric, fold))
        return statement("item.barrier();\n$\nitem.barrier();", writes)

    def collective(self, context: Context) -> Node:
        name = self.random.choice(list(self.varyings))
        operation = self.random.choice(("reduce", "inclusive_scan", "broadcast"))
        return statement(f"mix({name}, kiln::group_{operation}(item, u32($)));", self.value(context))

    def subgroup_operation(self, context: Context) -> Node:
        return statement(f"count_by_{self.random.choice(SUBGROUP_USES)}(item, io, $);", self.value(context))

    def choice(self, context: Context, make: Callable[[bool], Node]) -> tuple[Node, Context]:
        """What a branch or a loop depends on, and the context inside it."""
        if self.random.random() < (0.6 if context.together else 0.3):
            return self.group_value(context, make(True)), context
        return make(False), context.apart()

    def conditional(self, context: Context) -> Node:
        test, inside = self.choice(context, lambda uniform: self.test(context, uniform))
        if self.random.random() < 0.6:
            return branch("if ($) $", test, self.block(inside))
        return branch("if ($) $ else $", test, self.block(inside), self.block(inside))

    def switch(self, context: Context) -> Node:
        selector, inside = self.choice(context, lambda uniform: self.value(context, uniform))
        inside = replace(inside, jumps=tuple(jump for jump in inside.jumps if jump != "break"))
        labels = ("case 0", "case 1: case 3", "default")
        cases = "".join(f"{label}: ${self.random.choice((' break;', ' break;', ''))}\n" for label in labels)
        return branch(
            f"switch (below($, 5)) {{\n{cases}}}", selector, *(self.block(inside, 2) for _ in labels)
        )

    def loop_body(self, context: Context, counter: str, uniform: bool) -> Node:
        jumps = ("break", "continue", *(jump for jump in context.jumps if jump == "return"))
        if uniform:
            return self.block(
                replace(context, jumps=jumps, uniform_counters=(*context.uniform_counters, counter)), 4
            )
        return self.block(
            replace(context, jumps=jumps, varying_counters=(*context.varying_counters, counter))
        )

    def loop(self, context: Context) -> Node:
        def bound(uniform: bool) -> Node:
            is_constant = self.random.random() < 0.25
            return (
                expression(str(self.random.randrange(6))) if is_constant else self.value(context, uniform, 1)
            )

        count, inside = self.choice(context, bound)
        i = f"i{context.loop_depth}"
        kind = self.random.choice(INTEGERS)
        body = self.loop_body(inside, i, inside.together)
        text = self.random.choice(
            (
                f"for ({kind} n = {kind}(below($, 6)), {i} = 0; {i} < n; ++{i}) $",
                f"for ({kind} {i} = {kind}(below($, 20)); {i} > 0; {i} /= 2) $",
                f"{{ {kind} {i} = {kind}(below($, 4));\ndo $ while ({i}-- != 0); }}",
                f"{{ {kind} {i} = {kind}(below($, 5));\nwhile ({i}-- != 0) $ }}",
            )
        )
        return statement(text, count, body)

    def strided_loop(self, context: Context) -> Node:
        """The loop by which a group shares out a range."""
        i = f"i{context.loop_depth}"
        kind = self.random.choice(("i64", "i64", "i32", "u32"))
        axis = self.axis()
        first, step = self.random.choice(
            (
                (f"item.local({axis})", f"item.group_size({axis})"),
                ("item.local_linear()", "item.group_size()"),
            )
        )
        text = (
            f"for ({kind} n = {kind}(below($, 70)), {i} = {kind}({first}); {i} < n; {i} += {kind}({step})) $"
        )
        return statement(
            text, self.value(context, True, 1), self.loop_body(context.apart(), i, uniform=False)
        )

    def jump(self, context: Context) -> Node:
        jump = self.random.choice(context.jumps)
        test = self.group_value(context, self.test(context, uniform=context.together))
        # A return that most items took would leave little to compare.
        if jump == "return":
            return statement(
                "if ($ && below($, 3) == 0) return;", test, self.value(context, context.together)
            )
        return statement(f"if ($) {jump};", test)

    def declarations(self) -> list[str]:
        extents = ", ".join(map(str, self.tile))
        # A view brings a second variant, which doubles the work. harness.hpp needs loops to have one.
        read = "spaced_input" if self.form != "loop" and self.random.random() < 0.1 else "input"
        lines = [
            f"{kind} {name} = {kind}(io.{read}(item.group_linear() + {i}));"
            for i, (name, kind) in enumerate(self.uniforms.items())
        ]
        lines += [
            f"{kind} {name} = {kind}(io.input(item.global_linear() + {i}));"
            for i, (name, kind) in enumerate(self.varyings.items())
        ]
        if self.has_arrays:
            lines += [f"{self.random.choice(INTEGERS)} numbers[5] = {{}};", "Record records[3] = {};"]
        for name, kind in self.shared.items():
            storage = (
                f"kiln::Local<{kind}, {extents}> {name}(item)"
                if name != "board"
                else f"Board<{len(self.tile)}> board{{item, io.boards}}"
            )
            first = (
                "make_record(v0, v1)" if name == "shelf" else f"{kind}(io.input(item.global_linear() + 9))"
            )
            lines += [f"const {storage};", f"{name}(item.local()) = {first};"]
        return [*lines, "item.barrier();"] if self.shared else lines

    def kernel(self) -> Kernel:
        statements = []
        while self.budget > 4:
            statements.append(self.statement(Context()))
        results = [*self.uniforms, *self.varyings]
        for name in self.shared:
            fields = [f".{field}" for field in FIELDS] if name == "shelf" else [""]
            results += [f"{name}(item.local()){field}" for field in fields]
        if self.has_arrays:
            results += ["at(numbers, v0)", *(f"at(records, v1).{field}" for field in FIELDS)]
        # No barrier follows these, so any item may return.
        statements += [self.statement(Context(together=False)) for _ in range(self.random.randrange(3))]
        statements += [statement(f"io.emit(item, {result});") for result in results]
        text = "{\n" + "".join(f"  {line}\n" for line in self.declarations()) + "$}"
        body = statement(text, block(statements))
        return Kernel(f"seed {self.seed}", self.tile, self.form, body)


def generate(seed: int) -> Kernel:
    return Generator(seed).kernel()

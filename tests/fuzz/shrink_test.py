"""The shrinker must keep a fault and drop the rest. Here a piece of text stands for the fault."""

from generate import generate
from shrink import shrink

FAULT = "item.barrier()"


def failing(kernels):
    return {kernel.name for kernel in kernels if FAULT in kernel.render()}


faulty = [kernel for kernel in map(generate, range(12)) if failing([kernel])]
assert len(faulty) >= 3
for kernel in faulty[:3]:
    small = shrink(kernel, failing, batches=60)
    assert small.render().count(FAULT) == 1, small.render()
    assert small.body.size() * 10 < kernel.body.size(), small.render()

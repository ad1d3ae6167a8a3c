// Moves a thread from one stack to another. Unlike swapcontext it makes no system call, and unlike
// Boost.Context, of which conda-forge has no archive, it can be a part of a static libkiln.
#pragma once

#include <cstddef>

namespace kiln::runtime {

/// Returns a place that, once switched to, calls `start(argument)` on the stack that ends at `top`.
/// `start` must never return.
void* prepare_stack(std::byte* top, void (*start)(void*), void* argument);

/// Carries on at the place `to`, and returns when something switches to the place that it leaves in `from`.
extern "C" [[gnu::visibility("hidden")]] void kiln_switch_stack(void** from, void* to);

}  // namespace kiln::runtime

// How a tape learns whether the program uses the total that a `parallel_scan` returns.
#pragma once

#include <cstdint>

namespace kiln::detail {

#pragma GCC visibility push(default)

/// Notes that the total of this thread's latest scan is differentiated, and so must not be used.
void withhold_total();
/// A number that stands for that total and for no other, or 0 if the total is a constant.
std::uint64_t take_withheld_total() noexcept;
/// Fails the gradient, and returns true. It is declared to have no effects, so that the optimizer drops the
/// call together with a total that the program discards. Where it stays, the gradient is refused.
[[gnu::const]] bool use_withheld_total(std::uint64_t number) noexcept;

#pragma GCC visibility pop

}  // namespace kiln::detail

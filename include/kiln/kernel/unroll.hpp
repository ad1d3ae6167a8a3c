// Loops that are unrolled on every device.
#pragma once

#include <type_traits>
#include <utility>

#include "kiln/detail/abi/records.hpp"

namespace kiln {
namespace detail {

template <class F, Index... k>
constexpr void call_with_each([[maybe_unused]] F& f, std::integer_sequence<Index, k...>) {
  (static_cast<void>(f(std::integral_constant<Index, k>{})), ...);
}

}  // namespace detail

/// Calls `f(0)` to `f(count - 1)`. Each index is a `std::integral_constant`, which converts to `Index`.
template <Index count, class F>
constexpr void unroll(F&& f) {
  detail::call_with_each(f, std::make_integer_sequence<Index, count>{});
}

/// Calls `f(i)` for each `i` from `begin` up to but excluding `end`, in a loop unrolled `factor` times.
template <Index factor, class F>
constexpr void unroll(Index begin, Index end, F&& f) {
  static_assert(factor > 0, "kiln: an unroll factor is positive");
  Index i = begin;
  for (; end - i >= factor; i += factor) kiln::unroll<factor>([&](Index k) { f(i + k); });
  for (; i < end; ++i) f(i);
}

}  // namespace kiln

// What the two bodies of `parallel_scan` share: the user's functions, and how they are called.
#pragma once

#include "kiln/loops/body.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

/// Iterations are numbered from 0, whatever the bounds and the step of the range.
template <class Total, bool stepped, class Op, class Value, class Use, class Pack>
struct ScanLoop {
  using T = Total;

  RangeAxis axis;
  T init;
  Op op;
  Value value;
  Use use;
  Pack arguments;
  /// Where the total of the whole range goes.
  T* result = nullptr;

  /// Calls `f(value_of, use_at)`, which take the number of an iteration.
  template <bool noted, class F>
  void with_functions(LocalId id, const F& f) const {
    const Index step = stepped ? usually_one(axis.step) : 1;
    arguments.deliver(id, [&](const auto&... arrived) {
      const auto call = [&](const auto& function, Index k, const auto&... before) -> decltype(auto) {
        return detail::iterate<noted>(Position<1>(axis.begin + k * step), function, before...,
                                      detail::own_copy(arrived)...);
      };
      f([&](Index k) -> T { return static_cast<T>(call(detail::own_copy(value), k)); },
        [&](Index k, const T& before) { call(detail::own_copy(use), k, before); });
    });
  }
};

}  // namespace kiln::detail::inline KILN_DETAIL_MODE

// A loop whose values are combined into one, for the host.
#pragma once

#include <type_traits>

#include "kiln/loops/reduction.hpp"

namespace kiln {
namespace detail::inline KILN_DETAIL_MODE {

template <class R, class Init, class Op, class F, class... A>
auto reduce_from(const Queue* queue, const R& range, const Init& init, const Op& op, const F& body,
                 const A&... arguments) {
  if constexpr (check_loop_body<RangeOf<R>::rank, F, A...>()) {
    using T = Accumulator<Init, LoopResult<RangeOf<R>::rank, F, A...>>;
    const Partial<T> start(static_cast<T>(init));
    return detail::reduce_to_host({"parallel_reduce", queue}, range, start, op, body, arguments...).value();
  }
}

/// `second` is a body whose values are summed, or else a start value.
template <class R, class Second, class... Rest>
auto reduce_loop(const Queue* queue, const R& range, const Second& second, const Rest&... rest) {
  constexpr int rank = RangeOf<R>::rank;
  if constexpr (sizeof...(Rest) >= 2 && !LoopBody<Second, rank, Rest...>) {
    return detail::reduce_from(queue, range, second, rest...);
  } else if constexpr (check_loop_body<rank, Second, Rest...>()) {
    using Value = std::remove_cvref_t<LoopResult<rank, Second, Rest...>>;
    static_assert(!std::is_void_v<Value>, "kiln: the body of a reduction returns a value");
    if constexpr (!std::is_void_v<Value>) {
      const Partial<Widened<Value>> nothing;  // which reads as zero
      return detail::reduce_to_host({"parallel_reduce", queue}, range, nothing, plus, second, rest...)
          .value();
    }
  }
}

}  // namespace detail::inline KILN_DETAIL_MODE

inline namespace KILN_DETAIL_MODE {

/// Waits for the combination of `body(i, j, ..., arguments...)` over a range, as for `parallel_for`:
///
///     parallel_reduce(range, body, arguments...)            the sum, in 64 bits for integers; 0 if empty
///     parallel_reduce(range, init, op, body, arguments...)  in the common type of `init` and the values
///
/// `op` is associative and commutative. It sees only `init`, once, and real values.
template <detail::RangeLike R, class... Rest>
[[nodiscard]] auto parallel_reduce(const R& range, const Rest&... rest) {
  return detail::reduce_loop(nullptr, range, rest...);
}

template <detail::RangeLike R, class... Rest>
[[nodiscard]] auto parallel_reduce(const Queue& queue, const R& range, const Rest&... rest) {
  return detail::reduce_loop(&queue, range, rest...);
}

template <int Rank, class... Rest>
[[nodiscard]] auto parallel_reduce(const detail::Extent (&shape)[Rank], const Rest&... rest) {
  return detail::reduce_loop(nullptr, detail::as_shape(shape), rest...);
}

template <int Rank, class... Rest>
[[nodiscard]] auto parallel_reduce(const Queue& queue, const detail::Extent (&shape)[Rank],
                                   const Rest&... rest) {
  return detail::reduce_loop(&queue, detail::as_shape(shape), rest...);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln

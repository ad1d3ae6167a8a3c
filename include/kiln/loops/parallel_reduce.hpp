// A loop whose values are combined into one, for the host.
#pragma once

#include <type_traits>

#include "kiln/loops/reduction.hpp"

namespace kiln {
namespace detail::inline KILN_DETAIL_MODE {

template <class Value>
constexpr bool check_reduced_value() {
  static_assert(!std::is_void_v<Value>,
                "kiln: the body of a reduction returns a value, and this one has no valid return");
  return !std::is_void_v<Value>;
}

/// Both forms of `parallel_reduce`, for the arguments after the range. `run(start, op, body, arguments...)`
/// does the work, and `Passed<A>` is what it passes on for an argument. After an error this still returns a
/// value, or each use of the result would be another.
template <int Rank, template <class> class Passed, class Run, class Init, class Op, class F, class... A>
auto reduce_from(const Run& run, const Init& init, const Op& op, const F& body, const A&... arguments) {
  if constexpr (!check_loop_body<Rank, F, Passed<A>...>()) {
    return init;
  } else if constexpr (!check_reduced_value<LoopResult<Rank, F, Passed<A>...>>()) {
    return init;
  } else {
    using T = Accumulator<Init, LoopResult<Rank, F, Passed<A>...>>;
    if constexpr (has_error<Op, const T&, const T&>()) {
      return init;
    } else {
      return run(Partial<T>(static_cast<T>(init)), op, body, arguments...);
    }
  }
}

/// `second` is a body whose values are summed, or else a start value.
template <int Rank, template <class> class Passed, class Run, class Second, class... Rest>
auto reduce_either_form(const Run& run, const Second& second, const Rest&... rest) {
  if constexpr (sizeof...(Rest) >= 2 && !LoopBody<Second, Rank, Passed<Rest>...>) {
    return detail::reduce_from<Rank, Passed>(run, second, rest...);
  } else if constexpr (!check_loop_body<Rank, Second, Passed<Rest>...>()) {
    return 0;
  } else if constexpr (!check_reduced_value<LoopResult<Rank, Second, Passed<Rest>...>>()) {
    return 0;
  } else {
    // An absent value reads as zero.
    using T = Widened<std::remove_cvref_t<LoopResult<Rank, Second, Passed<Rest>...>>>;
    return run(Partial<T>(), plus, second, rest...);
  }
}

template <class R, class... Rest>
auto reduce_loop(const Queue* queue, const R& range, const Rest&... rest) {
  const auto run = [&](const auto&... all) {
    return detail::reduce_to_host({"parallel_reduce", queue}, range, all...).value();
  };
  return detail::reduce_either_form<RangeOf<R>::rank, std::type_identity_t>(run, rest...);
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

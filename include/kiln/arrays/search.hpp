// Finding and selecting elements. A position is an element's row-major index. A condition is an array or an
// expression whose elements convert to `bool`. Those that return a position or an array of unknown size wait.
#pragma once

#include <cstdint>
#include <optional>

#include "kiln/detail/algorithms/select.hpp"
#include "kiln/detail/algorithms/sort/order.hpp"
#include "kiln/detail/expression/arithmetic.hpp"
#include "kiln/detail/expression/flat.hpp"
#include "kiln/loops/parallel_for.hpp"
#include "kiln/loops/parallel_reduce.hpp"

namespace kiln {

/// Which end of a run of equal elements `searchsorted` finds.
enum class Side : std::uint8_t { left, right };

namespace detail::inline KILN_DETAIL_MODE {

/// How far from one end the first match is, or `count` if it is not among so many elements. On the CPU, a
/// plain loop finds a near match sooner than a reduction starts.
template <class Reader>
Index probe_end(const Submission& submission, const Reader& reader, Index size, Index count, bool backward) {
  // This throws during a capture, which must not keep the address of a local variable.
  submission.queue().synchronize();
  Index distance = count;
  detail::run_tasks(submission, 1, [reader, size, count, backward, result = &distance](Index /*task*/) {
    Index k = 0;
    while (k < count && !static_cast<bool>(reader[backward ? size - 1 - k : k])) ++k;
    *result = k;
  });
  submission.queue().synchronize();
  return distance;
}

/// Searches ever longer pieces from one end, so the work is in proportion to the distance of the first match.
template <ArrayLike E>
std::optional<Index> find_from_end(Submission&& submission, const E& condition, bool backward) {
  const Flat flat(submission, condition);
  const Queue& queue = submission.queue();
  const Index size = condition.size();
  constexpr Index longest = Index{1} << 30;
  Index done = 0;
  if (wants_cpu_body(queue)) {
    done = lesser(size, 128);
    const Index nearest = detail::probe_end(submission, flat.reader(), size, done, backward);
    if (nearest < done) return backward ? size - 1 - nearest : nearest;
  }
  for (Index length = 1 << 12; done < size; done += length, length = lesser(16 * length, longest)) {
    // 32 bits and a forward walk in both directions, so that it vectorizes.
    const auto count = static_cast<std::int32_t>(lesser(length, size - done));
    const Index first = backward ? size - done - count : done;
    const auto distance = [reader = flat.reader(), first, count, backward](Index i) {
      const auto offset = static_cast<std::int32_t>(i);
      return static_cast<bool>(reader[first + i]) ? (backward ? count - 1 - offset : offset) : count;
    };
    const std::int32_t nearest = detail::reduce_to_host({submission.operation(), &queue}, Shape<1>(count),
                                                        Partial<std::int32_t>(count), minimum, distance)
                                     .value();
    if (nearest < count) return backward ? size - 1 - done - nearest : done + nearest;
  }
  return std::nullopt;
}

/// The values whose condition holds, in order. Both are anything that `[i]` reads.
template <class T, class Condition, class Values>
Array<T> select(const Submission& submission, Index size, const Condition& condition, const Values& values) {
  Array<T> room;
  const auto allocate = [&](Index count) {
    room = Array<T>(count, submission.queue().device());
    return room.data();
  };
  if (size == 0) return Array<T>(0, submission.queue().device());
  const Index count = detail::select_into<T>(submission, size, condition, values, allocate);
  return count == room.size() ? room : room.slice(Slice{0, count});
}

template <ArrayLike E>
Array<Index> find_positions(Submission&& submission, const E& condition) {
  const Flat flat(submission, condition);
  return detail::select<Index>(submission, condition.size(), flat.reader(), Positions{});
}

template <ArrayLike E, class Keep>
Array<typename E::value_type> filter_elements(Submission&& submission, const E& source, const Keep& keep) {
  if constexpr (ArrayLike<Keep>) {
    static_assert(Keep::rank == E::rank, "kiln: a filter's condition has the shape of its source");
    detail::use(submission, keep);
    check_shape(submission.operation(), keep.shape(), source.shape());
    const Flat values(submission, source);
    const Flat condition(submission, keep);
    return detail::select<typename E::value_type>(submission, source.size(), condition.reader(),
                                                  values.reader());
  } else {
    return detail::filter_elements(std::move(submission), source, kiln::map(keep, source));
  }
}

/// `less(a, b)` for values whose types may differ.
template <class Order, class A, class B>
bool precedes(const Order& less, const A& a, const B& b) {
  if constexpr (std::same_as<Order, SortOrder> && RealNumber<A> && RealNumber<B>) {
    return !is_nan(a) && !(less.is_descending ? Less<true>{}(a, b) : Less<true>{}(b, a));
  } else {
    using T = typename Common<A, B>::type;
    return less(static_cast<T>(a), static_cast<T>(b));
  }
}

template <ArrayLike S, ArrayLike E, class Less>
Array<Index, E::rank> search_sorted(Submission&& submission, const S& sorted, const E& values, Side side,
                                    const Less& less) {
  static_assert(S::rank == 1, "kiln: searchsorted looks in a vector");
  detail::use(submission, values);
  const Flat haystack(submission, sorted);
  const Flat needles(submission, values);
  const Array<Index, E::rank> places(values.shape(), submission.queue().device());
  const auto search = [in = haystack.reader(), wanted = needles.reader(), out = places.data(),
                       size = sorted.size(), side, less](Index i) {
    const auto value = wanted[i];
    out[i] = partition_point(Index{0}, size, [&](Index k) {
      const auto element = in[k];
      return side == Side::left ? detail::precedes(less, element, value)
                                : !detail::precedes(less, value, element);
    });
  };
  detail::run_loop(std::move(submission), values.size(), search);
  return places;
}

}  // namespace detail::inline KILN_DETAIL_MODE

inline namespace KILN_DETAIL_MODE {

/// The first position where the condition holds, if any. It stops early.
template <ArrayLike E>
[[nodiscard]] std::optional<Index> find_first(const E& condition) {
  return detail::find_from_end({"find_first", nullptr}, condition, false);
}
template <ArrayLike E>
[[nodiscard]] std::optional<Index> find_first(const Queue& queue, const E& condition) {
  return detail::find_from_end({"find_first", &queue}, condition, false);
}

/// The last one.
template <ArrayLike E>
[[nodiscard]] std::optional<Index> find_last(const E& condition) {
  return detail::find_from_end({"find_last", nullptr}, condition, true);
}
template <ArrayLike E>
[[nodiscard]] std::optional<Index> find_last(const Queue& queue, const E& condition) {
  return detail::find_from_end({"find_last", &queue}, condition, true);
}

/// Every position where the condition holds, in ascending order.
template <ArrayLike E>
[[nodiscard]] Array<Index> find_all(const E& condition) {
  return detail::find_positions({"find_all", nullptr}, condition);
}
template <ArrayLike E>
[[nodiscard]] Array<Index> find_all(const Queue& queue, const E& condition) {
  return detail::find_positions({"find_all", &queue}, condition);
}

/// The elements to keep, in order. `keep` is a condition of the same shape, or a function of one element.
template <ArrayLike E, class Keep>
[[nodiscard]] Array<typename E::value_type> filter(const E& source, const Keep& keep) {
  return detail::filter_elements({"filter", nullptr}, source, keep);
}
template <ArrayLike E, class Keep>
[[nodiscard]] Array<typename E::value_type> filter(const Queue& queue, const E& source, const Keep& keep) {
  return detail::filter_elements({"filter", &queue}, source, keep);
}

/// Where each of `values` would go in a vector that is sorted by `less`.
template <ArrayLike S, ArrayLike E, class Less = SortOrder>
[[nodiscard]] Array<Index, E::rank> searchsorted(const S& sorted, const E& values, Side side = Side::left,
                                                 const Less& less = {}) {
  return detail::search_sorted({"searchsorted", nullptr}, sorted, values, side, less);
}
template <ArrayLike S, ArrayLike E, class Less = SortOrder>
[[nodiscard]] Array<Index, E::rank> searchsorted(const Queue& queue, const S& sorted, const E& values,
                                                 Side side = Side::left, const Less& less = {}) {
  return detail::search_sorted({"searchsorted", &queue}, sorted, values, side, less);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln

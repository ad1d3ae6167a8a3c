// Searches: for the first match from one end, and in elements that are sorted.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>

#include "kiln/detail/algorithms/launching.hpp"
#include "kiln/detail/expression/arithmetic.hpp"
#include "kiln/detail/expression/flat.hpp"
#include "kiln/group/order.hpp"
#include "kiln/group/partition_point.hpp"
#include "kiln/loops/parallel_for.hpp"
#include "kiln/loops/parallel_reduce.hpp"

namespace kiln::detail {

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

/// Whether each element of a sorted vector is the first of its equals.
template <class T, class Less>
struct FirstOfRun {
  const T* sorted;
  Less less;

  bool operator[](Index i) const { return i == 0 || less(sorted[i - 1], sorted[i]); }
};

inline namespace KILN_DETAIL_MODE {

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

/// Writes where each of `values` would go: before its equals, or after them.
template <ArrayLike S, ArrayLike E, class Order>
void search_sorted(Submission& submission, const S& sorted, const E& values, bool after, const Order& less,
                   Index* places) {
  const Flat haystack(submission, sorted);
  const Flat needles(submission, values);
  const auto search = [in = haystack.reader(), wanted = needles.reader(), size = sorted.size(), places, after,
                       less](Index i) {
    const auto value = wanted[i];
    places[i] = partition_point(Index{0}, size, [&](Index k) {
      return after ? !detail::precedes(less, value, in[k]) : detail::precedes(less, in[k], value);
    });
  };
  detail::run_loop(std::move(submission), values.size(), search);
}

template <ArrayLike E, class Less>
bool is_in_order(Submission&& submission, const E& source, const Less& less) {
  const Flat flat(submission, source);
  const auto descends = [reader = flat.reader(), less](Index i) -> int {
    return less(reader[i + 1], reader[i]) ? 1 : 0;
  };
  return source.size() < 2 || detail::reduce_to_host(std::move(submission), Shape<1>(source.size() - 1),
                                                     Partial<int>(0), bit_or, descends)
                                      .value() == 0;
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail

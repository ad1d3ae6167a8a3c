// Searches: for the first match from one end, and in elements that are sorted.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>

#include "kiln/detail/algorithms/launching.hpp"
#include "kiln/detail/expression/arithmetic.hpp"
#include "kiln/detail/expression/flat.hpp"
#include "kiln/group/order.hpp"
#include "kiln/group/partition_point.hpp"
#include "kiln/loops/parallel_for.hpp"
#include "kiln/loops/parallel_reduce.hpp"
#include "kiln/runtime/differentiation.hpp"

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

/// Cuts the span of a sorted vector of numbers into even buckets. A guide table then says where each bucket
/// starts, which leaves a search few steps (Chen and Asau, 1974). All that this needs is that a later value
/// never has an earlier bucket, so rounding, NaNs and infinite ends only make it less useful.
template <class T>
struct Buckets {
  using Distance = std::conditional_t<std::same_as<T, double>, double, float>;

  Distance scale;
  T first;

  /// How far a value comes after the first; 0 if it does not.
  Distance distance(const T& value, SortOrder order) const {
    if (!order(first, value)) return 0;
    const auto apart = [](const T& low, const T& high) {
      if constexpr (Floating<T>) {
        return static_cast<Distance>(high) - static_cast<Distance>(low);
      } else {
        return static_cast<Distance>(wrapping(high) - wrapping(low));
      }
    };
    return order.is_descending ? apart(value, first) : apart(first, value);
  }

  /// From 0 to `last`, which a float holds exactly.
  std::uint32_t of(const T& value, SortOrder order, std::uint32_t last) const {
    const Distance place = distance(value, order) * scale;
    return place < static_cast<Distance>(last) ? static_cast<std::uint32_t>(place) : last;
  }
};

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
  const Pause pause;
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
  // A GPU reads a million elements in the time that it takes to start.
  for (Index length = wants_cpu_body(queue) ? 1 << 12 : 1 << 20; done < size;
       done += length, length = lesser(16 * length, longest)) {
    // 32 bits and a forward walk in both directions, so that it vectorizes.
    const auto count = static_cast<std::int32_t>(lesser(length, size - done));
    const Index first = backward ? size - done - count : done;
    // An iteration looks at several narrow elements, `gap` apart, or it would cost more than their loads. If
    // the count is no multiple of that, some are looked at twice.
    constexpr int each = sizeof(typename FlatReader<E>::Fetched) <= 2 ? 8 : 1;
    const std::int32_t gap = count / each;
    const auto distance = [reader = flat.reader(), first, count, gap, backward](Index i) {
      std::int32_t least = count;
      unroll<each>([&](int k) {
        const std::int32_t offset = static_cast<std::int32_t>(i) + k * gap;
        const bool holds = static_cast<bool>(reader[first + i + Index{k} * gap]);
        least = lesser32(least, holds ? (backward ? count - 1 - offset : offset) : count);
      });
      return least;
    };
    const std::int32_t nearest =
        detail::reduce_to_host({submission.operation(), &queue}, Shape<1>(gap + count % each),
                               Partial<std::int32_t>(count), minimum, distance)
            .value();
    if (nearest < count) return backward ? size - 1 - done - nearest : done + nearest;
  }
  return std::nullopt;
}

/// Gives the part of a sorted vector in which a value's place lies. Without a table, that is all of it.
template <class T>
struct Guide {
  Buckets<T>* buckets = nullptr;
  std::uint32_t* starts = nullptr;
  std::uint32_t last = 0;
  SortOrder order{};

  /// Makes the table if the searches are enough to pay for it, and returns its memory.
  template <class Reader>
  Buffer make(Submission& submission, const Reader& sorted, Index size, Index searches) {
    constexpr Index fewest_searches = 1 << 16, most_buckets = 1 << 22;
    if (searches < fewest_searches || size < 32 || size > UINT32_MAX) return {};
    last = static_cast<std::uint32_t>(lesser(lesser(2 * size, searches / 16), most_buckets));
    Buffer memory =
        Buffer::allocate(submission.queue().device(), sizeof *buckets + (last + 2) * sizeof *starts);
    buckets = static_cast<Buckets<T>*>(memory.data());
    starts = reinterpret_cast<std::uint32_t*>(buckets + 1);
    const auto find_start = [*this, sorted, size](Index bucket) {
      Buckets<T> even{0, sorted[0]};
      even.scale = static_cast<decltype(even.scale)>(last) / even.distance(sorted[size - 1], order);
      if (bucket == 0) *buckets = even;
      const auto is_earlier = [&](Index k) { return even.of(sorted[k], order, last) < bucket; };
      starts[bucket] = static_cast<std::uint32_t>(partition_point(Index{0}, size, is_earlier));
    };
    detail::run_loop(std::move(submission), Index{last} + 2, find_start);
    return memory;
  }

  std::pair<Index, Index> bounds(const auto& value, Index size) const {
    if (starts == nullptr) return {0, size};
    const std::uint32_t bucket = buckets->of(static_cast<T>(value), order, last);
    return {starts[bucket], starts[bucket + 1]};
  }
};

/// For an order, or types, that have no buckets.
struct NoGuide {
  static std::pair<Index, Index> bounds(const auto& /*value*/, Index size) { return {0, size}; }
};

/// Writes where each of `values` would go: before its equals, or after them.
template <ArrayLike S, ArrayLike E, class Order>
void search_sorted(Submission& submission, const S& sorted, const E& values, bool after, const Order& less,
                   Index* places) {
  using T = ValueOf<S>;
  // A value must keep its place among the elements, or become equal to one, when it is converted to their
  // type.
  constexpr bool is_guided =
      std::same_as<Order, SortOrder> && RadixKey<T> && !std::same_as<T, bool> &&
      (std::same_as<ValueOf<E>, T> || (std::floating_point<T> && RealNumber<ValueOf<E>>));
  const Flat haystack(submission, sorted);
  const Flat needles(submission, values);
  std::conditional_t<is_guided, Guide<T>, NoGuide> guide;
  Buffer table;
  if constexpr (is_guided) {
    guide.order = less;
    table = guide.make(submission, haystack.reader(), sorted.size(), values.size());
  }
  const auto search = [in = haystack.reader(), wanted = needles.reader(), size = sorted.size(), places, after,
                       less, guide](Index i) {
    const auto value = wanted[i];
    const auto [low, high] = guide.bounds(value, size);
    places[i] = partition_point(low, high, [&](Index k) {
      return after ? !detail::precedes(less, value, in[k]) : detail::precedes(less, in[k], value);
    });
  };
  detail::run_loop(std::move(submission), values.size(), search);
}

template <ArrayLike E, class Less>
bool is_in_order(Submission&& submission, const E& source, const Less& less) {
  const Pause pause;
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

// Distinct elements, membership and grouping. As in NumPy's functions of these names, a NaN equals nothing,
// not even another. Each function takes an optional leading `Queue`, and all but `isin` wait.
#pragma once

#include <initializer_list>

#include "kiln/arrays/detail/sets.hpp"
#include "kiln/arrays/gather.hpp"
#include "kiln/arrays/histogram.hpp"
#include "kiln/arrays/reduce.hpp"
#include "kiln/arrays/transfer.hpp"
#include "kiln/detail/algorithms/hash_set.hpp"

namespace kiln {

/// The result of `unique_counts`.
template <class T>
struct UniqueCounts {
  Array<T> values;
  Array<Index> counts;
};

/// The result of `unique_inverse`.
template <class T, int Rank>
struct UniqueInverse {
  Array<T> values;
  Array<Index, Rank> inverse_indices;
};

/// The result of `unique_all`.
template <class T, int Rank>
struct UniqueAll {
  Array<T> values;
  Array<Index> indices;
  Array<Index, Rank> inverse_indices;
  Array<Index> counts;
};

inline namespace KILN_DETAIL_MODE {

/// The distinct elements in ascending order, and how often each occurs.
template <ArrayLike E>
[[nodiscard]] auto unique_counts(const Queue& queue, const E& a) {
  using T = typename E::value_type;
  const char* const operation = "unique_counts";
  const auto elements = detail::dense(operation, queue, a).reshape(a.size());
  if constexpr (detail::Integer<T>) {
    if (const auto census = detail::take_census(operation, queue, elements, ascending)) {
      return UniqueCounts<T>{
          detail::select_counted<T>({operation, &queue}, *census, census->steps),
          detail::select_counted<Index>({operation, &queue}, *census, detail::address_of(census->counts))};
    }
  }
  const detail::SortedRuns<T, false> runs(operation, queue, elements);
  return UniqueCounts<T>{runs.values(), runs.counts()};
}
[[nodiscard]] auto unique_counts(const ArrayLike auto& a) {
  return kiln::unique_counts(detail::queue_for("unique_counts", a), a);
}

/// The distinct elements, and for each element of `a` its index among them.
template <ArrayLike E>
[[nodiscard]] auto unique_inverse(const Queue& queue, const E& a) {
  using T = typename E::value_type;
  const char* const operation = "unique_inverse";
  const auto elements = detail::dense(operation, queue, a);
  if constexpr (detail::Integer<T>) {
    if (const auto census = detail::take_census(operation, queue, elements.reshape(a.size()), ascending)) {
      return UniqueInverse<T, E::rank>{detail::select_counted<T>({operation, &queue}, *census, census->steps),
                                       detail::inverse_by_census(operation, queue, *census, elements)};
    }
  }
  const detail::SortedRuns<T, true> runs(operation, queue, elements);
  const auto values = runs.values();
  return UniqueInverse<T, E::rank>{values, runs.inverse(elements, values)};
}
[[nodiscard]] auto unique_inverse(const ArrayLike auto& a) {
  return kiln::unique_inverse(detail::queue_for("unique_inverse", a), a);
}

/// All of those, and the position at which each distinct element first occurs.
template <ArrayLike E>
[[nodiscard]] auto unique_all(const Queue& queue, const E& a) {
  const auto elements = detail::dense("unique_all", queue, a);
  const detail::SortedRuns<typename E::value_type, true> runs("unique_all", queue, elements);
  const auto values = runs.values();
  return UniqueAll<typename E::value_type, E::rank>{values, runs.indices(), runs.inverse(elements, values),
                                                    runs.counts()};
}
[[nodiscard]] auto unique_all(const ArrayLike auto& a) {
  return kiln::unique_all(detail::queue_for("unique_all", a), a);
}

/// Where an element of `a` equals some element of `members`, an array or a braced list.
template <ArrayLike E, ArrayLike M>
[[nodiscard]] auto isin(const Queue& queue, const E& a, const M& members) {
  using T = typename M::value_type;
  detail::Require<detail::BothNumbers<E, M> &&
                      (!detail::any_complex<E, M> || std::same_as<T, typename E::value_type>),
                  "kiln: isin takes real numbers, or complex ones of one type">
      numbers;
  using Set = detail::HashSet<T>;
  detail::check_between("isin", "the number of members", members.size(), 0, Set::max_members);
  [[maybe_unused]] const detail::PauseFor<bool, E, M> pause;
  const auto held = detail::dense("isin", queue, members);
  const auto slots = kiln::zeros<std::uint32_t>(queue, Set::slots_for(held.size()));
  const Set set{detail::address_of(held), detail::address_of(slots),
                static_cast<std::uint32_t>(slots.size() - 1)};
  detail::loop_over({"isin", &queue}, held.size(), [set](Index position) { set.insert(position); });
  return detail::copy_of("isin", queue, detail::express("isin", set, a));
}
[[nodiscard]] auto isin(const ArrayLike auto& a, const ArrayLike auto& members) {
  return kiln::isin(detail::queue_for("isin", a, members), a, members);
}
template <class T>
[[nodiscard]] auto isin(const Queue& queue, const ArrayLike auto& a, std::initializer_list<T> members) {
  return kiln::isin(queue, a, kiln::to_device(queue, members));
}
template <class T>
[[nodiscard]] auto isin(const ArrayLike auto& a, std::initializer_list<T> members) {
  return kiln::isin(detail::queue_for("isin", a), a, members);
}

/// How often each of 0, 1 and so on occurs among integers that are not negative, in at least `min_length`
/// bins.
[[nodiscard]] auto bincount(const Queue& queue, const ArrayLike auto& integers, Index min_length = 0) {
  const Index bins = detail::bins_for(queue, integers, min_length);
  return bins == 0 ? Array<Index>(0, queue.device()) : kiln::histogram(queue, integers, bins);
}
/// The sum of the weights of each instead, widened as by `sum` and added in no fixed order.
template <ArrayLike W>
[[nodiscard]] auto bincount(const Queue& queue, const ArrayLike auto& integers, const W& weights,
                            Index min_length = 0) {
  detail::check_paired("bincount", "the integers and the weights", integers.shape(), weights.shape());
  auto sums = kiln::zeros<detail::SumOf<W>>(queue, detail::bins_for(queue, integers, min_length));
  kiln::scatter_add(queue, sums, integers, weights);
  return sums;
}
[[nodiscard]] auto bincount(const ArrayLike auto& integers, const auto&... weights_and_length) {
  return kiln::bincount(detail::queue_for("bincount", integers), integers, weights_and_length...);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln

// Gives a sort dense rows to read and to write, whatever the axis and the layouts.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <utility>

#include "kiln/arrays/detail/reduce.hpp"
#include "kiln/arrays/detail/search.hpp"
#include "kiln/detail/algorithms/histogram.hpp"
#include "kiln/detail/algorithms/reduce/tuples.hpp"
#include "kiln/detail/algorithms/sort.hpp"

namespace kiln::detail {

inline constexpr unsigned sort_options = option::axis | option::into | option::other;

/// The order of axes that swaps the sorted one with the last, and swaps it back.
template <int Rank, class... O>
auto sorted_axis_last(const char* operation, const O&... options) {
  Require<(Rank > 0), "kiln: a sort needs an axis"> has_axes;
  Shape<Rank> axes;
  for (int k = 0; k < Rank; ++k) axes[k] = k;
  std::swap(axes[detail::axis_among(operation, Rank, -1, options...)], axes[Rank - 1]);
  return axes;
}

/// The array for one of a sort's results.
template <class T, int skipped = 0, int Rank, class... O>
auto sorted_among(const Submission& submission, const Shape<Rank>& shape, const O&... options) {
  auto result = detail::result_among<T, skipped>(submission, shape, options...);
  Require<std::same_as<decltype(result), Array<T, Rank>>,
          "kiln: a sort goes into an array of its own elements' type, and argsort into one of Index">
      same_type;
  return result;
}

template <int Rank>
Rows rows_in(const Shape<Rank>& shape) {
  return {shape.count() / shape[Rank - 1], shape[Rank - 1]};
}

/// Numbers integers by how far they come after one, and gives the integer of each such number.
template <Integer T>
struct StepsFrom {
  T first;
  bool is_descending;

  std::uint64_t operator()(T value) const {
    return is_descending ? wrapping(first) - wrapping(value) : wrapping(value) - wrapping(first);
  }
  T operator[](Index steps) const {
    return static_cast<T>(static_cast<std::uint64_t>(first) +
                          static_cast<std::uint64_t>(is_descending ? -steps : steps));
  }
};

inline namespace KILN_DETAIL_MODE {

/// `source` as dense rows along the sorted axis: itself, if it is that already.
template <class E>
Array<ValueOf<E>, E::rank> rows_of(const Submission& submission, const E& source,
                                   const Shape<E::rank>& axes) {
  const auto rows = detail::materialize(submission.operation(), submission.queue(), source).permuted(axes);
  return rows.is_contiguous() ? rows : detail::copy_of(submission.operation(), submission.queue(), rows);
}

template <class E, class... O>
auto sort_keys(const char* operation, const E& source, const O&... options) {
  using K = ValueOf<E>;
  auto submission = detail::submit<sort_options>(operation, options...);
  const auto less = detail::order_among<K>(options...);
  detail::use(submission, source);
  const auto axes = detail::sorted_axis_last<E::rank>(operation, options...);
  auto result = detail::sorted_among<K>(submission, source.shape(), options...);
  if (by_rule<Operation::sort>(submission, source, static_cast<int>(axes[E::rank - 1]), less, result))
    return result;
  const auto rows = result.permuted(axes);
  auto keys = detail::rows_of(submission, source, axes);
  // Keys may often be sorted where they are, but not into memory that only overlaps them.
  const bool in_place = sorts_in_place<K>(submission.queue()) &&
                        detail::address_of(keys) == detail::address_of(rows) && rows.is_contiguous();
  if (!in_place && detail::overlaps(result, keys))
    keys = detail::copy_of(operation, submission.queue(), keys);
  const DenseOutput<K> output(submission, rows, rows.shape());
  if (keys.empty()) return result;
  detail::sort_rows(submission, rows_in(keys.shape()),
                    SortPass<K, NoPayload>{detail::address_of(keys), output.data()}, less);
  output.commit();
  return result;
}

template <class E, class... O>
auto sort_positions(const char* operation, const E& source, const O&... options) {
  using K = ValueOf<E>;
  auto submission = detail::submit<sort_options>(operation, options...);
  const auto less = detail::order_among<K>(options...);
  detail::use(submission, source);
  const auto axes = detail::sorted_axis_last<E::rank>(operation, options...);
  auto result = detail::sorted_among<Index>(submission, source.shape(), options...);
  [[maybe_unused]] const PauseFor<Index, E> pause;
  const auto rows = result.permuted(axes);
  const auto keys = detail::rows_of(submission, source, axes);
  const DenseOutput<Index> output(submission, rows, rows.shape(), keys);
  if (keys.empty()) return result;
  const Array<K> sorted(keys.size(), keys.device());
  detail::sort_rows(
      submission, rows_in(keys.shape()),
      SortPass<K, Index>{detail::address_of(keys), detail::address_of(sorted), nullptr, output.data()}, less);
  output.commit();
  return result;
}

template <class E, class F, class... O>
auto sort_pairs(const char* operation, const E& key_source, const F& value_source, const O&... options) {
  using K = ValueOf<E>;
  using V = ValueOf<F>;
  Require<E::rank == F::rank, "kiln: sort_by_key takes keys and values of one shape"> same_rank;
  Require<option::count<option::into, O...> == 0 || option::count<option::into, O...> == 2,
          "kiln: sort_by_key takes into(keys) and then into(values), or neither">
      both_or_neither;
  auto submission = detail::submit<sort_options | option::second_into>(operation, options...);
  const auto less = detail::order_among<K>(options...);
  use_operands(submission, detail::operands_of(key_source, value_source));
  check_shape(operation, value_source.shape(), key_source.shape());
  const auto axes = detail::sorted_axis_last<E::rank>(operation, options...);
  const std::pair result{detail::sorted_among<K, 0>(submission, key_source.shape(), options...),
                         detail::sorted_among<V, 1>(submission, key_source.shape(), options...)};
  if (by_rule<Operation::sort_by_key>(submission, key_source, value_source,
                                      static_cast<int>(axes[E::rank - 1]), less, result))
    return result;
  const std::pair rows{result.first.permuted(axes), result.second.permuted(axes)};
  const auto keys = detail::rows_of(submission, key_source, axes);
  const auto values = detail::rows_of(submission, value_source, axes);
  const DenseOutput<K> key_output(submission, rows.first, keys.shape(), keys, values);
  const DenseOutput<V> value_output(submission, rows.second, keys.shape(), keys, values);
  if (keys.empty()) return result;
  detail::sort_rows(submission, rows_in(keys.shape()),
                    SortPass<K, V>{detail::address_of(keys), key_output.data(), detail::address_of(values),
                                   value_output.data()},
                    less);
  key_output.commit();
  value_output.commit();
  return result;
}

/// How often each integer occurs, by its steps from the first in some order.
template <class T>
struct Census {
  StepsFrom<T> steps;
  Array<Index> counts;
};

/// That of many integers that lie close together, which is quicker to take than a sort; else nothing.
template <Integer T>
std::optional<Census<T>> take_census(const char* operation, const Queue& queue, const Array<T>& elements,
                                     SortOrder order) {
  // Below the first, the wait for the ends takes longer than a sort. The second keeps the counts in the
  // cache.
  constexpr Index fewest_elements = 1 << 17, most_bins = 1 << 22;
  if (elements.size() < fewest_elements) return std::nullopt;
  const auto [least, greatest] =
      detail::reduce_with(operation, kiln::map(Enclose{}, elements), Rule<Extrema<T>, Enclose>{}, queue);
  const StepsFrom<T> steps{order.is_descending ? greatest : least, order.is_descending};
  const std::uint64_t span = steps(order.is_descending ? least : greatest);
  if (span >= static_cast<std::uint64_t>(lesser(elements.size() / 4, most_bins))) return std::nullopt;
  const Array<Index> counts(static_cast<Index>(span) + 1, queue.device());
  detail::count_bins({operation, &queue}, kiln::map(steps, elements), counts.size(),
                     detail::address_of(counts));
  return Census<T>{steps, counts};
}

/// `values[k]` for each number of steps `k` at which there is an integer.
template <class U, class T, class Values>
Array<U> select_counted(const Submission& submission, const Census<T>& census, const Values& values) {
  const Index* const counts = detail::address_of(census.counts);
  return detail::select<U>(submission, census.counts.size(), counts, values);
}

template <class T, int Rank, class Less>
Array<T> distinct_elements(const Queue& queue, const Array<T, Rank>& array, const Less& less) {
  const Array<T> elements =
      (array.is_contiguous() ? array : detail::copy_of("unique", queue, array)).reshape(array.size());
  if constexpr (Integer<T> && sizeof(T) <= 8 && std::same_as<Less, SortOrder>) {
    if (const auto census = detail::take_census("unique", queue, elements, less))
      return detail::select_counted<T>({"unique", &queue}, *census, census->steps);
  }
  const Array<T> sorted = detail::sort_keys("unique", elements, less, queue);
  const T* const values = detail::address_of(sorted);
  return detail::select<T>({"unique", &queue}, sorted.size(), FirstOfRun<T, Less>{values, less}, values);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail

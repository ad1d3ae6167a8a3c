// Stable sorting along one axis: the last, unless an `Axis` is given. After the array come, each optional and
// in this order: `kiln::descending` or a strict weak order of your own, the `Axis`, and `into`.
#pragma once

#include <utility>

#include "kiln/arrays/assign.hpp"
#include "kiln/arrays/options.hpp"
#include "kiln/arrays/search.hpp"
#include "kiln/detail/algorithms/sort.hpp"

namespace kiln {
namespace detail {

template <class... O>
SortOrder order_among(const O&... /*options*/) {
  static_assert((LineOption<O> && ...), "kiln: a sort takes its order first, then an Axis and into(..)");
  return ascending;
}
template <class Less, class... O>
  requires(!LineOption<Less>)
Less order_among(const Less& less, const O&... options) {
  static_assert(check_callable<Less>());
  detail::order_among(options...);
  return less;
}

/// The order of axes that swaps the sorted one with the last, and swaps it back.
template <int Rank, class... O>
Shape<Rank> sorted_axis_last(const char* operation, const O&... options) {
  static_assert(Rank > 0, "kiln: a sort needs an axis");
  const Index axis = detail::axis_among(Rank - 1, options...);
  check_axis(operation, axis, Rank);
  Shape<Rank> order;
  for (int k = 0; k < Rank; ++k) order[k] = k;
  std::swap(order[static_cast<int>(axis)], order[Rank - 1]);
  return order;
}

inline namespace KILN_DETAIL_MODE {

/// `source` as dense rows along the sorted axis: itself, if it is that already.
template <ArrayLike E>
Array<typename E::value_type, E::rank> rows_of(const Queue& queue, const E& source,
                                               const Shape<E::rank>& order) {
  if constexpr (is_array<E>) {
    const auto rows = source.permuted(order);
    return rows.is_contiguous() ? rows : kiln::copy(queue, rows);
  } else {
    return detail::rows_of(queue, kiln::copy(queue, source), order);
  }
}

/// One result of a sort, and dense rows for it.
template <class T, int Rank>
class SortOutput {
 public:
  template <class Out, class... E>
  SortOutput(Submission& submission, const Array<Out, Rank>& array, const Shape<Rank>& shape,
             const Shape<Rank>& order, const E&... sources)
      : array_(checked(submission, array, shape)),
        rows_(array_.permuted(order)),
        output_(submission, rows_, rows_.shape(), sources...) {}

  T* data() const { return output_.data(); }
  Array<T, Rank> commit() const {
    output_.commit();
    return array_;
  }

 private:
  template <class Out>
  static const Array<T, Rank>& checked(Submission& submission, const Array<Out, Rank>& array,
                                       const Shape<Rank>& shape) {
    static_assert(std::is_same_v<Out, T>,
                  "kiln: the array in into(..) has the wrong element type for this sort");
    check_shape(submission.operation(), array.shape(), shape);
    return array;
  }

  Array<T, Rank> array_;
  Array<T, Rank> rows_;
  DenseOutput<T> output_;
};

template <int Rank>
Rows rows_in(const Shape<Rank>& shape) {
  return {shape.count() / shape[Rank - 1], shape[Rank - 1]};
}

template <ArrayLike E, class... O>
auto sort_keys(Submission&& submission, const E& source, const O&... options) {
  using K = typename E::value_type;
  detail::use(submission, source);
  const auto order = detail::sorted_axis_last<E::rank>(submission.operation(), options...);
  const auto result = detail::result_among<K>(submission, source.shape(), options...);
  auto keys = detail::rows_of(submission.queue(), source, order);
  // Keys may often be sorted where they are, but not into memory that only overlaps them.
  const bool in_place = sorts_in_place<K>(submission.queue()) && keys.data() == result.data() &&
                        result.permuted(order).is_contiguous();
  if (!in_place && detail::overlaps(result, keys)) keys = kiln::copy(submission.queue(), keys);
  const SortOutput<K, E::rank> output(submission, result, source.shape(), order);
  if (keys.empty()) return result;
  detail::sort_rows(submission, rows_in(keys.shape()), SortPass<K, NoPayload>{keys.data(), output.data()},
                    detail::order_among(options...));
  return output.commit();
}

template <ArrayLike E, class... O>
auto sort_positions(Submission&& submission, const E& source, const O&... options) {
  using K = typename E::value_type;
  detail::use(submission, source);
  const auto order = detail::sorted_axis_last<E::rank>(submission.operation(), options...);
  const auto result = detail::result_among<Index>(submission, source.shape(), options...);
  const auto keys = detail::rows_of(submission.queue(), source, order);
  const SortOutput<Index, E::rank> output(submission, result, source.shape(), order, keys);
  if (keys.empty()) return result;
  const Array<K> sorted(keys.size(), keys.device());
  detail::sort_rows(submission, rows_in(keys.shape()),
                    SortPass<K, Index>{keys.data(), sorted.data(), nullptr, output.data()},
                    detail::order_among(options...));
  return output.commit();
}

template <ArrayLike E, ArrayLike F, class... O>
auto sort_pairs(Submission&& submission, const E& key_source, const F& value_source, const O&... options) {
  using K = typename E::value_type;
  using V = typename F::value_type;
  static_assert(E::rank == F::rank, "kiln: sort_by_key takes keys and values of one shape");
  static_assert((0 + ... + is_into<O>) != 1, "kiln: sort_by_key takes into(keys), into(values), or neither");
  detail::use(submission, key_source);
  detail::use(submission, value_source);
  const Shape<E::rank>& shape = key_source.shape();
  check_shape(submission.operation(), value_source.shape(), shape);
  const auto order = detail::sorted_axis_last<E::rank>(submission.operation(), options...);
  const std::pair result{detail::result_among<K, 0>(submission, shape, options...),
                         detail::result_among<V, 1>(submission, shape, options...)};
  const auto keys = detail::rows_of(submission.queue(), key_source, order);
  const auto values = detail::rows_of(submission.queue(), value_source, order);
  const SortOutput<K, E::rank> key_output(submission, result.first, shape, order, keys, values);
  const SortOutput<V, E::rank> value_output(submission, result.second, shape, order, keys, values);
  if (keys.empty()) return result;
  detail::sort_rows(submission, rows_in(keys.shape()),
                    SortPass<K, V>{keys.data(), key_output.data(), values.data(), value_output.data()},
                    detail::order_among(options...));
  key_output.commit();
  value_output.commit();
  return result;
}

/// Whether each element of a sorted vector is the first of its equals.
template <class T, class Less>
struct FirstOfRun {
  const T* sorted;
  Less less;

  bool operator[](Index i) const { return i == 0 || less(sorted[i - 1], sorted[i]); }
};

template <ArrayLike E, class Less>
Array<typename E::value_type> distinct_elements(Submission&& submission, const E& source, const Less& less) {
  using T = typename E::value_type;
  detail::use(submission, source);
  const Array<T> sorted = kiln::copy(submission.queue(), source).reshape(source.size());
  detail::sort_keys({submission.operation(), &submission.queue()}, sorted, less, kiln::into(sorted));
  return detail::select<T>(submission, sorted.size(), FirstOfRun<T, Less>{sorted.data(), less},
                           static_cast<const T*>(sorted.data()));
}

template <ArrayLike E, class Less>
bool is_in_order(Submission&& submission, const E& source, const Less& less) {
  static_assert(E::rank == 1, "kiln: is_sorted takes a vector");
  const Flat flat(submission, source);
  const auto descends = [reader = flat.reader(), less](Index i) -> int {
    return less(reader[i + 1], reader[i]) ? 1 : 0;
  };
  return source.size() < 2 || detail::reduce_to_host(std::move(submission), Shape<1>(source.size() - 1),
                                                     Partial<int>(0), bit_or, descends)
                                      .value() == 0;
}

}  // namespace KILN_DETAIL_MODE
}  // namespace detail

inline namespace KILN_DETAIL_MODE {

/// The sorted elements, as a new array. `sort(a, into(a))` sorts in place.
template <ArrayLike E, class... O>
auto sort(const E& source, const O&... options) {
  return detail::sort_keys({"sort", nullptr}, source, options...);
}
template <ArrayLike E, class... O>
auto sort(const Queue& queue, const E& source, const O&... options) {
  return detail::sort_keys({"sort", &queue}, source, options...);
}

/// The indices along the axis that would sort the elements.
template <ArrayLike E, class... O>
auto argsort(const E& source, const O&... options) {
  return detail::sort_positions({"argsort", nullptr}, source, options...);
}
template <ArrayLike E, class... O>
auto argsort(const Queue& queue, const E& source, const O&... options) {
  return detail::sort_positions({"argsort", &queue}, source, options...);
}

/// A `std::pair` of the sorted keys and the values that went with them.
template <ArrayLike E, ArrayLike F, class... O>
auto sort_by_key(const E& keys, const F& values, const O&... options) {
  return detail::sort_pairs({"sort_by_key", nullptr}, keys, values, options...);
}
template <ArrayLike E, ArrayLike F, class... O>
auto sort_by_key(const Queue& queue, const E& keys, const F& values, const O&... options) {
  return detail::sort_pairs({"sort_by_key", &queue}, keys, values, options...);
}

/// The distinct elements, sorted. Of equal ones it keeps the first; all NaNs are equal. It waits.
template <ArrayLike E, class Less = SortOrder>
[[nodiscard]] Array<typename E::value_type> unique(const E& source, const Less& less = {}) {
  return detail::distinct_elements({"unique", nullptr}, source, less);
}
template <ArrayLike E, class Less = SortOrder>
[[nodiscard]] Array<typename E::value_type> unique(const Queue& queue, const E& source,
                                                   const Less& less = {}) {
  return detail::distinct_elements({"unique", &queue}, source, less);
}

/// Whether no element of a vector comes before the one in front of it. It waits.
template <ArrayLike E, class Less = SortOrder>
[[nodiscard]] bool is_sorted(const E& source, const Less& less = {}) {
  return detail::is_in_order({"is_sorted", nullptr}, source, less);
}
template <ArrayLike E, class Less = SortOrder>
[[nodiscard]] bool is_sorted(const Queue& queue, const E& source, const Less& less = {}) {
  return detail::is_in_order({"is_sorted", &queue}, source, less);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln

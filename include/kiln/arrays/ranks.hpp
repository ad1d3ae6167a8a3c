// Elements by their rank, found by selection, which is faster than a sort. Each function takes an optional
// leading `Queue`.
#pragma once

#include <initializer_list>

#include "kiln/arrays/detail/ranks.hpp"

namespace kiln {

/// The result of `top_k`.
template <class T, int Rank>
struct TopK {
  Array<T, Rank> values;
  /// Where they are along the axis.
  Array<Index, Rank> indices;
};

inline namespace KILN_DETAIL_MODE {

// These six are reductions, and give the type that `mean` gives. With no elements they give a NaN.

/// The middle element, or the mean of the middle two. It is NaN if an element is.
auto median(const ArrayLike auto& a, const ReductionOption auto&... options) {
  return detail::quantiles({"median", 2, /*skips_nans=*/false}, a, 1, options...);
}
auto median(const Queue& queue, const ArrayLike auto& a, const ReductionOption auto&... options) {
  return kiln::median(a, options..., queue);
}

/// The value at the fraction `q` of the way through the sorted elements, interpolated linearly. For a list,
/// as in `quantile(a, {0.25, 0.75})`, the result has a first axis more.
template <class Q = std::initializer_list<double>>
auto quantile(const ArrayLike auto& a, const Q& q, const ReductionOption auto&... options) {
  return detail::quantiles({"quantile", 1, /*skips_nans=*/false}, a, q, options...);
}
template <class Q = std::initializer_list<double>>
auto quantile(const Queue& queue, const ArrayLike auto& a, const Q& q,
              const ReductionOption auto&... options) {
  return kiln::quantile(a, q, options..., queue);
}

/// The same with `q` from 0 to 100.
template <class Q = std::initializer_list<double>>
auto percentile(const ArrayLike auto& a, const Q& q, const ReductionOption auto&... options) {
  return detail::quantiles({"percentile", 100, /*skips_nans=*/false}, a, q, options...);
}
template <class Q = std::initializer_list<double>>
auto percentile(const Queue& queue, const ArrayLike auto& a, const Q& q,
                const ReductionOption auto&... options) {
  return kiln::percentile(a, q, options..., queue);
}

/// The median of the elements that are not NaN.
auto nanmedian(const ArrayLike auto& a, const ReductionOption auto&... options) {
  return detail::quantiles({"nanmedian", 2, /*skips_nans=*/true}, a, 1, options...);
}
auto nanmedian(const Queue& queue, const ArrayLike auto& a, const ReductionOption auto&... options) {
  return kiln::nanmedian(a, options..., queue);
}

/// Their quantiles.
template <class Q = std::initializer_list<double>>
auto nanquantile(const ArrayLike auto& a, const Q& q, const ReductionOption auto&... options) {
  return detail::quantiles({"nanquantile", 1, /*skips_nans=*/true}, a, q, options...);
}
template <class Q = std::initializer_list<double>>
auto nanquantile(const Queue& queue, const ArrayLike auto& a, const Q& q,
                 const ReductionOption auto&... options) {
  return kiln::nanquantile(a, q, options..., queue);
}

/// Their percentiles.
template <class Q = std::initializer_list<double>>
auto nanpercentile(const ArrayLike auto& a, const Q& q, const ReductionOption auto&... options) {
  return detail::quantiles({"nanpercentile", 100, /*skips_nans=*/true}, a, q, options...);
}
template <class Q = std::initializer_list<double>>
auto nanpercentile(const Queue& queue, const ArrayLike auto& a, const Q& q,
                   const ReductionOption auto&... options) {
  return kiln::nanpercentile(a, q, options..., queue);
}

// The rest work along the last axis, unless an `Axis` is given, and take an order as `sort` does.

/// A copy in which the element at `kth` is where a sort would put it, with no greater one before it and no
/// lesser one after it. A negative `kth` counts from the end.
auto partition(const ArrayLike auto& a, Index kth, const SortOption auto&... options) {
  return detail::partitioned<false>("partition", a, kth, options...);
}
auto partition(const Queue& queue, const ArrayLike auto& a, Index kth, const SortOption auto&... options) {
  return kiln::partition(a, kth, options..., queue);
}

/// The indices along the axis that would partition the elements.
auto argpartition(const ArrayLike auto& a, Index kth, const SortOption auto&... options) {
  return detail::partitioned<true>("argpartition", a, kth, options...);
}
auto argpartition(const Queue& queue, const ArrayLike auto& a, Index kth, const SortOption auto&... options) {
  return kiln::argpartition(a, kth, options..., queue);
}

/// The first `k` elements of `sort(a, descending)`, or of another order, and their indices.
template <ArrayLike E>
[[nodiscard]] auto top_k(const E& a, Index k, const SortOption auto&... options) {
  using T = typename E::value_type;
  auto submission = detail::submit<detail::option::axis | detail::option::other>("top_k", options...);
  const auto order = detail::order_among<T>(options..., descending);
  detail::use(submission, a);
  const Queue& queue = submission.queue();
  const auto axes = detail::sorted_axis_last<E::rank>("top_k", options...);
  detail::check_between("top_k", "k", k, 0, a.shape()[axes[E::rank - 1]]);
  if (TopK<T, E::rank> result; detail::by_rule<detail::Operation::top_k>(
          submission, a, k, static_cast<int>(axes[E::rank - 1]), order, &result))
    return result;
  const auto [values, indices] =
      detail::first_of_rows(submission, detail::dense("top_k", queue, a.permuted(axes)), k, order);
  return TopK<T, E::rank>{detail::dense("top_k", queue, values.permuted(axes)),
                          detail::dense("top_k", queue, indices.permuted(axes))};
}
[[nodiscard]] auto top_k(const Queue& queue, const ArrayLike auto& a, Index k,
                         const SortOption auto&... options) {
  return kiln::top_k(a, k, options..., queue);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln

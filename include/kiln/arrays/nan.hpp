// Reductions and scans that pass over NaNs. Each takes the options of the function without "nan", and an
// optional leading `Queue`. `nanmedian` and its kin are in ranks.hpp.
#pragma once

#include "kiln/arrays/detail/nan.hpp"

namespace kiln::inline KILN_DETAIL_MODE {

/// The sum of the numbers.
template <ArrayLike E>
auto nansum(const E& a, const ReductionOption auto&... options) {
  return detail::reduce_with("nansum", kiln::map(detail::InsteadOfNan<0>{}, a),
                             detail::adding<detail::SumOf<E>>(), options...);
}
auto nansum(const Queue& queue, const ArrayLike auto& a, const ReductionOption auto&... options) {
  return kiln::nansum(a, options..., queue);
}

/// Their product.
auto nanprod(const ArrayLike auto& a, const ReductionOption auto&... options) {
  return kiln::prod(kiln::map(detail::InsteadOfNan<1>{}, a), options...);
}
auto nanprod(const Queue& queue, const ArrayLike auto& a, const ReductionOption auto&... options) {
  return kiln::nanprod(a, options..., queue);
}

/// Their running sums.
auto nancumsum(const ArrayLike auto& a, const LineOption auto&... options) {
  return kiln::cumsum(kiln::map(detail::InsteadOfNan<0>{}, a), options...);
}
auto nancumsum(const Queue& queue, const ArrayLike auto& a, const LineOption auto&... options) {
  return kiln::nancumsum(a, options..., queue);
}

/// Their running products.
auto nancumprod(const ArrayLike auto& a, const LineOption auto&... options) {
  return kiln::cumprod(kiln::map(detail::InsteadOfNan<1>{}, a), options...);
}
auto nancumprod(const Queue& queue, const ArrayLike auto& a, const LineOption auto&... options) {
  return kiln::nancumprod(a, options..., queue);
}

/// The least number, or NaN if all are.
template <ArrayLike E>
auto nanmin(const E& a, const ReductionOption auto&... options) {
  using Rule = detail::Rule<typename E::value_type, detail::ExtremumOfNumbers<false>>;
  return detail::reduce_with("nanmin", detail::ordered(a, options...), Rule{}, options...);
}
auto nanmin(const Queue& queue, const ArrayLike auto& a, const ReductionOption auto&... options) {
  return kiln::nanmin(a, options..., queue);
}

/// The greatest.
template <ArrayLike E>
auto nanmax(const E& a, const ReductionOption auto&... options) {
  using Rule = detail::Rule<typename E::value_type, detail::ExtremumOfNumbers<true>>;
  return detail::reduce_with("nanmax", detail::ordered(a, options...), Rule{}, options...);
}
auto nanmax(const Queue& queue, const ArrayLike auto& a, const ReductionOption auto&... options) {
  return kiln::nanmax(a, options..., queue);
}

/// The index of the first least number. It is an error if all are NaN.
auto nanargmin(const ArrayLike auto& a, const ReductionOption auto&... options) {
  return detail::index_of_first("nanargmin", detail::ordered(a, options...), ascending, options...);
}
auto nanargmin(const Queue& queue, const ArrayLike auto& a, const ReductionOption auto&... options) {
  return kiln::nanargmin(a, options..., queue);
}

/// That of the first greatest.
auto nanargmax(const ArrayLike auto& a, const ReductionOption auto&... options) {
  return detail::index_of_first("nanargmax", detail::ordered(a, options...), descending, options...);
}
auto nanargmax(const Queue& queue, const ArrayLike auto& a, const ReductionOption auto&... options) {
  return kiln::nanargmax(a, options..., queue);
}

/// The mean of the numbers, or NaN if there are none.
auto nanmean(const ArrayLike auto& a, const ReductionOption auto&... options) {
  return detail::mean_of_numbers("nanmean", a, options...);
}
auto nanmean(const Queue& queue, const ArrayLike auto& a, const ReductionOption auto&... options) {
  return kiln::nanmean(a, options..., queue);
}

/// Their variance.
auto nanvar(const ArrayLike auto& a, const VarianceOption auto&... options) {
  return detail::variance_of_numbers("nanvar", /*root=*/false, a, options...);
}
auto nanvar(const Queue& queue, const ArrayLike auto& a, const VarianceOption auto&... options) {
  return kiln::nanvar(a, options..., queue);
}

/// Their standard deviation.
auto nanstd(const ArrayLike auto& a, const VarianceOption auto&... options) {
  return detail::variance_of_numbers("nanstd", /*root=*/true, a, options...);
}
auto nanstd(const Queue& queue, const ArrayLike auto& a, const VarianceOption auto&... options) {
  return kiln::nanstd(a, options..., queue);
}

}  // namespace kiln::inline KILN_DETAIL_MODE

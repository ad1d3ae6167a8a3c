// Means, variances and covariances. Integers are taken as doubles. Each function takes an optional leading
// `Queue`, and overflows only if its result does.
#pragma once

#include "kiln/arrays/detail/linear_algebra.hpp"

namespace kiln::inline KILN_DETAIL_MODE {

/// The mean, or NaN.
template <ArrayLike E>
auto mean(const E& a, const ReductionOption auto&... options) {
  using Sum = detail::GuardedSum<detail::MeanOf<E>>;
  return detail::reduce_with("mean", a, detail::adding<Sum>(detail::Mean{}), options...);
}
auto mean(const Queue& queue, const ArrayLike auto& a, const ReductionOption auto&... options) {
  return kiln::mean(a, options..., queue);
}

/// The mean squared distance from the mean.
auto var(const ArrayLike auto& a, const VarianceOption auto&... options) {
  return detail::reduce_deviations("var", /*root=*/false, a, options...);
}
auto var(const Queue& queue, const ArrayLike auto& a, const VarianceOption auto&... options) {
  return kiln::var(a, options..., queue);
}

/// The square root of that.
auto stddev(const ArrayLike auto& a, const VarianceOption auto&... options) {
  return detail::reduce_deviations("stddev", /*root=*/true, a, options...);
}
auto stddev(const Queue& queue, const ArrayLike auto& a, const VarianceOption auto&... options) {
  return kiln::stddev(a, options..., queue);
}

/// The covariances of the rows, whose columns are the observations.
template <MatrixLike E>
auto cov(const Queue& queue, const E& a, Correction correction = {1}) {
  const auto freedom =
      detail::degrees_of_freedom<detail::Real<detail::MeanOf<E>>>(a.extent(1), correction.value);
  if (Array<detail::MeanOf<E>, 2> result;
      detail::by_rule<detail::Operation::covariance>(queue, a, 1 / freedom, &result))
    return result;
  const auto [products, means] = detail::deviation_products("cov", queue, a, 1 / freedom);
  return detail::copy_of("cov", queue, kiln::map(detail::Unscale{}, products, means, means.transposed()));
}
auto cov(const MatrixLike auto& a, Correction correction = {1}) {
  return kiln::cov(detail::queue_for("cov", a), a, correction);
}

/// Their correlation coefficients, from -1 to 1.
template <MatrixLike E>
auto corrcoef(const Queue& queue, const E& a) {
  if (Array<detail::MeanOf<E>, 2> result; detail::by_rule<detail::Operation::correlation>(queue, a, &result))
    return result;
  const auto products = detail::deviation_products("corrcoef", queue, a, 1).first;
  const auto squares = products.diagonal();
  return detail::copy_of("corrcoef", queue,
                         kiln::map(detail::Correlation{}, products, squares.unsqueezed(1), squares));
}
auto corrcoef(const MatrixLike auto& a) { return kiln::corrcoef(detail::queue_for("corrcoef", a), a); }

}  // namespace kiln::inline KILN_DETAIL_MODE

// Means and variances, in the forms that reductions take. Integers are taken as doubles.
#pragma once

#include <type_traits>

#include "kiln/arrays/reduce.hpp"

namespace kiln {

/// As the second argument of `var` or `stddev`, what to take from the number of terms before dividing by it:
/// `Correction{1}` gives the variance of a sample.
struct Correction {
  int value;
};

namespace detail {

template <class E>
using MeanOf = Widened<Inexact<typename E::value_type>>;

/// Divides by the number of terms, less a correction, and may take the root.
struct Average {
  Index correction = 0;
  bool root = false;

  template <class T>
  T operator()(const T& total, Index terms) const {
    const T average = total / static_cast<Real<T>>(terms > correction ? terms - correction : 0);
    if constexpr (!Complex<T>) {
      if (root) return sqrt_of{}(average);
    }
    return average;
  }
};

template <class T>
Real<T> squared_magnitude(const T& value) {
  if constexpr (Complex<T>) {
    return value.real() * value.real() + value.imag() * value.imag();
  } else {
    return value * value;
  }
}

struct SquaredDeviation {
  template <class T>
  Real<T> operator()(const auto& value, const T& mean) const {
    return detail::squared_magnitude(static_cast<T>(value) - mean);
  }
};

template <class T>
Rule<T, Add, Average> averaging(Average average = {}) {
  return {Partial<T>(zero<T>()), {}, average};
}

inline namespace KILN_DETAIL_MODE {

template <class E, class... Options>
auto mean_of(Submission&& submission, const E& source, const Options&... options) {
  return detail::reduce_with(std::move(submission), source, averaging<MeanOf<E>>(), options...);
}

/// The means, in a shape that broadcasts to that of the source.
template <class E, int KeptRank>
auto means_in_place(Submission& submission, const E& source, const Removal<KeptRank>& removal) {
  Shape<E::rank> shape = source.shape();
  for (int axis = 0; axis < E::rank; ++axis) shape[axis] = (removal.axes >> axis & 1) != 0 ? 1 : shape[axis];
  detail::use(submission, source);
  const Array<MeanOf<E>, KeptRank> means(removal.kept, submission.queue().device());
  detail::reduce_to_array<MeanOf<E>>(submission, source, removal, averaging<MeanOf<E>>(), means);
  return means.reshape(shape);
}

template <int Rank, class... Options>
auto removal_in(const char* /*operation*/, const Shape<Rank>& /*shape*/, const Options&... /*options*/) {
  return Removal<0>{};
}
template <int Rank, AxisOption A, class... Options>
auto removal_in(const char* operation, const Shape<Rank>& shape, const A& axes,
                const Options&... /*options*/) {
  return detail::removal_of(operation, shape, axes);
}

/// Two passes, since the mean of the squares less the square of the mean cancels badly.
template <bool root, class E, class... Options>
auto spread_of(Submission&& submission, const E& source, Correction correction, const Options&... options) {
  const auto means = detail::means_in_place(
      submission, source, detail::removal_in(submission.operation(), source.shape(), options...));
  return detail::reduce_with(std::move(submission), kiln::map(SquaredDeviation{}, source, means),
                             averaging<Real<MeanOf<E>>>({correction.value, root}), options...);
}
template <bool root, class E, class... Options>
  requires(!std::is_same_v<Options, Correction> && ...)
auto spread_of(Submission&& submission, const E& source, const Options&... options) {
  return detail::spread_of<root>(std::move(submission), source, Correction{0}, options...);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace detail

inline namespace KILN_DETAIL_MODE {

/// The mean of no elements is NaN.
KILN_DETAIL_OPERATION(mean, mean_of)
/// The mean squared distance from the mean.
KILN_DETAIL_OPERATION(var, spread_of<false>)
/// The square root of that.
KILN_DETAIL_OPERATION(stddev, spread_of<true>)

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln

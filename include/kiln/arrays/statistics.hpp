// Means and variances, in the forms that reductions take. Integers are taken as doubles.
#pragma once

#include <type_traits>

#include "kiln/arrays/reduce.hpp"
#include "kiln/detail/algorithms/reduce/moments.hpp"

namespace kiln {

/// As the second argument of `var` or `stddev`, what to take from the number of terms before dividing by it:
/// `Correction{1}` gives the variance of a sample.
struct Correction {
  int value;
};

namespace detail {

template <class E>
using MeanOf = Widened<Inexact<typename E::value_type>>;

/// A rule that adds up `Total`s.
template <class Total, class Finish>
Rule<Total, Plus, Finish> adding(const Finish& finish) {
  return {Partial<Total>(Total{}), {}, finish};
}

inline namespace KILN_DETAIL_MODE {

template <class E, class... Options>
auto mean_of(Submission&& submission, const E& source, const Options&... options) {
  return detail::reduce_with(std::move(submission), source, adding<GuardedSum<MeanOf<E>>>(Mean{}),
                             options...);
}

/// The scaled means, in a shape that broadcasts to that of the source.
template <class E, int KeptRank>
auto means_in_place(Submission& submission, const E& source, const Removal<KeptRank>& removal) {
  Shape<E::rank> shape = source.shape();
  for (int axis = 0; axis < E::rank; ++axis) shape[axis] = (removal.axes >> axis & 1) != 0 ? 1 : shape[axis];
  detail::use(submission, source);
  const Array<Scaled<MeanOf<E>>, KeptRank> means(removal.kept, submission.queue().device());
  detail::reduce_to_array<Scaled<MeanOf<E>>>(submission, source, removal,
                                             adding<SumAndReach<MeanOf<E>>>(ScaledMean{}), means);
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
  return detail::reduce_with(std::move(submission),
                             kiln::map(typename Deviations<MeanOf<E>>::Of{}, source, means),
                             adding<Deviations<MeanOf<E>>>(Variance{correction.value, root}), options...);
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

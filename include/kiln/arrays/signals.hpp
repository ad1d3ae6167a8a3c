// Differences, convolutions and interpolation. Each function gives a new array, and takes an optional leading
// `Queue`.
#pragma once

#include "kiln/arrays/detail/signals.hpp"

namespace kiln::inline KILN_DETAIL_MODE {

/// Each element less the one before it, along an `Axis`, by default the last. Of a mask, where it changes. A
/// number among the options says how many times over: `diff(a, 2)`.
template <ArrayLike E, AxisOption... Options>
[[nodiscard]] auto diff(const E& a, const Options&... options) {
  using T = typename E::value_type;
  detail::Require<(E::rank > 0), "kiln: diff needs an axis"> has_axes;
  detail::Require<(!detail::Floating<Options> && ...),
                  "kiln: diff takes a whole number of times, and an Axis">
      whole;
  auto submission = detail::submit<detail::option::axis | detail::option::number>("diff", options...);
  detail::use(submission, a);
  const int axis = detail::axis_among("diff", E::rank, -1, options...);
  const auto times = static_cast<Index>(detail::option::find<detail::option::number>(options..., 1));
  detail::check_between("diff", "the number of times", times, 0);
  const auto once = [&](const auto& source) {
    using Difference = std::conditional_t<std::same_as<T, bool>, detail::NotEqual, detail::Subtract>;
    const Index extent = source.extent(axis), step = detail::lesser(extent, 1);
    return detail::evaluate<T>(
        {"diff", &submission.queue()},
        detail::arithmetic<Difference, bool>("diff", detail::narrowed(source, axis, Slice{step}),
                                             detail::narrowed(source, axis, {0, extent - step})));
  };
  // An expression is computed first, since each of its elements is read twice.
  auto result = times == 0 ? detail::copy_of("diff", submission.queue(), a)
                           : detail::materialize("diff", submission.queue(), a);
  for (Index done = 0; done < times && result.extent(axis) > 0; ++done) result = once(result);
  return result;
}
[[nodiscard]] auto diff(const Queue& queue, const ArrayLike auto& a, const AxisOption auto&... options) {
  return kiln::diff(a, options..., queue);
}

/// The convolution of two vectors, summed term by term.
[[nodiscard]] auto convolve(const Queue& queue, const ArrayLike auto& a, const ArrayLike auto& b,
                            ConvolveMode mode = ConvolveMode::full) {
  return detail::convolution("convolve", queue, a, b, mode, /*late=*/false);
}
[[nodiscard]] auto convolve(const ArrayLike auto& a, const ArrayLike auto& b,
                            ConvolveMode mode = ConvolveMode::full) {
  return kiln::convolve(detail::queue_for("convolve", a, b), a, b, mode);
}

/// The sums of `a[k + i] * conj(b[i])`.
[[nodiscard]] auto correlate(const Queue& queue, const ArrayLike auto& a, const ArrayLike auto& b,
                             ConvolveMode mode = ConvolveMode::valid) {
  return detail::convolution("correlate", queue, a, kiln::conj(b.reversed(0)), mode,
                             /*late=*/a.size() < b.size());
}
[[nodiscard]] auto correlate(const ArrayLike auto& a, const ArrayLike auto& b,
                             ConvolveMode mode = ConvolveMode::valid) {
  return kiln::correlate(detail::queue_for("correlate", a, b), a, b, mode);
}

/// At each `x`, the line through the points `(xs, ys)`, whose `xs` rise. Beyond them it is the first or the
/// last of `ys`, unless two values for there follow.
template <ArrayLike X, ArrayLike Xs, ArrayLike Ys, detail::Number... Ends>
[[nodiscard]] auto interp(const Queue& queue, const X& x, const Xs& xs, const Ys& ys,
                          const Ends&... left_and_right) {
  detail::Require<
      Xs::rank == 1 && Ys::rank == 1 && !detail::any_complex<X, Xs> && (sizeof...(Ends) | 2) == 2,
      "kiln: write interp(x, xs, ys) or interp(x, xs, ys, left, right), with two vectors of points">
      known;
  using Y = detail::Computed<detail::Inexact<
      typename detail::Common<detail::Inexact<detail::Promoted<X, Xs>>, typename Ys::value_type>::type>>;
  using R = detail::Real<Y>;
  detail::check_paired("interp", "xs and ys", xs.shape(), ys.shape());
  detail::check_between("interp", "the number of points", xs.size(), 1);
  const auto from = detail::dense<R>("interp", queue, xs);
  const auto to = detail::dense<Y>("interp", queue, ys);
  const Y ends[2] = {detail::promote_scalar<Y>("interp", left_and_right)...};
  detail::Polyline<R, Y> line{
      detail::address_of(from), detail::address_of(to), xs.size() - 1, sizeof...(Ends) > 0, ends[0], ends[1]};
  detail::Submission submission("interp", &queue);
  const detail::Buffer table = line.guide.make(submission, line.xs, xs.size(), x.size());
  return detail::copy_of("interp", queue, detail::express("interp", line, x));
}
[[nodiscard]] auto interp(const ArrayLike auto& x, const ArrayLike auto& xs, const ArrayLike auto& ys,
                          const detail::Number auto&... left_and_right) {
  return kiln::interp(detail::queue_for("interp", x, xs, ys), x, xs, ys, left_and_right...);
}

}  // namespace kiln::inline KILN_DETAIL_MODE

// The frequencies of a transform's elements, and their order. Each function gives a new array, and takes an
// optional leading `Queue`.
#pragma once

#include "kiln/fft/detail/frequencies.hpp"

namespace kiln::inline KILN_DETAIL_MODE {

/// The frequency of each element of an `fft` of `n` samples that are `spacing` apart, in cycles per unit:
/// 0, the positive ones, and then the negative ones, all rising.
template <class T = double>
[[nodiscard]] auto fftfreq(const Queue& queue, Index n, double spacing = 1) {
  return detail::frequencies<T>("fftfreq", queue, n, spacing, /*of_real=*/false);
}
template <class T = double>
[[nodiscard]] auto fftfreq(Index n, double spacing = 1) {
  return kiln::fftfreq<T>(current_device().default_queue(), n, spacing);
}

/// The same for the `n / 2 + 1` elements of an `rfft`, of which none is negative.
template <class T = double>
[[nodiscard]] auto rfftfreq(const Queue& queue, Index n, double spacing = 1) {
  return detail::frequencies<T>("rfftfreq", queue, n, spacing, /*of_real=*/true);
}
template <class T = double>
[[nodiscard]] auto rfftfreq(Index n, double spacing = 1) {
  return kiln::rfftfreq<T>(current_device().default_queue(), n, spacing);
}

/// Moves frequency 0 to the middle, along an `Axis` or `Axes`, by default all.
[[nodiscard]] auto fftshift(const ArrayLike auto& a, const AxisOption auto&... axes) {
  return detail::shift_by_halves("fftshift", 1, a, axes...);
}
[[nodiscard]] auto fftshift(const Queue& queue, const ArrayLike auto& a, const AxisOption auto&... axes) {
  return kiln::fftshift(a, axes..., queue);
}

/// Moves it back, which differs where a length is odd.
[[nodiscard]] auto ifftshift(const ArrayLike auto& a, const AxisOption auto&... axes) {
  return detail::shift_by_halves("ifftshift", -1, a, axes...);
}
[[nodiscard]] auto ifftshift(const Queue& queue, const ArrayLike auto& a, const AxisOption auto&... axes) {
  return kiln::ifftshift(a, axes..., queue);
}

}  // namespace kiln::inline KILN_DETAIL_MODE

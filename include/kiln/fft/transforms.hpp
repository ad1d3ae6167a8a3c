// Fourier and cosine transforms, with the conventions of NumPy and SciPy.
//
// Each takes an array or an expression and an optional leading `Queue`, and gives a new row-major array, or
// writes by `into`, which may name the input. A length pads its axis with zeros or cuts it short. Integers
// are transformed as doubles, and 16-bit floats as floats.
#pragma once

#include "kiln/fft/detail/transform.hpp"

namespace kiln::inline KILN_DETAIL_MODE {

/// The discrete Fourier transform along an `Axis`, by default the last: `y[k]` is the sum of
/// `a[j] * exp(-2 pi i j k / n)`. A number among the options is the length `n`.
auto fft(const ArrayLike auto& a, const FftOption auto&... options) {
  return detail::transform_along_one<detail::TransformKind::complex>(
      "fft", detail::TransformDirection::forward, a, options...);
}
auto fft(const Queue& queue, const ArrayLike auto& a, const FftOption auto&... options) {
  return kiln::fft(a, options..., queue);
}

/// Its inverse.
auto ifft(const ArrayLike auto& a, const FftOption auto&... options) {
  return detail::transform_along_one<detail::TransformKind::complex>(
      "ifft", detail::TransformDirection::inverse, a, options...);
}
auto ifft(const Queue& queue, const ArrayLike auto& a, const FftOption auto&... options) {
  return kiln::ifft(a, options..., queue);
}

/// The first `n / 2 + 1` elements of the `fft` of real numbers. The rest are their conjugates.
auto rfft(const ArrayLike auto& a, const FftOption auto&... options) {
  return detail::transform_along_one<detail::TransformKind::from_real>(
      "rfft", detail::TransformDirection::forward, a, options...);
}
auto rfft(const Queue& queue, const ArrayLike auto& a, const FftOption auto&... options) {
  return kiln::rfft(a, options..., queue);
}

/// Its inverse: `irfft(a, n)` gives `n` real numbers. Without `n` they are `2 * (a.extent(axis) - 1)`.
auto irfft(const ArrayLike auto& a, const FftOption auto&... options) {
  return detail::transform_along_one<detail::TransformKind::to_real>(
      "irfft", detail::TransformDirection::inverse, a, options...);
}
auto irfft(const Queue& queue, const ArrayLike auto& a, const FftOption auto&... options) {
  return kiln::irfft(a, options..., queue);
}

/// The cosine transform of real numbers. With the default type, `y[k]` is the sum of
/// `2 * a[j] * cos(pi * k * (2 * j + 1) / (2 * n))`.
auto dct(const ArrayLike auto& a, const FftOption auto&... options) {
  return detail::transform_along_one<detail::TransformKind::cosine>(
      "dct", detail::TransformDirection::forward, a, options...);
}
auto dct(const Queue& queue, const ArrayLike auto& a, const FftOption auto&... options) {
  return kiln::dct(a, options..., queue);
}

/// The inverse of the `dct` of the same type.
auto idct(const ArrayLike auto& a, const FftOption auto&... options) {
  return detail::transform_along_one<detail::TransformKind::cosine>(
      "idct", detail::TransformDirection::inverse, a, options...);
}
auto idct(const Queue& queue, const ArrayLike auto& a, const FftOption auto&... options) {
  return kiln::idct(a, options..., queue);
}

/// The `fft` along some `Axes`. By default those are all, or as many of the last as there are lengths.
auto fftn(const ArrayLike auto& a, const FftLengths& lengths, const FftOption auto&... options) {
  return detail::transform_along_several<detail::TransformKind::complex>(
      "fftn", detail::TransformDirection::forward, a, lengths, options...);
}
auto fftn(const ArrayLike auto& a, const FftOption auto&... options) {
  return kiln::fftn(a, FftLengths(), options...);
}
auto fftn(const Queue& queue, const ArrayLike auto& a, const FftLengths& lengths,
          const FftOption auto&... options) {
  return kiln::fftn(a, lengths, options..., queue);
}
auto fftn(const Queue& queue, const ArrayLike auto& a, const FftOption auto&... options) {
  return kiln::fftn(a, FftLengths(), options..., queue);
}

/// Its inverse.
auto ifftn(const ArrayLike auto& a, const FftLengths& lengths, const FftOption auto&... options) {
  return detail::transform_along_several<detail::TransformKind::complex>(
      "ifftn", detail::TransformDirection::inverse, a, lengths, options...);
}
auto ifftn(const ArrayLike auto& a, const FftOption auto&... options) {
  return kiln::ifftn(a, FftLengths(), options...);
}
auto ifftn(const Queue& queue, const ArrayLike auto& a, const FftLengths& lengths,
           const FftOption auto&... options) {
  return kiln::ifftn(a, lengths, options..., queue);
}
auto ifftn(const Queue& queue, const ArrayLike auto& a, const FftOption auto&... options) {
  return kiln::ifftn(a, FftLengths(), options..., queue);
}

/// The `rfft` along the last of some `Axes`, and then the `fft` along the others.
auto rfftn(const ArrayLike auto& a, const FftLengths& lengths, const FftOption auto&... options) {
  return detail::transform_along_several<detail::TransformKind::from_real>(
      "rfftn", detail::TransformDirection::forward, a, lengths, options...);
}
auto rfftn(const ArrayLike auto& a, const FftOption auto&... options) {
  return kiln::rfftn(a, FftLengths(), options...);
}
auto rfftn(const Queue& queue, const ArrayLike auto& a, const FftLengths& lengths,
           const FftOption auto&... options) {
  return kiln::rfftn(a, lengths, options..., queue);
}
auto rfftn(const Queue& queue, const ArrayLike auto& a, const FftOption auto&... options) {
  return kiln::rfftn(a, FftLengths(), options..., queue);
}

/// Its inverse: `irfftn(a, shape)` gives real numbers with those lengths along the axes.
auto irfftn(const ArrayLike auto& a, const FftLengths& lengths, const FftOption auto&... options) {
  return detail::transform_along_several<detail::TransformKind::to_real>(
      "irfftn", detail::TransformDirection::inverse, a, lengths, options...);
}
auto irfftn(const ArrayLike auto& a, const FftOption auto&... options) {
  return kiln::irfftn(a, FftLengths(), options...);
}
auto irfftn(const Queue& queue, const ArrayLike auto& a, const FftLengths& lengths,
            const FftOption auto&... options) {
  return kiln::irfftn(a, lengths, options..., queue);
}
auto irfftn(const Queue& queue, const ArrayLike auto& a, const FftOption auto&... options) {
  return kiln::irfftn(a, FftLengths(), options..., queue);
}

/// The `dct` along some `Axes`.
auto dctn(const ArrayLike auto& a, const FftLengths& lengths, const FftOption auto&... options) {
  return detail::transform_along_several<detail::TransformKind::cosine>(
      "dctn", detail::TransformDirection::forward, a, lengths, options...);
}
auto dctn(const ArrayLike auto& a, const FftOption auto&... options) {
  return kiln::dctn(a, FftLengths(), options...);
}
auto dctn(const Queue& queue, const ArrayLike auto& a, const FftLengths& lengths,
          const FftOption auto&... options) {
  return kiln::dctn(a, lengths, options..., queue);
}
auto dctn(const Queue& queue, const ArrayLike auto& a, const FftOption auto&... options) {
  return kiln::dctn(a, FftLengths(), options..., queue);
}

/// Its inverse.
auto idctn(const ArrayLike auto& a, const FftLengths& lengths, const FftOption auto&... options) {
  return detail::transform_along_several<detail::TransformKind::cosine>(
      "idctn", detail::TransformDirection::inverse, a, lengths, options...);
}
auto idctn(const ArrayLike auto& a, const FftOption auto&... options) {
  return kiln::idctn(a, FftLengths(), options...);
}
auto idctn(const Queue& queue, const ArrayLike auto& a, const FftLengths& lengths,
           const FftOption auto&... options) {
  return kiln::idctn(a, lengths, options..., queue);
}
auto idctn(const Queue& queue, const ArrayLike auto& a, const FftOption auto&... options) {
  return kiln::idctn(a, FftLengths(), options..., queue);
}

}  // namespace kiln::inline KILN_DETAIL_MODE

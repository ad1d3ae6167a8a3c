// The options of transforms. They follow the array and any lengths, in any order.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>

#include "kiln/arrays/detail/checks.hpp"
#include "kiln/arrays/options.hpp"

namespace kiln {

/// Which of a transform and its inverse is divided by the length. With `backward`, the default, it is the
/// inverse. With `ortho` each is divided by the square root, so that both keep the sum of squares.
enum class FftNorm : std::uint8_t { backward, ortho, forward };

/// One of the four cosine transforms: `DctType{3}`. The default is 2.
struct DctType {
  int number;
};

/// The lengths of a transform along each of its axes: a `Shape`, or a list such as `{64, 100}`.
class FftLengths {
 public:
  /// Those that the array has.
  FftLengths() = default;
  /// The given ones.
  FftLengths(std::initializer_list<detail::Extent> lengths) {
    detail::check_between("FftLengths", "the number of lengths", std::ssize(lengths), 0, max_rank);
    for (const detail::Extent length : lengths) values_[count_++] = length.value;
  }
  template <detail::ShapeLike S>
    requires(!std::integral<S>)
  FftLengths(const S& shape) {
    for (const Index length : detail::as_shape(shape)) values_[count_++] = length;
  }

  /// For Kiln's own use.
  std::span<const Index> values() const { return {values_, count_}; }

 private:
  Index values_[max_rank] = {};
  std::size_t count_ = 0;
};

namespace detail::option {

inline constexpr unsigned fft_norm = 1U << 16, dct_type = 1U << 17;
template <>
inline constexpr unsigned kind<FftNorm> = fft_norm;
template <>
inline constexpr unsigned kind<DctType> = dct_type;

}  // namespace detail::option

/// An `Axis`, an `FftNorm`, or `into(array)`. Also a length for a transform along one axis, `Axes` for one
/// along several, and a `DctType` for a cosine transform.
template <class O>
concept FftOption = detail::AnyOption<O>;

}  // namespace kiln

// Extents, positions and slices: the words in which views, arrays and ranges are measured.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "kiln/detail/abi/records.hpp"

namespace kiln {

/// One `Index` for each axis.
template <int Rank>
struct Shape : std::array<Index, Rank> {
  static_assert(Rank >= 0 && Rank <= max_rank, "kiln: a rank is at most 8");
  static constexpr int rank = Rank;

  /// Zeros, or the given value for each axis.
  constexpr Shape() : std::array<Index, Rank>{} {}
  constexpr Shape(const std::array<Index, Rank>& extents) : std::array<Index, Rank>(extents) {}
  template <std::integral... I>
    requires(sizeof...(I) == Rank && Rank > 0)
  constexpr Shape(I... extents) : std::array<Index, Rank>{static_cast<Index>(extents)...} {}

  /// The product of the extents.
  constexpr Index count() const {
    Index product = 1;
    for (int axis = 0; axis < Rank; ++axis) product *= (*this)[axis];
    return product;
  }
};

template <std::integral... I>
Shape(I...) -> Shape<sizeof...(I)>;
template <std::size_t Rank>
Shape(std::array<Index, Rank>) -> Shape<static_cast<int>(Rank)>;

/// An index along each axis.
template <int Rank>
using Position = Shape<Rank>;

/// The indices from `begin` up to but excluding `end`, `step` apart. A negative step counts down.
struct Slice {
  /// A bound that stands for the edge of the axis being sliced.
  static constexpr Index open = INT64_MIN;

  Index begin = open;
  Index end = open;
  Index step = 1;

  /// The whole axis.
  constexpr Slice() = default;
  /// From `first` to the end of the axis.
  constexpr explicit Slice(std::integral auto first) : begin(static_cast<Index>(first)) {}
  constexpr Slice(std::integral auto first, std::integral auto last)
      : begin(static_cast<Index>(first)), end(static_cast<Index>(last)) {}
  constexpr Slice(std::integral auto first, std::integral auto last, std::integral auto stride)
      : begin(static_cast<Index>(first)), end(static_cast<Index>(last)), step(static_cast<Index>(stride)) {}

  /// The same bounds with another step: `Slice{}.by(-1)` reverses an axis.
  constexpr Slice by(Index stride) const { return {begin, end, stride}; }
};

namespace detail {

/// What selects from an axis: an integer or a `Slice`.
template <class T>
concept Selector = std::integral<T> || std::same_as<T, Slice>;

template <class... S>
inline constexpr int slice_count = (0 + ... + int{std::is_same_v<S, Slice>});

/// An element of a braced shape, as in `zeros<float>({rows, v.size()})`. `Index` itself would refuse
/// unsigned values as narrowing.
struct Extent {
  constexpr Extent(std::integral auto extent) : value(static_cast<Index>(extent)) {}
  Index value;
};

template <std::integral I>
constexpr Shape<1> as_shape(I extent) {
  return extent;
}
template <std::integral I, std::size_t Rank>
  requires(Rank <= max_rank)
constexpr Shape<static_cast<int>(Rank)> as_shape(const std::array<I, Rank>& extents) {
  Shape<static_cast<int>(Rank)> shape;
  for (std::size_t axis = 0; axis < Rank; ++axis) shape[axis] = static_cast<Index>(extents[axis]);
  return shape;
}
template <int Rank>
constexpr Shape<Rank> as_shape(const Extent (&extents)[Rank]) {
  Shape<Rank> shape;
  for (int axis = 0; axis < Rank; ++axis) shape[axis] = extents[axis].value;
  return shape;
}

/// An integer, a `Shape` or a `std::array` of integers.
template <class S>
concept ShapeLike = requires(const S& shape) { detail::as_shape(shape); };

template <ShapeLike S>
inline constexpr int rank_of = decltype(detail::as_shape(std::declval<const S&>()))::rank;

template <int Rank>
constexpr Shape<Rank> row_major_strides(const Shape<Rank>& shape) {
  Shape<Rank> strides;
  std::uint64_t stride = 1;  // unsigned, since the extents of an empty shape may have any product
  for (int axis = Rank - 1; axis >= 0; --axis) {
    strides[axis] = static_cast<Index>(stride);
    stride *= static_cast<std::uint64_t>(shape[axis]);
  }
  return strides;
}

/// How many indices a slice with closed bounds and a nonzero step holds.
constexpr std::uint64_t length_of(const Slice& slice) {
  const auto begin = static_cast<std::uint64_t>(slice.begin);
  const auto end = static_cast<std::uint64_t>(slice.end);
  const auto step = static_cast<std::uint64_t>(slice.step);
  if (slice.step > 0) return slice.end > slice.begin ? (end - begin - 1) / step + 1 : 0;
  return slice.end < slice.begin ? (begin - end - 1) / -step + 1 : 0;
}

/// `slice` with its open bounds set to the edges of an axis.
constexpr Slice close_bounds(Slice slice, Index extent) {
  if (slice.begin == Slice::open) slice.begin = slice.step > 0 ? 0 : extent - 1;
  if (slice.end == Slice::open) slice.end = slice.step > 0 ? extent : -1;
  return slice;
}

constexpr bool fits(const Slice& slice, Index extent) {
  const Index shift = slice.step > 0 ? 0 : 1;  // counting down, the bounds run from extent - 1 to -1
  const auto inside = [&](Index bound) {
    return bound == Slice::open || (bound >= -shift && bound <= extent - shift);
  };
  return slice.step != 0 && inside(slice.begin) && inside(slice.end);
}

constexpr Index lesser(Index a, Index b) { return b < a ? b : a; }
/// One instruction on a GPU, where the above takes four.
constexpr int lesser32(int a, int b) { return b < a ? b : a; }

/// For a `count` that is not negative.
constexpr Index divide_up(Index count, Index size) { return count / size + (count % size != 0 ? 1 : 0); }

}  // namespace detail
}  // namespace kiln

template <int Rank>
struct std::tuple_size<kiln::Shape<Rank>> : std::integral_constant<std::size_t, Rank> {};
template <std::size_t axis, int Rank>
struct std::tuple_element<axis, kiln::Shape<Rank>> {
  using type = kiln::Index;
};

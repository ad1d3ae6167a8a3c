// The index spaces that kernels and loops run over, with their launch options.
#pragma once

#include <concepts>
#include <cstdint>
#include <span>

#include "kiln/kernel/shape.hpp"

namespace kiln {
namespace detail {

/// One axis of a launch: `extent` indices from `begin`, `step` apart.
struct RangeAxis {
  Index begin = 0;
  Index step = 1;
  Index extent = 0;
  /// 0 until it is given or chosen.
  Index group_size = 0;
  /// Filled in at launch.
  Index group_count = 0;
};

/// What the type of a range says about its launches.
struct Fixed {
  bool whole_groups = false;
  bool has_extents = false;
  bool has_group = false;
  Index extents[max_rank] = {};
  Index group[max_rank] = {};
};

/// Group sizes name the last axes; earlier ones get 1.
constexpr Index group_size_along(int axis, int rank, std::span<const Index> sizes) {
  const int unnamed = rank - static_cast<int>(sizes.size());
  return axis < unnamed ? 1 : sizes[axis - unnamed];
}

constexpr Fixed with_group(Fixed fixed, int rank, std::span<const Index> sizes) {
  fixed.has_group = true;
  for (int axis = 0; axis < rank; ++axis) fixed.group[axis] = group_size_along(axis, rank, sizes);
  return fixed;
}

inline constexpr Fixed whole_groups_only{.whole_groups = true};

#pragma GCC visibility push(default)

RangeAxis make_axis(const Slice& slice);
[[noreturn]] void refuse_extent(std::uint64_t extent);
/// Throws unless every size is positive.
void set_group_sizes(std::span<RangeAxis> axes, std::span<const Index> sizes);
/// The items that `groups` whole groups of `sizes` hold along each axis.
void grid_extents(std::span<const Index> groups, std::span<const Index> sizes, std::span<Index> extents);
/// Throws unless `counts`, which has the rank of a kernel's `Item`, is as long as `groups`.
void copy_grid(std::span<const Index> groups, std::span<Index> counts);

#pragma GCC visibility pop

template <std::integral I>
RangeAxis make_axis(I extent) {
  if constexpr (std::unsigned_integral<I> && sizeof(I) >= sizeof(Index)) {
    if (extent > INT64_MAX) refuse_extent(extent);
  }
  return {.extent = extent > 0 ? static_cast<Index>(extent) : 0};
}

}  // namespace detail

/// The indices of a launch or a loop: for each axis a count, or a `Slice` with both bounds. The last axis is
/// the fastest. Items past the end do not exist, so edge groups are smaller.
template <int Rank, detail::Fixed fixed = detail::Fixed{}>
class Range {
  static_assert(Rank >= 1 && Rank <= max_rank, "kiln: a range has from 1 to 8 axes");

 public:
  static constexpr int rank = Rank;

  /// For Kiln's own use.
  using Axes = std::array<detail::RangeAxis, Rank>;

  /// A count or a `Slice` for each axis, or a whole shape.
  template <detail::Selector... S>
    requires(sizeof...(S) == Rank && !fixed.has_extents && !fixed.has_group)
  Range(S... axes) : axes_{detail::make_axis(axes)...} {}

  Range(const Shape<Rank>& shape)
    requires(!fixed.has_extents && !fixed.has_group)
  {
    for (int axis = 0; axis < Rank; ++axis) axes_[axis] = detail::make_axis(shape[axis]);
  }

  /// This range in groups of the given size. Fewer sizes than axes name the last axes.
  template <std::integral... I>
    requires(sizeof...(I) > 0)
  [[nodiscard]] Range group(I... sizes) const {
    return group(Shape(sizes...));
  }

  template <int given>
  [[nodiscard]] Range group(const Shape<given>& sizes) const {
    static_assert(given <= Rank, "kiln: a group has at most as many axes as its range");
    static_assert(!fixed.has_group, "kiln: this range's group size is already fixed at compile time");
    Range result = *this;
    detail::set_group_sizes(result.axes_, sizes);
    return result;
  }

  /// The same, with sizes that the kernel is compiled for.
  template <Index... sizes>
    requires(sizeof...(sizes) > 0)
  [[nodiscard]] auto group() const {
    static_assert(((sizes > 0) && ...) && (sizes * ...) <= detail::max_group_items,
                  "kiln: a group has from 1 to 1024 items");
    constexpr Shape<sizeof...(sizes)> shape(sizes...);
    return Range<Rank, detail::with_group(fixed, Rank, shape)>(group(shape).axes_, label_);
  }

  /// This range with a name for failures and profilers. The text must last until the launch returns.
  [[nodiscard]] Range label(const char* text) const { return Range(axes_, text); }

  /// How many indices an axis has.
  Index extent(int axis) const { return axes_[axis].extent; }

  /// For Kiln's own use.
  Range(const Axes& axes, const char* label) : axes_(axes), label_(label) {}
  const Axes& axes() const { return axes_; }
  const char* label() const { return label_; }

 private:
  Axes axes_;
  const char* label_ = nullptr;
};

template <detail::Selector... S>
Range(S...) -> Range<sizeof...(S)>;
template <int Rank>
Range(Shape<Rank>) -> Range<Rank>;
template <std::size_t Rank>
Range(std::array<Index, Rank>) -> Range<static_cast<int>(Rank)>;

/// A range whose extents the kernel is compiled for.
template <Index... extents>
auto fixed_range() {
  static_assert(((extents >= 0) && ...), "kiln: a fixed extent is not negative");
  constexpr detail::Fixed fixed{.has_extents = true, .extents = {extents...}};
  return Range<sizeof...(extents), fixed>({detail::make_axis(extents)...}, nullptr);
}

/// A launch counted in whole groups: `Grid{rows, columns}.group(16, 16)`. With no `group`, `launch` chooses
/// their size.
class Grid {
 public:
  /// How many groups lie along each axis.
  template <std::integral... I>
    requires(sizeof...(I) >= 1 && sizeof...(I) <= max_rank)
  explicit Grid(I... groups) : groups_{detail::make_axis(groups).extent...}, rank_(sizeof...(I)) {}

  template <int Rank>
  explicit Grid(const Shape<Rank>& groups) : rank_(Rank) {
    for (int axis = 0; axis < Rank; ++axis) groups_[axis] = groups[axis];
  }

  /// As many whole groups as it takes to cover `shape`. The kernel sees the items past its end too.
  template <detail::ShapeLike S>
  static auto covering(const S& shape) {
    return Range<detail::rank_of<S>, detail::whole_groups_only>(detail::as_shape(shape));
  }
  template <int Rank>
  static auto covering(const detail::Extent (&shape)[Rank]) {
    return covering(detail::as_shape(shape));
  }

  /// This grid with a name for failures and profilers. The text must last until the launch returns.
  [[nodiscard]] Grid label(const char* text) const {
    Grid named = *this;
    named.label_ = text;
    return named;
  }

  /// The size of a group along each of the grid's axes.
  template <std::integral... I>
    requires(sizeof...(I) > 0)
  [[nodiscard]] auto group(I... sizes) const {
    return group(Shape(sizes...));
  }

  template <int Rank>
  [[nodiscard]] auto group(const Shape<Rank>& sizes) const {
    return covering(items(sizes)).label(label_).group(sizes);
  }

  /// The same, with sizes that the kernel is compiled for.
  template <Index... sizes>
    requires(sizeof...(sizes) > 0)
  [[nodiscard]] auto group() const {
    return covering(items(Shape(sizes...))).label(label_).template group<sizes...>();
  }

  /// For Kiln's own use.
  template <int Rank>
  Shape<Rank> groups() const {
    Shape<Rank> counts;
    detail::copy_grid({groups_, rank_}, counts);
    return counts;
  }
  const char* label() const { return label_; }

 private:
  template <int Rank>
  Shape<Rank> items(const Shape<Rank>& sizes) const {
    Shape<Rank> extents;
    detail::grid_extents({groups_, rank_}, sizes, extents);
    return extents;
  }

  Index groups_[max_rank] = {};
  std::size_t rank_;
  const char* label_ = nullptr;
};

namespace detail {

template <int Rank, Fixed fixed>
const Range<Rank, fixed>& as_range(const Range<Rank, fixed>& range) {
  return range;
}
template <Selector S>
Range<1> as_range(const S& axis) {
  return axis;
}
template <ShapeLike S>
  requires(!std::integral<S>)
Range<rank_of<S>> as_range(const S& shape) {
  return detail::as_shape(shape);
}
template <std::same_as<Grid> G>
Range<1> as_range(const G& /*grid*/) {
  static_assert(sizeof(G) == 0,
                "kiln: only launch chooses the size of a Grid's groups. Write Grid{n}.group(256)");
  return 0;
}

/// A `Range`, a sized `Grid`, a count, a `Slice` or a shape.
template <class R>
concept RangeLike = requires(const R& range) { detail::as_range(range); };

template <RangeLike R>
using RangeOf = std::remove_cvref_t<decltype(detail::as_range(std::declval<const R&>()))>;

}  // namespace detail
}  // namespace kiln

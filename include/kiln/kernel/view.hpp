// The strided, non-owning handle through which kernels reach memory.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "kiln/detail/abi/mode.hpp"
#include "kiln/detail/abi/origin.hpp"
#include "kiln/detail/abi/primitives.hpp"
#include "kiln/kernel/shape.hpp"

namespace kiln {
namespace detail {

/// What a view promises about the other ways to its memory.
enum class Promise : std::uint8_t { none, read_only, no_alias };

inline void require_index(Index index, Index extent) {
  if (static_cast<std::uint64_t>(index) >= static_cast<std::uint64_t>(extent)) kiln_fail_index(index, extent);
}

inline namespace KILN_DETAIL_MODE {

/// Checks an index if the build, the kernel or the device asks for that. Found through its first argument.
inline void check_index(Mode /*mode*/, Index index, Index extent) {
  if constexpr (has_plugin) {
    kiln_check_index(index, extent);
  } else if constexpr ((build_options & bit(KernelOption::bounds_checks)) != 0) {
    require_index(index, extent);
  }
}

}  // namespace KILN_DETAIL_MODE
}  // namespace detail

/// A pointer with an extent and a stride, in elements, for each axis. It is plain data and owns nothing.
template <class T, int Rank = 1, detail::Promise promise = detail::Promise::none>
class View {
 public:
  /// The type of the elements, with any `const`.
  using element_type = T;
  /// The same without `const`.
  using value_type = std::remove_cv_t<T>;
  static constexpr int rank = Rank;

  constexpr View() = default;
  /// Dense and row-major.
  constexpr View(T* data, const Shape<Rank>& shape) : View(data, shape, detail::row_major_strides(shape)) {}
  constexpr View(T* data, const Shape<Rank>& shape, const Shape<Rank>& strides)
      : View(data, shape, strides, {}) {}
  /// For Kiln's own use.
  constexpr View(T* data, const Shape<Rank>& shape, const Shape<Rank>& strides, detail::Origin origin)
      : data_(data),
        tag_(Rank, sizeof(T), origin, checksum(data, shape, strides)),
        shape_(shape),
        strides_(strides) {}
  constexpr detail::Origin origin() const { return tag_.origin(); }

  /// Adds `const`, or makes or drops a promise.
  template <class U, detail::Promise other>
    requires(std::is_same_v<U, T> || std::is_same_v<const U, T>)
  constexpr View(const View<U, Rank, other>& view)
      : View(view.data(), view.shape(), view.strides(), view.origin()) {}

  /// The element at index 0 of every axis.
  constexpr T* data() const { return data_; }
  /// The extent of each axis.
  constexpr const Shape<Rank>& shape() const { return shape_; }
  /// The stride of each axis.
  constexpr const Shape<Rank>& strides() const { return strides_; }
  /// The extent of one axis.
  constexpr Index extent(int axis) const { return shape_[axis]; }
  /// The stride of one axis.
  Index stride(int axis) const {
    return axis == Rank - 1 ? detail::kiln_last_stride(strides_[axis]) : strides_[axis];
  }
  /// The number of elements.
  constexpr Index size() const { return empty() ? 0 : shape_.count(); }
  /// Whether an extent is 0.
  constexpr bool empty() const {
    bool any_zero = false;
    for (int axis = 0; axis < Rank; ++axis) any_zero |= shape_[axis] == 0;
    return any_zero;
  }

  /// Whether the elements lie in row-major order with no gaps.
  constexpr bool is_contiguous() const {
    if (empty()) return true;
    const Shape<Rank> dense = detail::row_major_strides(shape_);
    for (int axis = 0; axis < Rank; ++axis) {
      if (shape_[axis] != 1 && strides_[axis] != dense[axis]) return false;
    }
    return true;
  }

  /// One element. The indices are checked on `check`, and in kernels compiled with bounds checks.
  template <class Mode = detail::Mode, std::convertible_to<Index>... I>
  T& operator()(I... indices) const {
    static_assert(sizeof...(I) == Rank, "kiln: give a view one index for each of its axes");
    static_assert((!std::is_floating_point_v<I> && ...), "kiln: an index is an integer");
    Index offset = 0;
    [[maybe_unused]] int axis = 0;
    ((offset += offset_of(Mode{}, axis++, static_cast<Index>(indices))), ...);
    return base()[offset];
  }

  template <class Mode = detail::Mode>
  T& operator()(const Position<Rank>& position) const {
    return element<Mode>(position, std::make_index_sequence<Rank>{});
  }

  /// One element of a view with one axis.
  template <class Mode = detail::Mode>
    requires(Rank == 1)
  T& operator[](Index index) const {
    return operator()<Mode>(index);
  }

  /// One element, with the indices always checked.
  template <std::integral... I>
  T& at(I... indices) const {
    [[maybe_unused]] int axis = 0;
    (detail::require_index(static_cast<Index>(indices), shape_[axis++]), ...);
    return (*this)(indices...);
  }

  /// Part of this view. A `Slice` narrows its axis, an integer removes it, and later axes are kept whole.
  template <class Mode = detail::Mode, detail::Selector... S>
  auto slice(S... selectors) const {
    constexpr int given = sizeof...(S);
    static_assert(given <= Rank, "kiln: a slice takes at most one selector for each axis");
    Part<Rank - given + detail::slice_count<S...>> part;
    int axis = 0;
    (select(Mode{}, part, axis++, selectors), ...);
    for (; axis < Rank; ++axis) part.keep(shape_[axis], stride(axis));
    return View<T, decltype(part.shape)::rank, promise>(data_ + part.offset, part.shape, part.strides,
                                                        origin());
  }

 private:
  static constexpr std::uint64_t checksum([[maybe_unused]] T* data, [[maybe_unused]] const Shape<Rank>& shape,
                                          [[maybe_unused]] const Shape<Rank>& strides) {
    std::uint64_t sum = 0;
    if constexpr (Rank == 0) {
      if (!std::is_constant_evaluated())
        sum = detail::ViewTag::add(sum, reinterpret_cast<std::uintptr_t>(data));
    } else {
      [&]<std::size_t... axis>(std::index_sequence<axis...>) {
        ((sum = detail::ViewTag::add(detail::ViewTag::add(sum, shape[axis]), strides[axis])), ...);
      }(std::make_index_sequence<Rank>{});
    }
    return sum;
  }

  template <int PartRank>
  struct Part {
    Shape<PartRank> shape, strides;
    Index offset = 0;
    int axes = 0;

    void keep(Index extent, Index stride) {
      shape[axes] = extent;
      strides[axes++] = stride;
    }
  };

  template <class Mode, int PartRank>
  void select(Mode mode, Part<PartRank>& part, int axis, Index index) const {
    part.offset += offset_of(mode, axis, index);
  }

  template <class Mode, int PartRank>
  void select(Mode /*mode*/, Part<PartRank>& part, int axis, const Slice& slice) const {
    if (!detail::fits(slice, shape_[axis])) {
      detail::kiln_fail("slice: a bound is outside the view, or the step is 0", nullptr, 0);
    }
    const Slice closed = detail::close_bounds(slice, shape_[axis]);
    const auto length = static_cast<Index>(detail::length_of(closed));
    if (length > 0) part.offset += closed.begin * stride(axis);
    part.keep(length, stride(axis) * (length > 1 ? slice.step : 1));
  }

  template <class Mode>
  Index offset_of(Mode mode, int axis, Index index) const {
    check_index(mode, index, shape_[axis]);
    return index * stride(axis);
  }

  template <class Mode, std::size_t... axes>
  T& element([[maybe_unused]] const Position<Rank>& position, std::index_sequence<axes...>) const {
    return operator()<Mode>(position[axes]...);
  }

  T* base() const {
    if constexpr (promise == detail::Promise::read_only) {
      return static_cast<T*>(detail::kiln_read_only(data_));
    } else if constexpr (promise == detail::Promise::no_alias) {
      return static_cast<T*>(detail::kiln_no_alias(const_cast<value_type*>(data_)));
    } else {
      return data_;
    }
  }

  // The runtime reads these from a launch's arguments, in this order.
  T* data_ = nullptr;
  detail::ViewTag tag_;
  Shape<Rank> shape_;
  Shape<Rank> strides_;
};

/// The same view, for a launch that is not to wait for other queues' work on its array.
template <class T, int Rank, detail::Promise promise>
[[nodiscard]] View<T, Rank, promise> unordered(const View<T, Rank, promise>& view) {
  return {view.data(), view.shape(), view.strides(), {view.origin().serial, true}};
}

/// A view of memory that nothing writes while the kernel runs. GPUs may read it through a faster cache.
template <class T, int Rank = 1>
using ReadOnlyView = View<const T, Rank, detail::Promise::read_only>;

/// A view of memory that the kernel reaches through no other argument or capture.
template <class T, int Rank = 1>
using NoAliasView = View<T, Rank, detail::Promise::no_alias>;

}  // namespace kiln

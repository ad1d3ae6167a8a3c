// The part of a matrix in memory that a tile is loaded from, stored to, or multiplied by.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kiln/group/tile/share.hpp"
#include "kiln/kernel/view.hpp"

namespace kiln {
namespace detail {

/// One axis of a `Window`.
struct WindowAxis {
  /// The matrix's index at the window's 0.
  Index start;
  Index extent;
  Index stride;

  bool holds(Index at) const {
    return static_cast<std::uint64_t>(start + at) < static_cast<std::uint64_t>(extent);
  }
  bool holds_all(Index count) const { return start >= 0 && start + count <= extent; }
  /// The window's first index inside the matrix, and the first after it.
  Index begin() const { return start < 0 ? -start : 0; }
  Index end() const { return extent - start; }
};

/// The indices of a window's axis that are inside the matrix, counted from an item's `own`. Testing a
/// constant against these takes one instruction, where a `WindowAxis` takes four.
class Stretch {
 public:
  Stretch(const WindowAxis& axis, Index length, unsigned own) {
    const auto first = static_cast<unsigned>(lesser(axis.begin(), length));
    const Index end = lesser(axis.end(), length);
    before_ = own - first;
    count_ = end > first ? static_cast<unsigned>(end) - first : 0;
  }

  bool holds(unsigned fixed) const { return before_ + fixed < count_; }

 private:
  unsigned before_, count_;
};

}  // namespace detail

/// `M` by `N` elements of a matrix, which may reach over its edges. `window` makes one.
template <class T, int M, int N>
class Window {
  static_assert(M > 0 && N > 0, "kiln: the extents of a window are positive");

 public:
  /// The type of the elements, without `const`.
  using value_type = std::remove_cv_t<T>;
  /// The extents.
  static constexpr int rows = M, columns = N;

  /// The same elements, with rows and columns exchanged.
  Window<T, N, M> transposed() const { return {data, across, down}; }

  /// For Kiln's own use.
  bool holds(Index row, Index column) const { return down.holds(row) && across.holds(column); }
  bool is_whole() const { return down.holds_all(M) && across.holds_all(N); }
  T* address(Index row, Index column) const {
    return data + ((down.start + row) * down.stride + (across.start + column) * across.stride);
  }
  // Whether each `count` elements of a row can be moved at once.
  bool has_aligned_rows(unsigned count) const {
    const auto bytes = reinterpret_cast<std::uintptr_t>(data);
    return (across.stride == 1) &&
           (count * sizeof(T) <= alignof(T) ||
            ((bytes % (count * sizeof(T)) == 0) && ((across.start | down.stride) % count == 0)));
  }
  // Calls `f(element)` if the element is inside both the window and the matrix.
  template <class F>
  void visit(detail::TilePlace own, detail::TilePlace fixed, const F& f) const {
    const Index start = (down.start + own.row) * down.stride + (across.start + own.column) * across.stride;
    const bool has_row = detail::Stretch(down, M, own.row).holds(fixed.row);
    const bool has_column = detail::Stretch(across, N, own.column).holds(fixed.column);
    if (has_row && has_column) f(data[start + fixed.row * down.stride + fixed.column * across.stride]);
  }
  // Calls `take(i, j, value)` for a small block, with zeros for what lies outside.
  template <class Take>
  void read(detail::TilePlace own, detail::TilePlace fixed, detail::TilePlace size, bool /*is_padded*/,
            const Take& take) const {
    detail::each_slot(size.row, [&](unsigned i) {
      detail::each_slot(size.column, [&](unsigned j) {
        auto value = detail::zero<value_type>();
        visit(own, {fixed.row + i, fixed.column + j}, [&](const T& element) { value = element; });
        take(i, j, value);
      });
    });
  }
  const Window& unswizzled() const { return *this; }
  T* data;
  detail::WindowAxis down, across;
};

/// The `M` by `N` elements from (`row`, `column`) on of a view with any strides, a `Local`, or a captured
/// `Array`. Nothing outside the matrix is touched: it reads as zero, and is not written. With one
/// row or column, the window may lie in a view with one axis.
template <int M, int N, class Matrix>
auto window(const Matrix& matrix, Index row = 0, Index column = 0) {
  if constexpr (requires { matrix.view(); }) {
    return kiln::window<M, N>(matrix.view(), row, column);
  } else if constexpr (requires { requires Matrix::rank == 2; }) {
    // Unlike `stride`, `strides` gives the kernel no second variant. Tiles test for dense rows themselves.
    return Window<typename Matrix::element_type, M, N>{matrix.data(),
                                                       {row, matrix.extent(0), matrix.strides()[0]},
                                                       {column, matrix.extent(1), matrix.strides()[1]}};
  } else if constexpr (requires { requires Matrix::rank == 1 && (M == 1 || N == 1); }) {
    const detail::WindowAxis along{N == 1 ? row : column, matrix.extent(0), matrix.strides()[0]};
    const detail::WindowAxis other{N == 1 ? column : row, 1, 1};
    return Window<typename Matrix::element_type, M, N>{matrix.data(), N == 1 ? along : other,
                                                       N == 1 ? other : along};
  } else {
    static_assert(sizeof(Matrix) == 0, "kiln: a tile lies in a matrix: a view or a Local with two axes");
    return Window<float, M, N>{};
  }
}

namespace detail {

template <class X>
inline constexpr bool is_window = false;
template <class T, int M, int N>
inline constexpr bool is_window<Window<T, M, N>> = true;

}  // namespace detail
}  // namespace kiln

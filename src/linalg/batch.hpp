// A batch of matrices with no element type, and the views that the drivers take of it.
#pragma once

#include <cstddef>
#include <utility>

#include "kiln/linalg/kernels/arguments.hpp"
#include "kiln/runtime/buffer.hpp"

namespace kiln::detail::linalg {

/// It owns nothing: the `Operation` keeps its memory. Its strides count elements.
struct Batch {
  bool empty() const { return count == 0 || rows == 0 || columns == 0; }

  Batch block(Index top, Index left, Index height, Index width) const {
    Batch part = *this;
    if (height > 0 && width > 0) part.data += (top * row_stride + left * column_stride) * element_bytes;
    part.rows = height;
    part.columns = width;
    return part;
  }
  /// The block that reaches to the last row and column.
  Batch corner(Index top, Index left) const { return block(top, left, rows - top, columns - left); }
  Batch first_rows(Index height) const { return block(0, 0, height, columns); }
  Batch first_columns(Index width) const { return block(0, 0, rows, width); }

  Batch transposed() const {
    Batch other = *this;
    std::swap(other.rows, other.columns);
    std::swap(other.row_stride, other.column_stride);
    return other;
  }
  Batch upside_down() const {
    Batch other = block(rows - 1, 0, rows, columns);
    other.row_stride = -row_stride;
    return other;
  }
  /// As a column.
  Batch diagonal() const {
    Batch other = first_columns(1);
    other.row_stride += column_stride;
    return other;
  }

  template <class T>
  T* first() const {
    return reinterpret_cast<T*>(data);
  }
  operator Read() const { return {data, batch_stride, row_stride, column_stride}; }
  operator Written() const { return {data, batch_stride, row_stride, column_stride}; }

  const Buffer* buffer = nullptr;
  std::byte* data = nullptr;
  Index element_bytes = 0;
  Index count = 0, rows = 0, columns = 0;
  Index batch_stride = 0, row_stride = 0, column_stride = 0;
};

}  // namespace kiln::detail::linalg

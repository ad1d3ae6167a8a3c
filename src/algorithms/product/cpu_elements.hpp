// Moves the elements of a CPU's product to and from the lanes that it computes in.
//
// A complex product is computed as a real one (Van Zee, "Implementing high-performance complex matrix
// multiplication via the 1m method", 2020). The parts of `a` and of `c` count as columns of their own, and an
// element x + iy of `b` becomes the two rows (x, y) and (-y, x).
#pragma once

#include "algorithms/product/product.hpp"

namespace kiln::detail {

/// A rectangle of an operand. Its strides count elements.
struct Rectangle {
  void* data;
  Index row_stride, column_stride, rows, columns;

  Rectangle transposed() const { return {data, column_stride, row_stride, columns, rows}; }
};

/// The routines for one type of factor. In lanes, rows are dense and `pitch` apart.
template <class Lane>
struct Conversions {
  /// Copies the elements as they are.
  void (*widen)(Lane* to, Index pitch, const Rectangle& from);
  /// Copies those of `b`, in the form that the product needs.
  void (*pack)(Lane* to, Index pitch, const Rectangle& from, const Product& product);
  /// `to = alpha * sums + beta * to`.
  void (*finish)(const Rectangle& to, const Lane* sums, Index pitch, const Product& product);
};

/// `Lane` is the unsigned or real type of the product's sums.
template <class Lane>
Conversions<Lane> conversions_for(const Product& product);

}  // namespace kiln::detail

// Block sparse rows (BSR): a sparse matrix whose entries are dense blocks of one shape.
#pragma once

#include <utility>

#include "kiln/sparse/operations.hpp"

namespace kiln {

/// How a kernel sees a `BsrMatrix`. `offsets` and `columns` are as in CSR, but count blocks.
template <class T, class I = std::int32_t>
struct BsrView {
  Shape<2> shape;
  View<const I> offsets, columns;
  /// By block, by row within it, and by column.
  View<T, 3> values;

  /// An element, which is zero unless its block is stored. It takes a binary search.
  T operator()(Index row, Index column) const {
    const Index height = values.extent(1), width = values.extent(2), line = row / height;
    return detail::look_up(columns, values.slice(Slice{}, row % height, column % width), offsets(line),
                           offsets(line + 1), column / width);
  }
};

/// A matrix on one device that stores only some of its blocks. Copying it shares them.
template <class T, class I = std::int32_t>
class BsrMatrix {
 public:
  /// The numbers of rows and of columns.
  Shape<2> shape() const {
    return {pattern_->shape[0] * values_.extent(1), pattern_->shape[1] * values_.extent(2)};
  }
  /// The number of rows for axis 0, and of columns for axis 1.
  Index extent(int axis) const { return shape()[axis]; }
  /// How many elements the stored blocks have, whether or not they are zero.
  Index nnz() const { return values_.size(); }
  /// The device that holds it.
  Device device() const { return pattern_->device(); }
  /// The blocks, by row of blocks and then by column.
  const Array<T, 3>& values() const { return values_; }
  /// Where each row of blocks starts, and then the number of blocks.
  const Array<I>& offsets() const { return pattern_->offsets; }
  /// The column of each block, counted in blocks.
  const Array<I>& columns() const { return pattern_->indices; }
  /// What a kernel may capture.
  BsrView<T, I> view() const { return {shape(), offsets().view(), columns().view(), values_.view()}; }

  /// For Kiln's own use.
  BsrMatrix(detail::SharedPattern<I> pattern, Array<T, 3> values)
      : pattern_(std::move(pattern)), values_(std::move(values)) {}
  const detail::SharedPattern<I>& pattern() const { return pattern_; }

 private:
  friend BsrView<T, I> kiln_adapt(const BsrMatrix& matrix, Adapter& adapt) {
    detail::Submission::of(adapt).use(matrix.device());
    return matrix.view();
  }

  detail::SharedPattern<I> pattern_;
  Array<T, 3> values_;
};

namespace detail {

/// How many blocks lie along each axis. Throws unless they tile the matrix.
[[gnu::visibility("default")]] Shape<2> count_blocks(const char* operation, const Shape<2>& shape,
                                                     const Shape<2>& block);

}  // namespace detail

inline namespace KILN_DETAIL_MODE {

/// Shares the arrays, after a wait to check them. `values` has the shape {blocks, height, width}.
template <class T, class I>
[[nodiscard]] BsrMatrix<T, I> bsr_matrix(const Shape<2>& shape, const Array<I>& offsets,
                                         const Array<I>& columns, const Array<T, 3>& values) {
  const Shape<2> blocks = detail::count_blocks("bsr_matrix", shape, {values.extent(1), values.extent(2)});
  const Array<T> corners = values.slice(Slice{}, 0, 0);
  const auto pattern =
      detail::from_lines<SparseFormat::csr>("bsr_matrix", blocks, offsets, columns, corners).pattern();
  return {pattern, values.empty() ? Array<T, 3>(values.shape(), pattern->device()) : values};
}

/// A copy that stores each block of the given shape that has an entry.
template <SparseFormat Format, class T, class I>
[[nodiscard]] BsrMatrix<T, I> to_bsr(const SparseMatrix<Format, T, I>& matrix, const Shape<2>& block) {
  const Shape<2> blocks = detail::count_blocks("to_bsr", matrix.shape(), block);
  const Queue& queue = matrix.device().default_queue();
  const CooMatrix<T, I> entries = kiln::to_coo(matrix);
  const Array<Index> keys(entries.nnz(), matrix.device());
  const auto find_key = [=](Index k, CooView<T, I> a, View<Index> keys) {
    keys(k) = a.rows(k) / block[0] * blocks[1] + a.columns(k) / block[1];
  };
  kiln::parallel_for(keys.size(), find_key, entries, keys);
  const auto stored = kiln::unique(keys);
  const auto values = kiln::zeros<T>(queue, {stored.size(), block[0], block[1]});
  const auto place = [=](Index k, CooView<T, I> a, auto keys, auto stored, View<T, 3> values) {
    const auto at =
        detail::partition_point<Index>(0, stored.size(), [&](Index b) { return stored(b) < keys(k); });
    values(at, a.rows(k) % block[0], a.columns(k) % block[1]) = a.values(k);
  };
  kiln::parallel_for(keys.size(), detail::differentiable(place), entries, keys, stored, values);
  return {detail::pattern_of_keys<I>("to_bsr", blocks, stored), values};
}

/// A copy with an entry for each element of each block.
template <class T, class I>
[[nodiscard]] CsrMatrix<T, I> to_csr(const BsrMatrix<T, I>& matrix) {
  const Array<Index> keys(matrix.nnz(), matrix.device());
  const Array<T> values(matrix.nnz(), matrix.device());
  const auto place = [](Index k, Index y, Index x, BsrView<T, I> a, View<Index> keys, View<T> values) {
    const Index height = a.values.extent(1), width = a.values.extent(2);
    const Index line = detail::line_of(a.offsets, k), first = a.offsets(line);
    const Index at = (first * height + y * (a.offsets(line + 1) - first) + k - first) * width + x;
    keys(at) = (line * height + y) * a.shape[1] + a.columns(k) * width + x;
    values(at) = a.values(k, y, x);
  };
  kiln::parallel_for(matrix.values().shape(), detail::differentiable(place), matrix, keys, values);
  return {detail::pattern_of_keys<I>("to_csr", matrix.shape(), keys), values};
}

template <class T, class I>
[[nodiscard]] Array<T, 2> to_dense(const BsrMatrix<T, I>& matrix) {
  return kiln::to_dense(kiln::to_csr(matrix));
}

template <class F, class T, class I>
[[nodiscard]] auto map(const F& f, const BsrMatrix<T, I>& matrix) {
  detail::require_zero("map", f(T{}));
  return BsrMatrix(matrix.pattern(), kiln::copy(kiln::map(f, matrix.values())));
}

template <class T, class I, class Init, class Op>
[[nodiscard]] auto reduce(const BsrMatrix<T, I>& matrix, const Init& init, const Op& op) {
  return detail::with_zeros(kiln::reduce(matrix.values(), init, op), matrix.shape().count() - matrix.nnz(),
                            op);
}
template <class T, class I>
[[nodiscard]] auto sum(const BsrMatrix<T, I>& matrix) {
  return kiln::sum(matrix.values());
}

/// One iteration finds a whole row, so this suits rows of similar lengths.
template <class T, class I>
[[nodiscard]] Array<T> matmul(const BsrMatrix<T, I>& matrix, const Array<T>& x) {
  detail::check_product_shapes("matmul", matrix.shape(), x.size(), matrix.extent(0));
  const Array<T> y(matrix.extent(0), matrix.device());
  const auto multiply_row = [](Index row, BsrView<T, I> a, View<const T> x, View<T> y) {
    using Sum = detail::Widened<T>;
    const Index height = a.values.extent(1), width = a.values.extent(2), line = row / height;
    Sum total{};
    for (Index k = a.offsets(line); k < a.offsets(line + 1); ++k) {
      for (Index j = 0; j < width; ++j)
        total +=
            static_cast<Sum>(a.values(k, row % height, j)) * static_cast<Sum>(x(a.columns(k) * width + j));
    }
    y(row) = static_cast<T>(total);
  };
  kiln::parallel_for(y.size(), detail::differentiable(multiply_row), matrix, x, y);
  return y;
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln

// The shared handle on a sparse matrix, and the functions that make one from its arrays.
#pragma once

#include <concepts>
#include <cstdint>
#include <utility>

#include "kiln/arrays/search.hpp"
#include "kiln/sparse/pattern.hpp"

namespace kiln {

/// Compressed rows, compressed columns, or a row and a column for each entry.
enum class SparseFormat : std::uint8_t { csr, csc, coo };

/// A matrix on one device that stores only some elements, sorted and each once. Copying it shares them. Their
/// values may be written, but not their places. In a launch it arrives as a `CsrView`, `CscView` or
/// `CooView`.
template <SparseFormat Format, class T, class I = std::int32_t>
class SparseMatrix {
  static_assert(std::same_as<I, std::int32_t> || std::same_as<I, std::int64_t>,
                "kiln: the indices of a sparse matrix are std::int32_t or std::int64_t");

 public:
  /// The type of the entries.
  using value_type = T;
  /// The type of the offsets, rows and columns.
  using index_type = I;
  static constexpr SparseFormat format = Format;

  /// The numbers of rows and of columns.
  Shape<2> shape() const {
    const Shape<2>& lines = pattern_->shape;
    return Format == SparseFormat::csc ? Shape(lines[1], lines[0]) : lines;
  }
  /// The number of rows for axis 0, and of columns for axis 1.
  Index extent(int axis) const { return shape()[axis]; }
  /// How many entries are stored, whether or not they are zero.
  Index nnz() const { return values_.size(); }
  /// The device that holds it.
  Device device() const { return pattern_->device(); }

  /// The value of each entry.
  const Array<T>& values() const { return values_; }
  /// Where each row, or in CSC each column, starts, and then `nnz()`.
  const Array<I>& offsets() const { return pattern_->offsets; }
  /// The row of each entry.
  const Array<I>& rows() const
    requires(Format != SparseFormat::csr)
  {
    return Format == SparseFormat::coo ? coo_rows_ : pattern_->indices;
  }
  /// The column of each entry.
  const Array<I>& columns() const
    requires(Format != SparseFormat::csc)
  {
    return pattern_->indices;
  }

  /// What a kernel may capture.
  auto view() const {
    if constexpr (Format == SparseFormat::csr) {
      return CsrView<T, I>{shape(), offsets().view(), columns().view(), values_.view()};
    } else if constexpr (Format == SparseFormat::csc) {
      return CscView<T, I>{shape(), offsets().view(), rows().view(), values_.view()};
    } else {
      return CooView<T, I>{shape(), rows().view(), columns().view(), values_.view()};
    }
  }

  /// The transpose, which shares the entries: CSR for a CSC matrix, and CSC for the others.
  [[nodiscard]] auto transposed() const {
    return SparseMatrix<Format == SparseFormat::csc ? SparseFormat::csr : SparseFormat::csc, T, I>(pattern_,
                                                                                                   values_);
  }

  /// A matrix with entries in the same places, which shares `values`.
  template <class U>
  [[nodiscard]] SparseMatrix<Format, U, I> with_values(const Array<U>& values) const {
    detail::check_sparse_length("with_values", "values", values.size(), nnz(), "one for each entry");
    if (!values.empty()) detail::Submission("with_values", &device().default_queue()).use(values.device());
    return {pattern_, values.empty() ? Array<U>(0, device()) : values, coo_rows_};
  }

  /// For Kiln's own use.
  SparseMatrix(detail::SharedPattern<I> pattern, Array<T> values, Array<I> coo_rows = {})
      : pattern_(std::move(pattern)), values_(std::move(values)), coo_rows_(std::move(coo_rows)) {}
  const detail::SharedPattern<I>& pattern() const { return pattern_; }

 private:
  friend auto kiln_adapt(const SparseMatrix& matrix, Adapter& adapt) {
    detail::Submission::of(adapt).use(matrix.device());
    return matrix.view();
  }

  detail::SharedPattern<I> pattern_;
  Array<T> values_;
  Array<I> coo_rows_;
};

/// A matrix that is stored row by row.
template <class T, class I = std::int32_t>
using CsrMatrix = SparseMatrix<SparseFormat::csr, T, I>;
/// A matrix that is stored column by column.
template <class T, class I = std::int32_t>
using CscMatrix = SparseMatrix<SparseFormat::csc, T, I>;
/// A matrix that stores the row and the column of each entry.
template <class T, class I = std::int32_t>
using CooMatrix = SparseMatrix<SparseFormat::coo, T, I>;

namespace detail::inline KILN_DETAIL_MODE {

template <SparseFormat Format, class T, class I>
SparseMatrix<Format, T, I> assemble(const SharedPattern<I>& pattern, const Array<T>& values) {
  if constexpr (Format == SparseFormat::coo) {
    return {pattern, values, detail::keys_of<I>(*pattern, 1, 0)};
  } else {
    return {pattern, values};
  }
}

/// Checks what the host can, and puts arrays with no entries on the matrix's device.
template <class T, class I>
void check_arrays(const char* operation, const Shape<2>& shape, Array<I>& first, Array<I>& second,
                  Array<T>& values) {
  check_sparse_size(operation, shape, values.size(), std::numeric_limits<I>::max());
  check_sparse_length(operation, "indices", second.size(), values.size(), "one for each value");
  Submission submission(operation, nullptr);
  detail::adapt_all(submission, first, second, values);
  if (!values.empty()) return;
  second = Array<I>(0, submission.queue().device());
  values = Array<T>(0, submission.queue().device());
}

template <SparseFormat Format, class T, class I>
SparseMatrix<Format, T, I> from_lines(const char* operation, const Shape<2>& shape, Array<I> offsets,
                                      Array<I> indices, Array<T> values) {
  constexpr int axis = Format == SparseFormat::csr ? 0 : 1;
  detail::check_arrays(operation, shape, offsets, indices, values);
  check_sparse_length(operation, "offsets", offsets.size(), shape[axis] + 1,
                      axis == 0 ? "one more than the rows" : "one more than the columns");
  const Shape<2> lines(shape[axis], shape[1 - axis]);
  detail::check_lines(operation, lines, 1 - axis, offsets, indices);
  return {detail::make_pattern(lines, offsets, indices), values};
}

template <class I>
void check_coordinates(const Shape<2>& shape, int axis, const Array<I>& indices) {
  const auto is_outside = [extent = shape[axis]](Index k, View<const I> indices) {
    return indices(k) < 0 || indices(k) >= extent;
  };
  const Index entry = detail::first_bad(indices.size(), is_outside, indices);
  if (entry < indices.size()) refuse_entry("coo_matrix", entry, axis, indices.get(entry), shape[axis]);
}

template <class T, class I>
CooMatrix<T, I> from_coordinates(const Shape<2>& shape, Array<I> rows, Array<I> columns, Array<T> values) {
  detail::check_arrays("coo_matrix", shape, rows, columns, values);
  check_sparse_length("coo_matrix", "row indices", rows.size(), values.size(), "one for each value");
  detail::check_coordinates(shape, 0, rows);
  detail::check_coordinates(shape, 1, columns);
  const Queue& queue = values.device().default_queue();

  const auto key_of = [length = shape[1]](I row, I column) { return row * length + column; };
  const auto keys = kiln::copy(queue, kiln::map(key_of, rows, columns));
  const auto order = kiln::argsort(keys);
  const auto sorted = detail::pick(queue, keys, order);
  const auto distinct = kiln::unique(sorted);

  const Array<T> sums(distinct.size(), queue.device());
  const auto add_equals = [](Index k, auto distinct, auto sorted, auto order, auto values, auto sums) {
    Index next =
        detail::partition_point<Index>(k, sorted.size(), [&](Index at) { return sorted(at) < distinct(k); });
    T sum = values(order(next));
    while (++next < sorted.size() && sorted(next) == distinct(k))
      sum = detail::combine(plus, sum, values(order(next)));
    sums(k) = sum;
  };
  kiln::parallel_for(sums.size(), detail::differentiable(add_equals), distinct, sorted, order, values, sums);
  return detail::assemble<SparseFormat::coo>(detail::pattern_of_keys<I>("coo_matrix", shape, distinct), sums);
}

}  // namespace detail::inline KILN_DETAIL_MODE

inline namespace KILN_DETAIL_MODE {

/// Shares the arrays, after a wait to check them. The columns of each row must ascend.
template <class T, class I>
[[nodiscard]] CsrMatrix<T, I> csr_matrix(const Shape<2>& shape, const Array<I>& offsets,
                                         const Array<I>& columns, const Array<T>& values) {
  return detail::from_lines<SparseFormat::csr>("csr_matrix", shape, offsets, columns, values);
}

/// Likewise. The rows of each column must ascend.
template <class T, class I>
[[nodiscard]] CscMatrix<T, I> csc_matrix(const Shape<2>& shape, const Array<I>& offsets, const Array<I>& rows,
                                         const Array<T>& values) {
  return detail::from_lines<SparseFormat::csc>("csc_matrix", shape, offsets, rows, values);
}

/// Copies entries that come in any order. Those in one place are added, in their order.
template <class T, class I>
[[nodiscard]] CooMatrix<T, I> coo_matrix(const Shape<2>& shape, const Array<I>& rows, const Array<I>& columns,
                                         const Array<T>& values) {
  return detail::from_coordinates(shape, rows, columns, values);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln

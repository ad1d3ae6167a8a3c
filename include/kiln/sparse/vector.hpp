// A sparse vector, which is kept as a sparse matrix of one row.
#pragma once

#include "kiln/arrays/gather.hpp"
#include "kiln/arrays/vectors.hpp"
#include "kiln/sparse/operations.hpp"

namespace kiln {

/// How a kernel sees a sparse vector. Entry `k` is at `indices(k)`, and those ascend.
template <class T, class I = std::int32_t>
struct SparseVectorView {
  Index size;
  View<const I> indices;
  View<T> values;

  /// An element, which is zero unless it is stored. It takes a binary search.
  T operator()(Index i) const { return detail::look_up(indices, values, 0, indices.size(), i); }
};

/// A vector on one device that stores only some elements, sorted and each once. Copying it shares them.
template <class T, class I = std::int32_t>
class SparseVector {
 public:
  /// Shares the entries of a matrix, and throws unless that has one row.
  explicit SparseVector(const CsrMatrix<T, I>& row) : row_(row) {
    detail::check_sparse_length("SparseVector", "rows", row.extent(0), 1, "that of a vector");
  }

  /// The number of elements, stored or not.
  Index size() const { return row_.extent(1); }
  /// How many entries are stored, whether or not they are zero.
  Index nnz() const { return row_.nnz(); }
  /// The device that holds it.
  Device device() const { return row_.device(); }
  /// The place of each entry. They must not be written.
  const Array<I>& indices() const { return row_.columns(); }
  /// The value of each entry.
  const Array<T>& values() const { return row_.values(); }
  /// The same entries as a matrix of one row.
  const CsrMatrix<T, I>& as_row() const { return row_; }
  /// What a kernel may capture.
  SparseVectorView<T, I> view() const { return {size(), indices().view(), values().view()}; }

 private:
  friend SparseVectorView<T, I> kiln_adapt(const SparseVector& vector, Adapter& adapt) {
    adapt(vector.row_);
    return vector.view();
  }

  CsrMatrix<T, I> row_;
};

inline namespace KILN_DETAIL_MODE {

/// Copies entries that come in any order. Those in one place are added, in their order.
template <class T, class I>
[[nodiscard]] SparseVector<T, I> sparse_vector(Index size, const Array<I>& indices, const Array<T>& values) {
  const auto rows = kiln::zeros<I>(indices.device().default_queue(), indices.size());
  return SparseVector<T, I>(kiln::to_csr(kiln::coo_matrix({1, size}, rows, indices, values)));
}

/// The elements of a dense vector that are not zero.
template <class I = std::int32_t, class T>
[[nodiscard]] SparseVector<T, I> to_sparse(const Array<T>& dense) {
  return SparseVector<T, I>(kiln::to_csr<I>(dense.unsqueezed(0)));
}

template <class T, class I>
[[nodiscard]] Array<T> to_dense(const SparseVector<T, I>& vector) {
  return kiln::to_dense(vector.as_row()).reshape(vector.size());
}

template <class F, class T, class I>
[[nodiscard]] auto map(const F& f, const SparseVector<T, I>& vector) {
  return SparseVector(kiln::map(f, vector.as_row()));
}
template <class F, class T, class U, class I>
[[nodiscard]] auto map(const F& f, const SparseVector<T, I>& a, const SparseVector<U, I>& b) {
  return SparseVector(kiln::map(f, a.as_row(), b.as_row()));
}

template <class T, class U, class I>
[[nodiscard]] auto operator+(const SparseVector<T, I>& a, const SparseVector<U, I>& b) {
  return SparseVector(a.as_row() + b.as_row());
}
template <class T, class U, class I>
[[nodiscard]] auto operator-(const SparseVector<T, I>& a, const SparseVector<U, I>& b) {
  return SparseVector(a.as_row() - b.as_row());
}
template <class S, class T, class I>
  requires(std::convertible_to<S, T>)
[[nodiscard]] auto operator*(const S& scale, const SparseVector<T, I>& vector) {
  return SparseVector(scale * vector.as_row());
}

template <class T, class I, class Init, class Op>
[[nodiscard]] auto reduce(const SparseVector<T, I>& vector, const Init& init, const Op& op) {
  return kiln::reduce(vector.as_row(), init, op);
}
template <class T, class I>
[[nodiscard]] auto sum(const SparseVector<T, I>& vector) {
  return kiln::sum(vector.values());
}

/// As for two dense vectors, but the elements of `dense` that meet no entry are not read.
template <class T, class U, class I>
[[nodiscard]] auto dot(const SparseVector<T, I>& vector, const Array<U>& dense) {
  detail::check_sparse_length("dot", "elements", dense.size(), vector.size(),
                              "as many as the sparse vector has");
  return kiln::dot(vector.values(), kiln::gather(dense, vector.indices()));
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln

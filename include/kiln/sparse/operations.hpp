// Maps and reductions of sparse matrices. They give what they would for the dense matrix, zeros included.
#pragma once

#include <concepts>
#include <type_traits>

#include "kiln/arrays/arithmetic.hpp"
#include "kiln/arrays/reduce.hpp"
#include "kiln/sparse/product.hpp"

namespace kiln {
namespace detail::inline KILN_DETAIL_MODE {

/// `Op` of two entries, in the type that the sum of two dense matrices has.
template <class T, class U, class Op>
using EntryOperator = InType<ValueOf<decltype(std::declval<Array<T>>() + std::declval<Array<U>>())>, Op>;

template <class U>
void require_zero(const char* operation, const U& image) {
  if (!(image == U{})) refuse_filling_map(operation);
}

template <class F, SparseFormat Format, class T, class I>
auto map_entries(const char* operation, const F& f, const SparseMatrix<Format, T, I>& matrix) {
  detail::require_zero(operation, f(T{}));
  return matrix.with_values(kiln::copy(kiln::map(f, matrix.values())));
}

/// The entries of two patterns together.
template <class I>
SharedPattern<I> unite(const char* operation, const SharedPattern<I>& first, const SharedPattern<I>& second) {
  if (first == second) return first;
  const Index count = first->indices.size();
  const auto all = kiln::empty<std::common_type_t<Index, I>>(first->device().default_queue(),
                                                             count + second->indices.size());
  kiln::transfer(all.slice(Slice{0, count}), detail::keys_of<Index>(*first, first->shape[1], 1));
  kiln::transfer(all.slice(Slice{count}), detail::keys_of<Index>(*second, first->shape[1], 1));
  return detail::pattern_of_keys<I>(operation, first->shape, kiln::unique(all));
}

template <class F, SparseFormat Format, class T, class U, class I>
auto map_entries(const char* operation, const F& f, const SparseMatrix<Format, T, I>& a,
                 const SparseMatrix<Format, U, I>& b) {
  check_same_sparse_shape(operation, a.shape(), b.shape());
  Submission submission(operation, nullptr);
  detail::adapt_all(submission, a, b);
  detail::require_zero(operation, f(T{}, U{}));
  const SharedPattern<I> pattern = detail::unite(operation, a.pattern(), b.pattern());
  const Array<std::remove_cvref_t<decltype(f(T{}, U{}))>> values(pattern->indices.size(), a.device());
  const auto compute = [f](Index k, View<const I> offsets, auto indices, auto a, auto b, auto values) {
    const Index line = detail::line_of(offsets, k);
    values(k) = f(a(line, indices(k)), b(line, indices(k)));
  };
  kiln::parallel_for(values.size(), detail::differentiable(compute), pattern->offsets, pattern->indices,
                     CsrMatrix<T, I>(a.pattern(), a.values()), CsrMatrix<U, I>(b.pattern(), b.values()),
                     values);
  return detail::assemble<Format>(pattern, values);
}

/// `total` combined with `count` zeros, in as many steps as `count` has bits.
template <class T, class Op>
T with_zeros(T total, Index count, const Op& op) {
  for (T zeros{}; count > 0; count /= 2, zeros = detail::combine(op, zeros, zeros)) {
    if (count % 2 == 1) total = detail::combine(op, total, zeros);
  }
  return total;
}

/// A matrix whose rows are what remains when an axis is reduced.
template <SparseFormat Format, class T, class I>
CsrMatrix<T, I> rows_left(const char* operation, const SparseMatrix<Format, T, I>& matrix, Axis axis) {
  const bool by_columns = detail::axis_among(operation, 2, 0, axis) == 0;
  const CsrMatrix<T, I> lines(matrix.pattern(), matrix.values());
  return by_columns == (Format == SparseFormat::csc) ? lines : kiln::to_csr(lines.transposed());
}

template <class Op, SparseFormat Format, class T, class I>
T extreme(const char* operation, const Op& op, const SparseMatrix<Format, T, I>& matrix) {
  if (matrix.shape().count() == 0) throw Error(std::string(operation) + ": the matrix has no elements");
  const T start = matrix.nnz() < matrix.shape().count() ? T{} : matrix.values().get(0);
  return kiln::reduce(matrix.values(), start, op);
}

}  // namespace detail::inline KILN_DETAIL_MODE

inline namespace KILN_DETAIL_MODE {

/// `f` of each element, with entries in the same places. Throws unless `f` takes zero to zero.
template <class F, SparseFormat Format, class T, class I>
[[nodiscard]] auto map(const F& f, const SparseMatrix<Format, T, I>& matrix) {
  return detail::map_entries("map", f, matrix);
}

/// `f` of each pair of elements, with an entry wherever either matrix has one. Throws unless `f(0, 0)` is
/// zero.
template <class F, SparseFormat Format, class T, class U, class I>
[[nodiscard]] auto map(const F& f, const SparseMatrix<Format, T, I>& a, const SparseMatrix<Format, U, I>& b) {
  return detail::map_entries("map", f, a, b);
}

template <SparseFormat Format, class T, class U, class I>
[[nodiscard]] auto operator+(const SparseMatrix<Format, T, I>& a, const SparseMatrix<Format, U, I>& b) {
  return detail::map_entries("+", detail::EntryOperator<T, U, detail::Add>{}, a, b);
}
template <SparseFormat Format, class T, class U, class I>
[[nodiscard]] auto operator-(const SparseMatrix<Format, T, I>& a, const SparseMatrix<Format, U, I>& b) {
  return detail::map_entries("-", detail::EntryOperator<T, U, detail::Subtract>{}, a, b);
}

/// The scalar takes part as it does with an array.
template <class S, SparseFormat Format, class T, class I>
  requires(std::convertible_to<S, T>)
[[nodiscard]] auto operator*(const S& scale, const SparseMatrix<Format, T, I>& matrix) {
  detail::require_zero("*", scale * S{});
  return matrix.with_values(kiln::copy(scale * matrix.values()));
}
template <class S, SparseFormat Format, class T, class I>
  requires(std::convertible_to<S, T>)
[[nodiscard]] auto operator*(const SparseMatrix<Format, T, I>& matrix, const S& scale) {
  return scale * matrix;
}

/// `init` and all elements, combined by an associative and commutative `op`. It waits.
template <SparseFormat Format, class T, class I, class Init, class Op>
[[nodiscard]] auto reduce(const SparseMatrix<Format, T, I>& matrix, const Init& init, const Op& op) {
  return detail::with_zeros(kiln::reduce(matrix.values(), init, op), matrix.shape().count() - matrix.nnz(),
                            op);
}

/// The same along one axis, as a dense vector. One iteration reduces a whole row or column.
template <SparseFormat Format, class T, class I, class Init, class Op>
[[nodiscard]] auto reduce(const SparseMatrix<Format, T, I>& matrix, const Init& init, const Op& op,
                          Axis axis) {
  using Total = detail::Accumulator<Init, T>;
  const CsrMatrix<T, I> lines = detail::rows_left("reduce", matrix, axis);
  const Array<Total> totals(lines.extent(0), lines.device());
  const auto reduce_row = [op, start = static_cast<Total>(init)](Index row, CsrView<T, I> a,
                                                                 View<Total> totals) {
    Total total = start;
    for (Index k = a.offsets(row); k < a.offsets(row + 1); ++k)
      total = detail::combine(op, total, static_cast<Total>(a.values(k)));
    totals(row) = detail::with_zeros(total, a.shape[1] - (a.offsets(row + 1) - a.offsets(row)), op);
  };
  kiln::parallel_for(totals.size(), detail::differentiable(reduce_row), lines, totals);
  return totals;
}

template <SparseFormat Format, class T, class I>
[[nodiscard]] auto sum(const SparseMatrix<Format, T, I>& matrix) {
  return kiln::sum(matrix.values());
}

/// The sums of the columns for `Axis{0}`, and of the rows for `Axis{1}`. It is balanced as a product is.
template <SparseFormat Format, class T, class I>
[[nodiscard]] Array<detail::Widened<T>> sum(const SparseMatrix<Format, T, I>& matrix, Axis axis) {
  using Sum = detail::Widened<T>;
  const CsrMatrix<T, I> lines = detail::rows_left("sum", matrix, axis);
  const auto ones = kiln::ones<Sum>(lines.device().default_queue(), lines.extent(1));
  if constexpr (std::is_same_v<Sum, T>) {
    return kiln::matmul(lines, ones);
  } else {
    return kiln::matmul(lines.with_values(kiln::copy(kiln::astype<Sum>(lines.values()))), ones);
  }
}

/// Both throw for a matrix with no rows or no columns.
template <SparseFormat Format, class T, class I>
[[nodiscard]] T min(const SparseMatrix<Format, T, I>& matrix) {
  return detail::extreme("min", minimum, matrix);
}
template <SparseFormat Format, class T, class I>
[[nodiscard]] T max(const SparseMatrix<Format, T, I>& matrix) {
  return detail::extreme("max", maximum, matrix);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln

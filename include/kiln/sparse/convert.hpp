// Conversions among the sparse formats, and to and from dense arrays.
#pragma once

#include "kiln/arrays/creation.hpp"
#include "kiln/arrays/transfer.hpp"
#include "kiln/sparse/matrix.hpp"

namespace kiln {
namespace detail::inline KILN_DETAIL_MODE {

template <SparseFormat To, SparseFormat From, class T, class I>
SparseMatrix<To, T, I> reformat(const Queue& queue, const SparseMatrix<From, T, I>& matrix) {
  if constexpr (To == From) {
    return matrix;
  } else if constexpr (To != SparseFormat::csc && From != SparseFormat::csc) {
    return detail::assemble<To>(matrix.pattern(), matrix.values());
  } else {
    const Crosswise<I>& crosswise = detail::crosswise_of(*matrix.pattern());
    return detail::assemble<To>(crosswise.pattern, detail::pick(queue, matrix.values(), crosswise.order));
  }
}

template <SparseFormat To, class I, class T>
SparseMatrix<To, T, I> compress(const char* operation, const Array<T, 2>& dense) {
  const Array<T, 2> lines = To == SparseFormat::csc ? dense.transposed() : dense;
  const auto keys = kiln::find_all(kiln::map([](const T& value) { return !(value == T{}); }, lines));
  const Array<T> values(keys.size(), dense.device());
  const auto copy = [](Index k, auto lines, auto keys, auto values) {
    values(k) = lines(keys(k) / lines.extent(1), keys(k) % lines.extent(1));
  };
  kiln::parallel_for(keys.size(), detail::differentiable(copy), lines, keys, values);
  return detail::assemble<To>(detail::pattern_of_keys<I>(operation, lines.shape(), keys), values);
}

}  // namespace detail::inline KILN_DETAIL_MODE

inline namespace KILN_DETAIL_MODE {

/// The same matrix in another format. It shares the values, unless exactly one of the formats is CSC.
template <SparseFormat Format, class T, class I>
[[nodiscard]] CsrMatrix<T, I> to_csr(const SparseMatrix<Format, T, I>& matrix) {
  return detail::reformat<SparseFormat::csr>(matrix.device().default_queue(), matrix);
}
/// Like `to_csr`, for compressed columns.
template <SparseFormat Format, class T, class I>
[[nodiscard]] CscMatrix<T, I> to_csc(const SparseMatrix<Format, T, I>& matrix) {
  return detail::reformat<SparseFormat::csc>(matrix.device().default_queue(), matrix);
}
/// Like `to_csr`, for coordinates.
template <SparseFormat Format, class T, class I>
[[nodiscard]] CooMatrix<T, I> to_coo(const SparseMatrix<Format, T, I>& matrix) {
  return detail::reformat<SparseFormat::coo>(matrix.device().default_queue(), matrix);
}

/// The elements of a dense matrix that are not zero.
template <class I = std::int32_t, class T>
[[nodiscard]] CsrMatrix<T, I> to_csr(const Array<T, 2>& dense) {
  return detail::compress<SparseFormat::csr, I>("to_csr", dense);
}
template <class I = std::int32_t, class T>
[[nodiscard]] CscMatrix<T, I> to_csc(const Array<T, 2>& dense) {
  return detail::compress<SparseFormat::csc, I>("to_csc", dense);
}
template <class I = std::int32_t, class T>
[[nodiscard]] CooMatrix<T, I> to_coo(const Array<T, 2>& dense) {
  return detail::compress<SparseFormat::coo, I>("to_coo", dense);
}

/// A new row-major array.
template <SparseFormat Format, class T, class I>
[[nodiscard]] Array<T, 2> to_dense(const SparseMatrix<Format, T, I>& matrix) {
  const auto dense = kiln::zeros<T>(matrix.device().default_queue(), matrix.shape());
  const auto place = [](Index k, View<const I> offsets, auto indices, auto values, auto lines) {
    lines(detail::line_of(offsets, k), indices(k)) = values(k);
  };
  kiln::parallel_for(matrix.nnz(), detail::differentiable(place), matrix.offsets(), matrix.pattern()->indices,
                     matrix.values(), Format == SparseFormat::csc ? dense.transposed() : dense);
  return dense;
}

/// A copy on the queue's device. It waits.
template <SparseFormat Format, class T, class I>
[[nodiscard]] SparseMatrix<Format, T, I> to_device(const Queue& queue,
                                                   const SparseMatrix<Format, T, I>& matrix) {
  const Queue& shared = queue.device().default_queue();
  shared.wait(queue.record());
  const detail::Pattern<I>& from = *matrix.pattern();
  const auto values = kiln::to_device(shared, matrix.values());
  return detail::assemble<Format>(detail::make_pattern(from.shape, kiln::to_device(shared, from.offsets),
                                                       kiln::to_device(shared, from.indices)),
                                  values);
}
template <SparseFormat Format, class T, class I>
[[nodiscard]] SparseMatrix<Format, T, I> to_device(const SparseMatrix<Format, T, I>& matrix) {
  return kiln::to_device(current_device().default_queue(), matrix);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln

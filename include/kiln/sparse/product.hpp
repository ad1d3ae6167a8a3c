// Products of a sparse matrix and a vector.
#pragma once

#include "kiln/arrays/coefficient.hpp"
#include "kiln/arrays/options.hpp"
#include "kiln/runtime/scratch.hpp"
#include "kiln/sparse/convert.hpp"
#include "kiln/sparse/product_kernels.hpp"

namespace kiln {
namespace detail::inline KILN_DETAIL_MODE {

template <SparseFormat Format, class T, class I>
void multiply_sparse(Submission&& submission, Coefficient<T> alpha, const SparseMatrix<Format, T, I>& matrix,
                     const Array<T>& x, Coefficient<T> beta, const Array<T>& y) {
  check_product_shapes(submission.operation(), matrix.shape(), x.size(), y.size());
  submission.use(matrix.device());
  if (by_rule<Operation::sparse_product>(submission, alpha.value, matrix, x, beta.value, y)) return;
  if constexpr (Format == SparseFormat::csc) {
    const auto by_rows = detail::reformat<SparseFormat::csr>(submission.queue(), matrix);
    detail::multiply_sparse(std::move(submission), alpha, by_rows, x, beta, y);
  } else {
    using Sum = typename SparseProduct<T, I>::Sum;
    const Operand sources[] = {x, matrix.values()};
    const Output output(submission, y, sources, Writing::strided, repacking_kernel<T>());
    if (y.empty()) return;
    const Pattern<I>& pattern = *matrix.pattern();
    ScratchLease scratch(submission.queue());
    void* carries = pattern.cuts_lines && alpha.value != Sum{}
                        ? scratch.memory(static_cast<std::size_t>(pattern.cuts.size()) * 2 * sizeof(Sum))
                        : nullptr;
    const View<T> result(static_cast<T*>(output.operand().data), y.shape(), output.operand().strides[0]);
    detail::start_product(
        submission, SparseProduct<T, I>{pattern.cuts.view(), pattern.offsets.view(), pattern.indices.view(),
                                        matrix.values().view(), x.view(), y.view(), result, alpha.value,
                                        beta.value, static_cast<Sum*>(carries)});
    output.commit();
  }
}

}  // namespace detail::inline KILN_DETAIL_MODE

inline namespace KILN_DETAIL_MODE {

/// `y = alpha * matrix * x + beta * y`. If `beta` is 0, the old elements of `y` do not matter.
template <SparseFormat Format, class T, class I>
void gemv(const Queue& queue, Coefficient<T> alpha, const SparseMatrix<Format, T, I>& matrix,
          const Array<T>& x, Coefficient<T> beta, const Array<T>& y) {
  detail::multiply_sparse({"gemv", &queue}, alpha, matrix, x, beta, y);
}
template <SparseFormat Format, class T, class I>
void gemv(Coefficient<T> alpha, const SparseMatrix<Format, T, I>& matrix, const Array<T>& x,
          Coefficient<T> beta, const Array<T>& y) {
  detail::multiply_sparse({"gemv", nullptr}, alpha, matrix, x, beta, y);
}

/// The product, written `into` an existing vector.
template <SparseFormat Format, class T, class I>
void matmul(const Queue& queue, const SparseMatrix<Format, T, I>& matrix, const Array<T>& x,
            const Into<T, 1>& y) {
  detail::multiply_sparse({"matmul", &queue}, T(1), matrix, x, T{}, y.array);
}
template <SparseFormat Format, class T, class I>
void matmul(const SparseMatrix<Format, T, I>& matrix, const Array<T>& x, const Into<T, 1>& y) {
  detail::multiply_sparse({"matmul", nullptr}, T(1), matrix, x, T{}, y.array);
}

/// The product, as a new vector.
template <SparseFormat Format, class T, class I>
[[nodiscard]] Array<T> matmul(const Queue& queue, const SparseMatrix<Format, T, I>& matrix,
                              const Array<T>& x) {
  Array<T> y(matrix.extent(0), queue.device());
  kiln::matmul(queue, matrix, x, into(y));
  return y;
}
template <SparseFormat Format, class T, class I>
[[nodiscard]] Array<T> matmul(const SparseMatrix<Format, T, I>& matrix, const Array<T>& x) {
  return kiln::matmul(matrix.device().default_queue(), matrix, x);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln

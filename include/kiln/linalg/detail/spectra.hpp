// Eigenvalues and singular values, on arrays of one type.
#pragma once

#include "kiln/linalg/detail/call.hpp"
#include "kiln/linalg/detail/triangular.hpp"
#include "kiln/linalg/kernels/jacobi.hpp"
#include "kiln/linalg/kernels/reflection.hpp"
#include "kiln/linalg/kernels/values.hpp"

namespace kiln::detail::linalg::inline KILN_DETAIL_MODE {

template <class T, int Rank>
void add_jacobi(Solving<T, Rank>& call) {
  call.kernels().jacobi = team_kernel<Jacobi, T>(call.queue());
  call.kernels().order_values = flat_kernel<OrderValues<Real<T>>>();
  call.add_report();
}

/// It also fills in `vectors`, if there are any.
template <class T, int Rank>
Array<Real<T>, Rank - 1> eigenvalues(const char* operation, const Queue& queue, const Array<T, Rank>& a,
                                     bool upper, const Array<T, Rank>* vectors = nullptr) {
  check_square_matrices(operation, a.shape());
  auto values = linalg::for_each_matrix<Real<T>>(a, a.extent(-1));
  Solving call(operation, queue, a, a);
  linalg::add_jacobi(call);
  call.kernels().subtract_product = subtract_product<T>;
  const Operand columns = vectors != nullptr ? Operand(*vectors) : Operand();
  find_eigenvalues(call, a, upper, values, vectors != nullptr ? &columns : nullptr);
  return values;
}

/// It also fills in `u` and `vh`, if there are both.
template <class T, int Rank>
Array<Real<T>, Rank - 1> singular_values(const char* operation, const Queue& queue, const Array<T, Rank>& a,
                                         const Array<T, Rank>* u = nullptr,
                                         const Array<T, Rank>* vh = nullptr) {
  auto values = linalg::for_each_matrix<Real<T>>(a, smaller(a.extent(-2), a.extent(-1)));
  Solving call(operation, queue, a, a);
  linalg::add_jacobi(call);
  call.kernels().reflection = team_kernel<Reflection, T>(queue);
  call.kernels().row_lengths = flat_kernel<RowLengths<T>>();
  if (u == nullptr) {
    find_singular_values(call, a, nullptr, values, nullptr);
  } else {
    const Operand left(*u), right(*vh);
    find_singular_values(call, a, &left, values, &right);
  }
  return values;
}

}  // namespace kiln::detail::linalg::inline KILN_DETAIL_MODE

// Eigenvalues of square matrices that need not be Hermitian.
#pragma once

#include <complex>

#include "kiln/linalg/detail/call.hpp"
#include "kiln/linalg/kernels/schur.hpp"

namespace kiln {

/// What `eig` gives. `T` is complex, even if the matrices are real.
template <class T, int Rank>
struct GeneralEigenpairs {
  /// In no particular order.
  Array<T, Rank - 1> values;
  /// A column of length 1 for each value.
  Array<T, Rank> vectors;
};

namespace detail::linalg {

template <class A>
using Complexified = std::complex<Real<Solved<A>>>;

inline namespace KILN_DETAIL_MODE {

/// It also fills in `vectors`, if there are any.
template <class T, int Rank>
Array<T, Rank - 1> general_eigenvalues(const char* operation, const Queue& queue, const Array<T, Rank>& a,
                                       const Array<T, Rank>* vectors = nullptr) {
  check_square_matrices(operation, a.shape());
  auto values = linalg::for_each_matrix<T>(a, a.extent(-1));
  Solving call(operation, queue, a, a);
  call.kernels().schur = team_kernel<Schur, T>(queue);
  call.add_report();
  const Operand columns = vectors != nullptr ? Operand(*vectors) : Operand();
  find_general_eigenvalues(call, a, values, vectors != nullptr ? &columns : nullptr);
  return values;
}

}  // namespace KILN_DETAIL_MODE
}  // namespace detail::linalg

inline namespace KILN_DETAIL_MODE {

/// The `GeneralEigenpairs` of any square matrices. One that holds a NaN or an infinity is an error at the
/// next wait.
template <ArrayLike A>
[[nodiscard]] auto eig(const Queue& queue, const A& a) {
  using T = detail::linalg::Complexified<A>;
  const auto matrices = detail::linalg::matrices_of<T>("eig", queue, a);
  const Array<T, A::rank> vectors(a.shape(), queue.device());
  return GeneralEigenpairs<T, A::rank>{detail::linalg::general_eigenvalues("eig", queue, matrices, &vectors),
                                       vectors};
}
[[nodiscard]] auto eig(const ArrayLike auto& a) { return kiln::eig(detail::queue_for("eig", a), a); }

/// Their `values` alone.
template <ArrayLike A>
[[nodiscard]] auto eigvals(const Queue& queue, const A& a) {
  const auto matrices = detail::linalg::matrices_of<detail::linalg::Complexified<A>>("eigvals", queue, a);
  return detail::linalg::general_eigenvalues("eigvals", queue, matrices);
}
[[nodiscard]] auto eigvals(const ArrayLike auto& a) {
  return kiln::eigvals(detail::queue_for("eigvals", a), a);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln

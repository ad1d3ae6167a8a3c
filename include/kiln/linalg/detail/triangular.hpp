// Triangular solves on arrays of one type, and the kernels that other solvers share with them.
#pragma once

#include "kiln/linalg/detail/call.hpp"
#include "kiln/linalg/kernels/substitution.hpp"

namespace kiln::detail::linalg::inline KILN_DETAIL_MODE {

template <class T>
void subtract_product(const Submission& submission, const Operand& a, const Operand& b, const Operand& c,
                      Update update) {
  detail::multiply_matrices<T>(submission, T(-1), a, b, T(1), c,
                               {.conjugate_a = update.conjugate_a,
                                .conjugate_b = update.conjugate_b,
                                .lower_only = update.lower_only});
}

template <class T, int Rank>
void add_substitution(Solving<T, Rank>& call) {
  call.kernels().substitution = team_kernel<Substitution, T>(call.queue());
  call.kernels().subtract_product = subtract_product<T>;
}

template <class T, int MatrixRank, int SideRank>
auto solve_triangular(const char* operation, const Queue& queue, const Array<T, MatrixRank>& a,
                      const Array<T, SideRank>& b, TriangleForm form, bool then_adjoint = false) {
  check_square_matrices(operation, a.shape());
  auto x = linalg::solutions_of(operation, a, b);
  const auto again = [operation](const auto& matrices, const auto& sides, TriangleForm own) {
    return linalg::solve_triangular(operation, matrices.device().default_queue(), matrices, sides, own);
  };
  if (by_rule<Operation::solve_triangular>(operation, a, b, form, then_adjoint, again, &x)) return x;
  Solving call(operation, queue, x, a, b);
  linalg::add_substitution(call);
  call.add_report();
  solve_triangles(call, a, b, x, form, then_adjoint);
  return x;
}

}  // namespace kiln::detail::linalg::inline KILN_DETAIL_MODE

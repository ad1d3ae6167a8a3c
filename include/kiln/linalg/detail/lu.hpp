// What follows from the LU factorization, on arrays of one type.
#pragma once

#include "kiln/arrays/detail/checks.hpp"
#include "kiln/detail/algorithms/deferred.hpp"
#include "kiln/linalg/detail/triangular.hpp"
#include "kiln/linalg/kernels/elimination.hpp"
#include "kiln/linalg/kernels/values.hpp"

namespace kiln::detail::linalg::inline KILN_DETAIL_MODE {

template <class T, int Rank>
void add_elimination(Solving<T, Rank>& call) {
  linalg::add_substitution(call);
  call.kernels().elimination = team_kernel<Elimination, T>(call.queue());
}

template <class T, int Rank>
void add_permutation(Solving<T, Rank>& call) {
  call.kernels().trace_pivots = flat_kernel<TracePivots<Deferred<int, T>>>();
}

template <class T, int Rank>
void add_solution(Solving<T, Rank>& call) {
  linalg::add_elimination(call);
  linalg::add_permutation(call);
  call.add_report();
}

template <class T, int MatrixRank, int SideRank>
auto solve(const char* operation, const Queue& queue, const Array<T, MatrixRank>& a,
           const Array<T, SideRank>& b) {
  check_square_matrices(operation, a.shape());
  auto x = linalg::solutions_of(operation, a, b);
  const auto again = [operation](const auto& matrices, const auto& sides) {
    return linalg::solve(operation, matrices.device().default_queue(), matrices, sides);
  };
  if (by_rule<Operation::solve>(operation, a, b, again, &x)) return x;
  Solving call(operation, queue, x, a, b);
  linalg::add_solution(call);
  const Operand sides(b);
  solve_systems(call, a, &sides, x);
  return x;
}

template <class T, int Rank>
Array<T, Rank> invert(const char* operation, const Queue& queue, const Array<T, Rank>& a) {
  check_square_matrices(operation, a.shape());
  Array<T, Rank> inverse(a.shape(), a.device());
  const auto again = [&](const auto& matrices) { return linalg::invert(operation, queue, matrices); };
  if (by_rule<Operation::inverse>(operation, a, again, &inverse)) return inverse;
  Solving call(operation, queue, a, a);
  linalg::add_solution(call);
  solve_systems(call, a, nullptr, inverse);
  return inverse;
}

/// The same, but a singular matrix is no error. Each of `marks` says whether its matrix was one.
template <class T, int Rank>
Array<T, Rank> invert_or_mark(const char* operation, const Queue& queue, const Array<T, Rank>& a,
                              const Array<int, Rank - 2>& marks) {
  Array<T, Rank> inverse(a.shape(), a.device());
  Solving call(operation, queue, a, a);
  linalg::add_elimination(call);
  linalg::add_permutation(call);
  const Operand singular(marks);
  solve_systems(call, a, nullptr, inverse, &singular);
  return inverse;
}

template <class T, int MatrixRank, int SideRank>
auto solve_with_factors(const Queue& queue, const Array<T, MatrixRank>& factors,
                        const Array<int, MatrixRank - 1>& pivots, const Array<T, SideRank>& b) {
  check_square_matrices("lu_solve", factors.shape());
  check_paired("lu_solve", "the pivots and the rows of the factors", pivots.shape(),
               linalg::batch_with(factors.shape(), factors.extent(-1)));
  auto x = linalg::solutions_of("lu_solve", factors, b);
  Solving call("lu_solve", queue, x, factors, pivots, b);
  linalg::add_substitution(call);
  linalg::add_permutation(call);
  call.add_report();
  solve_factored(call, factors, pivots.unsqueezed(-1), b, x);
  return x;
}

/// The determinants; or with `logarithms`, their signs.
template <class T, int Rank>
Array<T, Rank - 2> determinants(const char* operation, const Queue& queue, const Array<T, Rank>& a,
                                const Array<Real<T>, Rank - 2>* logarithms = nullptr) {
  check_square_matrices(operation, a.shape());
  auto values = linalg::for_each_matrix<T>(a);
  const auto work = [&] {
    Solving call(operation, queue, a, a);
    linalg::add_elimination(call);
    call.kernels().determinant = flat_kernel<Determinant<T>>();
    const Operand second = logarithms != nullptr ? Operand(*logarithms) : Operand();
    find_determinants(call, a, values, logarithms != nullptr ? &second : nullptr);
  };
  const auto invert = [&](const auto& matrices) { return linalg::invert(operation, queue, matrices); };
  if (!by_rule<Operation::determinant>(operation, a, invert, work, values, logarithms)) work();
  return values;
}

}  // namespace kiln::detail::linalg::inline KILN_DETAIL_MODE

// The derivatives of the dense solvers.
#include "derivative_checks.hpp"
#include "kiln/linalg.hpp"

namespace conformance {
namespace {

using namespace kiln;

KILN_DEVICE_SUITE(SolverRules);

/// A batch of matrices of 2 by 2, of which each triangle stands for a positive definite one.
template <class T>
void expect_solver_rules() {
  const auto batch = [](const Vector& x) -> Array<T, 3> {
    return x.reinterpret<T>().reshape({-1, 2, 2}) + 3 * eye<T>(2);
  };
  const auto sides = [](const Vector& y) { return y.reinterpret<T>().reshape({2, -1}); };
  KILN_EXPECT_DERIVATIVES({ return flat(solve(batch(x), sides(y)), inv(batch(y))); });
  KILN_EXPECT_DERIVATIVES({
    const auto [sign, logarithm] = slogdet(batch(y));
    return flat(det(batch(x)), sign, logarithm);
  });
  for (const Triangle triangle : {Triangle::lower, Triangle::upper}) {
    KILN_EXPECT_DERIVATIVES({
      return flat(solve_triangular(batch(x), sides(y), triangle),
                  solve_triangular(batch(y), sides(x), triangle, Diagonal::ones));
    });
    KILN_EXPECT_DERIVATIVES(
        { return flat(cholesky(batch(x), triangle), cholesky_solve(batch(y), sides(x), triangle)); });
  }
}

TEST_P(SolverRules, OfRealMatrices) { expect_solver_rules<double>(); }

TEST_P(SolverRules, OfComplexMatrices) { expect_solver_rules<std::complex<double>>(); }

}  // namespace
}  // namespace conformance

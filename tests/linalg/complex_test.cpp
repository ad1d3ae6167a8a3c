// The solvers on small complex matrices, where a conjugate can be forgotten.
#include <cstdlib>

#include "linalg_cases.hpp"

namespace conformance::linalg {
namespace {

KILN_DEVICE_SUITE(ComplexLinalg);

TEST_P(ComplexLinalg, FactorsMatrices) {
  Cases<std::complex<double>> cases;
  cases.solve(6, 2);
  cases.cholesky(6, 2);
  cases.eigh(5, any, kiln::Triangle::upper);
  cases.eig(9, {Spectrum::even});
  cases.svd(4, 6);
  cases.qr_solve(4, 6, 1);
  if (void* const library = dlopen("libopenblas.so.0", RTLD_NOW)) cases.compare_with_lapack(library, 7);
}

TEST_P(ComplexLinalg, RotatesPairsOfBlocks) {
  if (scaled(1, 0) == 0) GTEST_SKIP() << "its items are imitated";
  // A library would take matrices of this size.
  setenv("KILN_NO_BLAS", "1", 1);
  Cases<std::complex<double>> cases;
  cases.eigh(66, {Spectrum::repeated});
  cases.svd(66, 70, {Spectrum::deficient});
  unsetenv("KILN_NO_BLAS");
}

}  // namespace
}  // namespace conformance::linalg

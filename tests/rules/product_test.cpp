// The derivatives of dense and sparse products, and of convolutions.
#include "derivative_checks.hpp"

namespace conformance {
namespace {

using namespace kiln;

KILN_DEVICE_SUITE(ProductRules);

TEST_P(ProductRules, OfMatrices) {
  KILN_EXPECT_DERIVATIVES({
    return flat(matmul(matrix(x), matrix(y, 6)), matmul(matrix(x), matrix(x).transposed()),
                matmul(matrix(x), y.slice(Slice{0, 6})), matmul(x.reshape({2, 3, 4}), matrix(y)),
                cov(matrix(x)), corrcoef(matrix(y)));
  });
  KILN_EXPECT_DERIVATIVES({
    const auto c = matrix(x).slice(Slice{}, Slice{0, 4});
    gemm(2, c, matrix(y, 6).slice(Slice{0, 4}), 3, c);
    return x;
  });
  KILN_EXPECT_DERIVATIVES({ return flat(matmul(complex(x).reshape({3, 4}), complex(y).reshape({4, 3}))); });
}

TEST_P(ProductRules, OfSparseMatrices) {
  const auto offsets = to_device({0, 2, 2, 5}), columns = to_device({0, 3, 1, 2, 3});
  KILN_EXPECT_DERIVATIVES({
    const auto a = csr_matrix({3, 4}, offsets, columns, x.slice(Slice{0, 5}));
    const Vector product = matmul(a, y.slice(Slice{0, 4}));
    gemv(2, a.transposed(), product, 3, y.slice(Slice{8, 12}));
    return flat(product, y);
  });
}

TEST_P(ProductRules, OfConvolutions) {
  for (const ConvolveMode mode : {ConvolveMode::full, ConvolveMode::same, ConvolveMode::valid})
    KILN_EXPECT_DERIVATIVES(
        { return flat(convolve(x, y.slice(Slice{0, 4}), mode), correlate(x.slice(Slice{0, 5}), y, mode)); });
}

}  // namespace
}  // namespace conformance

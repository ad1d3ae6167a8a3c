// Dense linear algebra. Elements are small whole numbers, so that products are exact in any order.
#include <cmath>
#include <complex>

#include "array_models.hpp"

namespace conformance {
namespace {

KILN_DEVICE_SUITE(ArrayAlgebra);

using Complex = std::complex<float>;

template <class T>
Array<T, 2> matrix(Index rows, const std::vector<T>& elements) {
  return kiln::to_device(elements, {rows, -1});
}

TEST_P(ArrayAlgebra, MultipliesVectors) {
  const Array<float, 2> a = matrix<float>(2, {1, 2, 3, 4, 5, 6});
  const Array<float> x = kiln::to_device({1.0F, 0.0F, -2.0F});
  const Array<float> y = kiln::full(2, NAN);
  EXPECT_TRUE(holds(kiln::matmul(a, x), {-5, -8}));
  kiln::gemv(2, a, x, 0, y);
  kiln::gemv(-1, a, x, 3, y);
  EXPECT_TRUE(holds(y, {-25, -40}));
  EXPECT_TRUE(holds(kiln::matmul(y, a), {-185, -250, -315}));
  EXPECT_EQ(kiln::dot(x, a.slice(1)), -8);
  EXPECT_EQ(kiln::dot(kiln::full(2, 100'000), kiln::full(2, 100'000)), 20'000'000'000);
  EXPECT_EQ(kiln::vdot(kiln::to_device<Complex>({{1, 2}}), kiln::to_device<Complex>({{3, 4}})),
            Complex(11, -2));
}

TEST_P(ArrayAlgebra, HasNormsThatNeitherOverflowNorVanish) {
  for (const float scale : {1.0F, 1e30F, 1e-30F, 5e12F, 3e-20F}) {
    EXPECT_NEAR(kiln::norm(kiln::to_device({3 * scale, -4 * scale})) / scale, 5, 2e-6) << scale;
  }
  EXPECT_TRUE(std::isnan(kiln::norm(kiln::to_device({1e30F, NAN}))));
  EXPECT_EQ(kiln::norm(kiln::to_device({1.0F, INFINITY})), INFINITY);
  EXPECT_EQ(kiln::norm(kiln::empty<float>(0)), 0);
  const Array<float> x = kiln::to_device({3.0F, -4.0F});
  EXPECT_EQ(kiln::norm_1(x), 7);
  EXPECT_EQ(kiln::norm_inf(x), 4);
  EXPECT_NEAR(kiln::normalize(x).get(1), -0.8, 1e-6);
}

TEST_P(ArrayAlgebra, UpdatesVectors) {
  const Array<float> x = kiln::to_device({1.0F, 2.0F});
  const Array<float> y = kiln::to_device({10.0F, 20.0F});
  kiln::axpy(2, x, y);
  kiln::axpby(-1, x, 0.5, y);
  EXPECT_TRUE(holds(y, {5, 10}));
  kiln::swap_elements(x, y);
  kiln::rotate(x, y, 2, 3);
  EXPECT_TRUE(holds(x, {13, 26}));
  EXPECT_TRUE(holds(y, {-13, -26}));
}

TEST_P(ArrayAlgebra, HasTrianglesAndDiagonals) {
  const Array<float, 2> a = matrix<float>(2, {1, 2, 3, 4, 5, 6});
  EXPECT_TRUE(holds(kiln::tril(a), {1, 0, 0, 4, 5, 0}));
  EXPECT_TRUE(holds(kiln::triu(a, 1), {0, 2, 3, 0, 0, 6}));
  EXPECT_TRUE(holds(kiln::diag(a.slice(Slice{}, 0), -1), {0, 0, 0, 1, 0, 0, 0, 4, 0}));
  EXPECT_EQ(kiln::trace(a), 6);
  EXPECT_TRUE(holds(kiln::outer(a.slice(Slice{}, 0), a.slice(0)), {1, 2, 3, 4, 8, 12}));
  const Array<float, 2> blocks = kiln::kron(matrix<float>(1, {1, 10}), a);
  EXPECT_EQ(blocks.shape(), Shape(2, 6));
  EXPECT_TRUE(holds(blocks, {1, 2, 3, 10, 20, 30, 4, 5, 6, 40, 50, 60}));
}

TEST_P(ArrayAlgebra, HasCovariances) {
  const Array<float, 2> a = matrix<float>(2, {0, 1, 2, 8, 4, 0});
  EXPECT_TRUE(holds(kiln::cov(a), {1, -4, -4, 16}));
  EXPECT_TRUE(holds(kiln::corrcoef(a), {1, -1, -1, 1}));
}

TEST_P(ArrayAlgebra, RefusesShapesThatDoNotFit) {
  const Array<float, 2> a = kiln::ones<float>({2, 3});
  const Array<float> x = kiln::ones<float>(1);
  EXPECT_TRUE(fails_with({"matmul", "2 x 3 and 2 x 3"}, [&] { return kiln::matmul(a, a); }));
  EXPECT_TRUE(fails_with({"matmul", "2 x 3 and 1"}, [&] { return kiln::matmul(a, x); }));
  EXPECT_TRUE(fails_with({"gemm", "2 x 3", "2 x 2"}, [&] { kiln::gemm(1, a, a.transposed(), 0, a); }));
  EXPECT_TRUE(fails_with({"gemv", "shape 1", "has 2"}, [&] { kiln::gemv(1, a, a.slice(0), 0, x); }));
  EXPECT_TRUE(fails_with({"dot", "3 and 1"}, [&] { return kiln::dot(a.slice(0), x); }));
  EXPECT_TRUE(fails_with({"axpy", "1 and 3"}, [&] { kiln::axpy(1, x, a.slice(0)); }));
  EXPECT_TRUE(holds_only(a, 1));
}

}  // namespace
}  // namespace conformance

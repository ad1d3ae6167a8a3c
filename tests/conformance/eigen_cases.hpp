// Fixed-size Eigen runs in kernels unmodified, SIMD paths and all. Two files include this, to compile it with
// and without optimization.
#pragma once

#include <Eigen/Geometry>
#include <Eigen/LU>

#include "harness.hpp"

namespace conformance {
namespace {

/// Runs `function` in a kernel and on the host, on the same random matrices.
template <class Matrix, class F>
testing::AssertionResult agrees_with_host(F function) {
  std::srand(1);
  const auto inputs =
      tabulate(40, [](Index) -> Matrix { return Matrix::Random() + (3 * Matrix::Identity()); });
  const auto results = kiln::empty<Matrix>(39);
  kiln::parallel_for(
      results.size(), [function](Index i, auto results, auto m) { results(i) = function(m(i), m(i + 1)); },
      results, kiln::to_device(inputs));
  const auto found = kiln::to_host(results);
  for (std::size_t i = 0; i < found.size(); ++i) {
    const Matrix expected = function(inputs[i], inputs[i + 1]);
    if (!found[i].isApprox(expected))
      return testing::AssertionFailure() << found[i] << "\nis not\n" << expected;
  }
  return testing::AssertionSuccess();
}

inline void expect_eigen_to_work() {
  using namespace Eigen;
  EXPECT_TRUE(agrees_with_host<Vector4f>([](const Vector4f& a, const Vector4f& b) -> Vector4f {
    return a.cwiseMin(b).normalized() + (a.dot(b) * a.cwiseAbs().cwiseSqrt()) +
           (b.maxCoeff() * b.array().exp().matrix());
  }));
  EXPECT_TRUE(agrees_with_host<Vector2d>([](const Vector2d& a, const Vector2d& b) -> Vector2d {
    return (a.cwiseMax(b) / b.norm()) + a.array().floor().matrix();
  }));
  EXPECT_TRUE(agrees_with_host<Matrix4f>(
      [](const Matrix4f& a, const Matrix4f& b) -> Matrix4f { return (a * b.transpose()) + a.inverse(); }));
  EXPECT_TRUE(agrees_with_host<Matrix3f>([](const Matrix3f& a, const Matrix3f& b) -> Matrix3f {
    const Quaternionf turn(AngleAxisf(a.determinant() / 30, a.col(0).cross(b.col(1)).normalized()));
    return (turn * turn).toRotationMatrix() * a.inverse();
  }));
}

}  // namespace
}  // namespace conformance

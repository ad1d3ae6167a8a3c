// The functions that are built on the solvers, and the solvers among expressions, queues and graphs.
#include "linalg_cases.hpp"

namespace conformance::linalg {
namespace {

using kiln::Array;
using kiln::Axis;
using kiln::MatrixNorm;
using kiln::Shape;
using kiln::Slice;

KILN_DEVICE_SUITE(Functions);

template <class T = double, int Rank>
Array<T, Rank> array_of(const Shape<Rank>& shape, const std::vector<T>& values) {
  return kiln::to_device(values).reshape(shape);
}

TEST_P(Functions, GiveMatrixNorms) {
  // Its singular values are the roots of 45 and of 5.
  const auto a = array_of(Shape(2, 2), {3, 0, -4, 5});
  const double root = std::sqrt(5.0);
  EXPECT_NEAR(kiln::matrix_norm(a), std::sqrt(50.0), 1e-14);
  EXPECT_NEAR(kiln::matrix_norm<MatrixNorm::nuclear>(a), 4 * root, 1e-14);
  EXPECT_NEAR(kiln::matrix_norm<MatrixNorm::two>(a), 3 * root, 1e-14);
  EXPECT_NEAR(kiln::matrix_norm<MatrixNorm::minus_two>(a), root, 1e-14);
  EXPECT_EQ(kiln::matrix_norm<MatrixNorm::one>(a), 7);
  EXPECT_EQ(kiln::matrix_norm<MatrixNorm::minus_one>(a), 5);
  EXPECT_EQ(kiln::matrix_norm<MatrixNorm::infinity>(a), 9);
  EXPECT_EQ(kiln::matrix_norm<MatrixNorm::minus_infinity>(a), 3);
  EXPECT_EQ(kiln::matrix_norm<MatrixNorm::two>(a.slice(Slice{0, 0})), 0);
  EXPECT_NEAR(kiln::cond(a), 3, 1e-14);
  EXPECT_NEAR(kiln::cond<MatrixNorm::minus_two>(a), 1.0 / 3, 1e-14);
  EXPECT_NEAR(kiln::cond<MatrixNorm::nuclear>(a), 16.0 / 3, 1e-14);
  EXPECT_NEAR(kiln::cond<MatrixNorm::one>(a), 4.2, 1e-14);
  const auto singular = array_of(Shape(2, 2), {1, 0, 2, 0});
  EXPECT_EQ(kiln::cond(singular), INFINITY);
  EXPECT_EQ(kiln::cond<MatrixNorm::one>(singular), INFINITY);
}

TEST_P(Functions, GiveVectorNorms) {
  const auto a = array_of(Shape(2, 2), {3e200, -4e200, 0, 2});
  EXPECT_DOUBLE_EQ(kiln::vector_norm(a), 5e200);
  EXPECT_NEAR(kiln::vector_norm(a, 3) / 1e200, std::cbrt(91.0), 1e-14);
  EXPECT_EQ(kiln::vector_norm(a, 0), 3);
  EXPECT_TRUE(holds(kiln::vector_norm(a, INFINITY, Axis{-1}), {4e200, 2}));
  EXPECT_TRUE(holds(kiln::vector_norm(a, -INFINITY, Axis{-1}), {3e200, 0}));
  EXPECT_TRUE(holds(kiln::vector_norm(a, -1, Axis{0}), {0, 2}));
  EXPECT_EQ(kiln::vector_norm(a, 1, Axis{0}, kiln::keepdims).shape(), Shape(1, 2));
}

TEST_P(Functions, RaiseMatricesToPowers) {
  const auto step = array_of<Index>(Shape(1, 2, 2), {1, 1, 1, 0});
  EXPECT_TRUE(holds(kiln::matrix_power(step, 0), {1, 0, 0, 1}));
  EXPECT_TRUE(holds(kiln::matrix_power(step, 10), {89, 55, 55, 34}));
  EXPECT_NE(kiln::matrix_power(step, 1).data(), step.data());
  EXPECT_TRUE(fails_with({"matrix_power", "integers"}, [&] { return kiln::matrix_power(step, -1); }));
  EXPECT_TRUE(holds(kiln::matrix_power(array_of(Shape(2, 2), {1, 1, 1, 0}), -3), {-1, 2, 2, -3}));
}

TEST_P(Functions, GiveDiagonalsAndTracesOfBatches) {
  const auto a = array_of(Shape(2, 2, 3), iota<double>(12));
  EXPECT_TRUE(holds(kiln::diagonal(a, 1), {1, 5, 7, 11}));
  EXPECT_TRUE(holds(kiln::copy(kiln::diagonal(a * 2, -1)), {6, 18}));
  EXPECT_EQ(kiln::diagonal(a, 3).shape(), Shape(2, 0));
  EXPECT_TRUE(holds(kiln::trace(a), {4, 16}));
}

TEST_P(Functions, GiveCrossProducts) {
  const auto a = array_of(Shape(2, 3), {1, 2, 3, 0, 1, 0});
  const auto b = array_of(Shape(3), {4, 5, 6});
  EXPECT_TRUE(holds(kiln::cross(a, b), {-3, 6, -3, 6, 0, -4}));
  EXPECT_TRUE(holds(kiln::cross(b, a.slice(0)), {3, -6, 3}));
  EXPECT_TRUE(holds(kiln::cross(a.transposed(), b.unsqueezed(1), Axis{0}), {-3, 6, 6, 0, -3, -4}));
  EXPECT_TRUE(fails_with({"cross", "length"}, [&] { return kiln::cross(a, a, Axis{0}); }));
}

TEST_P(Functions, SolveComplexLeastSquaresInBatches) {
  Cases<Wide> cases;
  for (const auto& [rows, columns] : {Shape(9, 5), Shape(5, 9), Shape(0, 3), Shape(3, 0)}) {
    const Batch a = cases.general(rows, columns, {Spectrum::even, Spectrum::deficient, Spectrum::zero});
    const Batch b = cases.noise(rows, 2, 1);
    const auto found = kiln::lstsq(cases.upload(a), cases.upload(b));
    const Batch x = cases.download(found.x), inverse = cases.download(kiln::pinv(cases.upload(a)));
    const Index least = std::min(rows, columns);
    EXPECT_TRUE(holds(found.rank, {least, least * 2 / 5, 0}));
    for (std::size_t k = 0; k < a.size(); ++k) {
      const Dense projection = inverse[k] * a[k], residual = a[k] * x[k] - b[0];
      cases.expect_small("a * pinv * a", (a[k] * projection - a[k]).norm(), 9, 1);
      cases.expect_small("pinv * a * pinv", (projection * inverse[k] - inverse[k]).norm(), 9, 1);
      cases.expect_small("pinv * a", (projection - projection.adjoint()).norm(), 9, 1);
      cases.expect_small("the normal equations", (a[k].adjoint() * residual).norm(), 9, 4);
      cases.expect_small("x", (inverse[k] * b[0] - x[k]).norm(), 9, 4);
      EXPECT_NEAR(found.residuals.get(k, 0) + found.residuals.get(k, 1), std::pow(residual.norm(), 2), 1e-13);
    }
  }
}

TEST_P(Functions, TakeExpressionsAndIntegers) {
  const auto a = array_of<int>(Shape(2, 2), {0, 2, 4, 0});
  const auto b = array_of(Shape(2), {1, 2});
  const auto doubled = b * 2;
  EXPECT_TRUE(holds(kiln::solve(a, doubled), {1, 1}));
  EXPECT_TRUE(holds(kiln::solve(a, b), {0.5, 0.5}));
  // Reading `b` has not made the expression stale.
  EXPECT_TRUE(holds(kiln::copy(doubled), {2, 4}));
  EXPECT_EQ(kiln::det(a), -8);
  EXPECT_EQ(kiln::inv(Array<double, 3>({0, 5, 5})).shape(), Shape(0, 5, 5));
}

TEST_P(Functions, RunOnQueuesAndInGraphs) {
  Cases<double> cases;
  const Index order = scaled(70, 9);
  const Batch first = cases.general(order, order, {Spectrum::even}),
              second = cases.general(order, order, {Spectrum::repeated});
  const auto a = cases.upload(first);
  const kiln::Queue queue;
  Array<double, 3> inverse;
  Array<double, 2> values;
  const kiln::Graph graph = kiln::capture(queue, [&] {
    inverse = kiln::inv(queue, a);
    values = kiln::svdvals(queue, a);
  });
  a.assign(cases.upload(second));
  graph.replay();
  cases.expect_small("inv", (second[0] * cases.download(inverse)[0] - Dense(order, order, 1)).norm(), order,
                     4);
  EXPECT_NEAR(values.get(0, order - 1), 1, 1e-13);
}

}  // namespace
}  // namespace conformance::linalg

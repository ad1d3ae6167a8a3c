// Dense solvers of floats. tests/linalg has the other types, and larger sizes.
#include "linalg_cases.hpp"

namespace conformance::linalg {
namespace {

using kiln::Array;
using kiln::Shape;
using kiln::Slice;
using kiln::Triangle;

KILN_DEVICE_SUITE(Linalg);

template <int Rank>
Array<float, Rank> array_of(const Shape<Rank>& shape, const std::vector<float>& values) {
  return kiln::to_device(values).reshape(shape);
}

template <int Rank>
testing::AssertionResult is_near(const Array<float, Rank>& array, const std::vector<float>& expected) {
  const std::vector<float> found = kiln::to_host(array);
  if (std::ranges::equal(found, expected,
                         [](float a, float b) { return std::abs(a - b) <= 1e-5F * (1 + std::abs(b)); }))
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << testing::PrintToString(found);
}

TEST_P(Linalg, FactorsSmallMatricesOfEveryShape) {
  Cases<float> cases;
  for (const Index order : {0, 1, 3, 10}) {
    cases.solve(order, 2);
    cases.cholesky(order, 1);
    cases.eigh(order);
  }
  for (const auto& [rows, columns] : {Shape(0, 2), Shape(1, 1), Shape(5, 5), Shape(3, 6), Shape(9, 4)}) {
    cases.lu(rows, columns);
    cases.qr(rows, columns, any, rows % 2 == 0 ? kiln::Basis::reduced : kiln::Basis::complete);
    cases.svd(rows, columns, any, rows == 9 ? kiln::Basis::reduced : kiln::Basis::complete);
    cases.qr_solve(rows, columns, 2);
  }
}

TEST_P(Linalg, FactorsMatricesInBlocks) {
  Cases<float> cases;
  const std::vector one{Spectrum::ill_conditioned};
  cases.lu(97, 100, one);
  cases.lu(530, 3, one);
  cases.cholesky(66, 1, one);
  cases.qr(270, 34, one);
}

TEST_P(Linalg, AgreesWithLapack) {
  void* const library = dlopen("libopenblas.so.0", RTLD_NOW);
  if (library == nullptr) GTEST_SKIP() << "there is no LAPACK to compare with";
  Cases<float>().compare_with_lapack(library, 11);
}

TEST_P(Linalg, BroadcastsBatchesOfViews) {
  const auto stored = array_of(Shape(2, 1, 2, 3), {0, 1, 9, 2, 0, 9, 4, 0, 9, 4, 8, 9});
  const auto a = kiln::matrix_transpose(stored.slice(Slice{}, Slice{}, Slice{}, Slice{0, 2}));
  const auto b = array_of(Shape(3, 2, 1), {4, 8, 8, 16, 12, 8}).reversed(0);
  const Array<float, 4> x = kiln::solve(a, b);
  EXPECT_EQ(x.shape(), Shape(2, 3, 2, 1));
  EXPECT_TRUE(holds(x, {8, 6, 16, 4, 8, 2, 2, 1, 0, 2, 0, 1}));
  EXPECT_TRUE(holds(kiln::lu_solve(kiln::lu_factor(a), b), kiln::to_host(x)));
  EXPECT_TRUE(holds(kiln::solve(a, array_of(Shape(2), {4, 8})), {8, 2, 0, 1}));
  EXPECT_TRUE(holds(kiln::det(a), {-2, 32}));
  EXPECT_TRUE(holds(stored, {0, 1, 9, 2, 0, 9, 4, 0, 9, 4, 8, 9}));
}

TEST_P(Linalg, TakesABatchOfNoMatrices) {
  const Array<float, 3> a({0, 70, 70});
  EXPECT_EQ(kiln::inv(a).shape(), a.shape());
  EXPECT_EQ(kiln::qr(a).q.shape(), a.shape());
  EXPECT_EQ(kiln::svd(a).u.shape(), a.shape());
  EXPECT_EQ(kiln::det(a).shape(), Shape(0));
}

TEST_P(Linalg, SolvesTrianglesExactly) {
  const auto a = array_of(Shape(2, 2), {3, 7, 5, 49});
  EXPECT_TRUE(holds(kiln::solve_triangular(a, array_of(Shape(2), {3, 54}), Triangle::lower), {1, 1}));
  EXPECT_TRUE(holds(kiln::solve_triangular(a, a, Triangle::upper, kiln::Diagonal::ones), {-32, -336, 5, 49}));
}

TEST_P(Linalg, KeepsDeterminantsInRange) {
  const auto a = array_of(Shape(3, 3), {0x1p100F, 0, 0, 0, 0x1p100F, 0, 0, 0, -0x1p-120F});
  EXPECT_EQ(kiln::det(a), -0x1p80F);
  const auto [sign, logarithm] = kiln::slogdet(a.slice(Slice{0, 2}, Slice{0, 2}));
  EXPECT_EQ(sign, 1);
  EXPECT_FLOAT_EQ(logarithm, 200 * std::log(2.0F));
  EXPECT_EQ(kiln::det(a.slice(Slice{0, 0}, Slice{0, 0})), 1);
  EXPECT_EQ(kiln::slogdet(array_of(Shape(2, 2), {3, 7, 3, 7})).logabsdet, -INFINITY);
}

TEST_P(Linalg, FindsRanksAndLeastSquares) {
  const auto a = array_of(Shape(3, 2), {1, 2, 1, 2, 1, 2});
  const auto [x, residuals, rank, s] = kiln::lstsq(a, array_of(Shape(3), {4, 5, 6}));
  EXPECT_TRUE(is_near(x, {1, 2}));
  EXPECT_TRUE(is_near(residuals, {2}));
  EXPECT_EQ(rank, 1);
  EXPECT_TRUE(is_near(s, {std::sqrt(15.0F), 0}));
  const auto graded = array_of(Shape(2, 2), {0, 4, 0.25F, 0});
  EXPECT_TRUE(is_near(kiln::pinv(graded), {0, 4, 0.25F, 0}));
  EXPECT_EQ(kiln::matrix_rank(graded, 0.1), 1);
}

TEST_P(Linalg, FindsTheEigenvectorsOfAChequerboard) {
  constexpr Index order = 33;
  std::vector<float> board(order * order);
  for (std::size_t k = 0; k < board.size(); ++k) board[k] = static_cast<float>(k % 2);
  const auto found = kiln::eigh(kiln::to_device(board).reshape(Shape(1, order, order)));
  EXPECT_NEAR(found.values.get(0, order - 1), std::sqrt(16 * 17), 1e-4);
  EXPECT_NEAR(found.values.get(0, order - 2), 0, 1e-4);
  const std::vector<float> vectors = kiln::to_host(found.vectors);
  for (Index i = 0; i < order; ++i) {
    for (Index j = 0; j <= i; ++j) {
      double product = 0;
      for (Index k = 0; k < order; ++k) product += vectors[k * order + i] * vectors[k * order + j];
      ASSERT_NEAR(product, i == j ? 1 : 0, 2e-5);
    }
  }
}

TEST_P(Linalg, NamesTheMatrixThatFails) {
  const auto a = array_of(Shape(3, 2, 2), {2, 1, 1, 2, 2, 1, 1, 2, 3, 3, 3, 3});
  EXPECT_TRUE(fails_with({"inv", "matrix 2 of the batch is singular"}, [&] { return kiln::inv(a); }));
  EXPECT_TRUE(fails_with({"solve", "matrix (2, 0) of the batch is singular"},
                         [&] { return kiln::solve(a.unsqueezed(1), a.slice(0)); }));
  EXPECT_TRUE(fails_with({"the matrix is singular"},
                         [&] { return kiln::lu_solve(kiln::lu_factor(a.slice(2)), a.slice(0)); }));
  EXPECT_TRUE(fails_with({"cholesky", "matrix 0 of the batch is not positive definite"},
                         [&] { return kiln::cholesky(a.reversed(0)); }));
  const auto bad = array_of(Shape(2, 2, 2), {2, 1, 1, 2, 2, 1, NAN, 2});
  EXPECT_TRUE(fails_with({"matrix 1 of the batch is not positive"}, [&] { return kiln::cholesky(bad); }));
  EXPECT_TRUE(fails_with({"eigh", "matrix 1 of the batch holds a NaN"}, [&] { return kiln::eigh(bad); }));
  EXPECT_TRUE(fails_with({"svd", "matrix 1 of the batch holds a NaN"}, [&] { return kiln::svd(bad); }));
  EXPECT_TRUE(std::isnan(kiln::inv(bad).get(1, 0, 0)));
  EXPECT_TRUE(std::isnan(kiln::qr(bad).r.get(1, 0, 0)));
}

TEST_P(Linalg, RefusesPivotsThatCountFromZero) {
  const auto a = array_of(Shape(2, 2), {2, 1, 1, 2});
  auto factors = kiln::lu_factor(a);
  factors.pivots = kiln::to_device({0, 0});
  // The solve reuses this memory, where a row that it failed to write would lie far out of range.
  for (int round = 0; round < 2; ++round) {
    std::vector<Array<int>> freed(8);
    for (auto& array : freed) array = kiln::to_device({1 << 30, 1 << 30});
    freed.clear();
    EXPECT_TRUE(fails_with({"pivots count from 1"}, [&] { return kiln::lu_solve(factors, a); }));
  }
}

TEST_P(Linalg, RefusesShapesThatDoNotFit) {
  const Array<float, 3> a({4, 2, 2}), b({3, 2, 3});
  EXPECT_TRUE(fails_with({"inv", "3 x 2 x 3", "square"}, [&] { return kiln::inv(b); }));
  EXPECT_TRUE(fails_with({"solve", "4 and 3 do not broadcast"}, [&] { return kiln::solve(a, b); }));
  EXPECT_TRUE(fails_with({"solve", "4 x 2 x 2", "b.unsqueezed(-1)"},
                         [&] { return kiln::solve(a, a.slice(Slice{}, 0)); }));
  EXPECT_TRUE(fails_with({"pinv", "tolerance"}, [&] { return kiln::pinv(a.slice(0), -1); }));
}

}  // namespace
}  // namespace conformance::linalg

// Sparse matrices, against dense ones on the host. The values are small whole numbers, so every sum is exact.
#include <cmath>
#include <cstdint>
#include <random>

#include "harness.hpp"

namespace conformance {
namespace {

KILN_DEVICE_SUITE(Sparse);
KILN_DEVICE_FORM_SUITE(SparseProducts);

using Indices = std::vector<std::int32_t>;
using Values = std::vector<float>;

kiln::CsrMatrix<float> csr(const kiln::Shape<2>& shape, const Indices& offsets, const Indices& columns,
                           const Values& values) {
  return kiln::csr_matrix(shape, kiln::to_device(offsets), kiln::to_device(columns), kiln::to_device(values));
}

kiln::CooMatrix<float> coo(const kiln::Shape<2>& shape, const Indices& rows, const Indices& columns,
                           const Values& values) {
  return kiln::coo_matrix(shape, kiln::to_device(rows), kiln::to_device(columns), kiln::to_device(values));
}

const Values sample_elements{1, 0, 2, 0, 0, 0, 0, 0, 0, 3, 4, 5};

kiln::CsrMatrix<float> sample() { return csr({3, 4}, {0, 2, 2, 5}, {0, 2, 1, 2, 3}, {1, 2, 3, 4, 5}); }

void expect_product(const std::vector<int>& lengths) {
  constexpr int width = 5000;
  const Values x = tabulate(width, [](Index j) { return static_cast<float>(j % 7 - 2); });
  Indices offsets{0};
  Indices columns;
  Values values;
  Values expected;
  for (const int length : lengths) {
    float sum = 0;
    for (int k = 0; k < length; ++k) {
      columns.push_back(k * (width / length) + static_cast<int>(offsets.size()) % (width / length));
      values.push_back(static_cast<float>(values.size() % 5 + 1));
      sum += values.back() * x[columns.back()];
    }
    offsets.push_back(static_cast<int>(columns.size()));
    expected.push_back(2 * sum - 3);
  }
  const auto y = kiln::ones<float>(lengths.size());
  kiln::gemv(2, csr({lengths.size(), width}, offsets, columns, values), kiln::to_device(x), -3, y);
  EXPECT_TRUE(holds(y, expected));
  kiln::gemv(0, csr({lengths.size(), width}, offsets, columns, values), kiln::full(width, NAN), 1, y);
  EXPECT_TRUE(holds(y, expected));
}

TEST_P(SparseProducts, AreRightForAnyRowLengths) {
  expect_product({});
  expect_product({0, 0, 0});
  expect_product({5000});
  expect_product(std::vector(150, 27));
  expect_product(std::vector(2100, 0));
  // Rows that start and end at, just before and just after the cuts between tiles.
  for (const int length : {958, 959, 990, 991, 992, 993, 1024, 1984})
    expect_product({length, 0, 1100, 33, length});
  std::mt19937 random(1);
  for (Index trial = 0; trial < scaled(30, 2); ++trial) {
    expect_product(tabulate(
        300, [&](Index) { return static_cast<int>(random() % 5000 >> random() % 16 >> random() % 8); }));
  }
}

TEST_P(Sparse, MultipliesInEveryFormatAndLayout) {
  const auto a = sample();
  const auto x = kiln::to_device(Values{1, 2, 3, 4});
  EXPECT_TRUE(holds(kiln::matmul(a, x), {7, 0, 38}));
  EXPECT_TRUE(holds(kiln::matmul(kiln::to_coo(a), x.reversed(0)), {8, 0, 22}));
  EXPECT_TRUE(holds(kiln::matmul(a.transposed(), x.slice(kiln::Slice{1})), {2, 12, 20, 20}));

  const auto y = kiln::full(6, NAN);
  kiln::matmul(a, x, kiln::into(y.slice(kiln::Slice{}.by(2))));
  EXPECT_TRUE(holds(y.slice(kiln::Slice{}.by(2)), {7, 0, 38}));
  kiln::gemv(1, a, x, 10, x.slice(kiln::Slice{1}));
  EXPECT_TRUE(holds(x, {1, 27, 30, 78}));
}

TEST_P(Sparse, SeesNewValuesInEveryProduct) {
  const auto a = kiln::to_csc(sample());
  const auto x = kiln::ones<float>(4);
  EXPECT_TRUE(holds(kiln::matmul(a, x), {3, 0, 12}));
  a.values().fill(1);
  EXPECT_TRUE(holds(kiln::matmul(a, x), {2, 0, 3}));
}

TEST_P(Sparse, ConvertsAmongFormats) {
  const auto by_columns = kiln::to_csc(sample());
  EXPECT_EQ(by_columns.device(), device());
  EXPECT_TRUE(holds(by_columns.offsets(), {0, 1, 2, 4, 5}));
  EXPECT_TRUE(holds(by_columns.rows(), {0, 2, 0, 2, 2}));
  EXPECT_TRUE(holds(kiln::to_coo(by_columns).rows(), {0, 0, 2, 2, 2}));
  EXPECT_TRUE(holds(kiln::to_dense(kiln::to_csr(by_columns)), sample_elements));

  const auto dense = kiln::to_device(sample_elements, {3, 4});
  EXPECT_TRUE(holds(kiln::to_csr(dense).columns(), {0, 2, 1, 2, 3}));
  EXPECT_TRUE(holds(kiln::to_csc(dense).values(), {1, 3, 2, 4, 5}));
  EXPECT_EQ(kiln::to_csr(kiln::zeros<float>({2, 0})).nnz(), 0);

  const auto moved = kiln::to_device(kiln::device("cpu").default_queue(), by_columns);
  EXPECT_EQ(moved.device(), kiln::device("cpu"));
  EXPECT_TRUE(holds(kiln::to_dense(kiln::to_device(moved)), sample_elements));
}

TEST_P(SparseProducts, RoundALongRowOnce) {
  // Each half of the row alone adds up to more than the type holds.
  constexpr int length = 3001;
  const auto values = tabulate(length, [](Index k) { return kiln::half(k < length / 2 ? 200 : -200); });
  const auto a = kiln::csr_matrix({1, length}, kiln::to_device({0, length}), kiln::to_device(iota(length)),
                                  kiln::to_device(values));
  EXPECT_EQ(static_cast<float>(kiln::matmul(a, kiln::to_device(std::vector(length, kiln::half(8)))).get(0)),
            -1600);
}

TEST_P(Sparse, SortsAndAddsCoordinates) {
  const auto a = coo({3, 4}, {2, 0, 2, 0, 2, 2, 0}, {3, 2, 1, 0, 2, 3, 2}, {1, 6, 3, 1, 4, 4, -4});
  EXPECT_EQ(a.nnz(), 5);
  EXPECT_TRUE(holds(kiln::to_dense(a), sample_elements));
  EXPECT_TRUE(holds(kiln::to_dense(coo({1, 2}, {}, {}, {})), {0, 0}));
}

TEST_P(Sparse, ArrivesInKernelsAsViews) {
  const auto found = kiln::empty<float>({3, 4});
  const auto add = [](Index i, Index j, kiln::CsrView<float> a, kiln::CscView<float> b,
                      kiln::CooView<float> c,
                      auto found) { found(i, j) = a(i, j) + 10 * b(i, j) + 100 * c(i, j); };
  kiln::parallel_for(found.shape(), add, sample(), kiln::to_csc(sample()), kiln::to_coo(sample()), found);
  EXPECT_TRUE(holds(found, tabulate(12, [](Index k) { return 111 * sample_elements[k]; })));
}

TEST_P(Sparse, MapsAndReducesAsADenseMatrixDoes) {
  const auto a = sample();
  const auto other = csr({3, 4}, {0, 1, 2, 2}, {2, 3}, {7, 8});
  EXPECT_TRUE(holds(kiln::to_dense(a - other), {1, 0, -5, 0, 0, 0, 0, -8, 0, 3, 4, 5}));
  EXPECT_TRUE(holds((a - 3 * a).values(), {-2, -4, -6, -8, -10}));
  EXPECT_EQ(kiln::sum(a), 15);
  EXPECT_EQ(kiln::min(a), 0);
  EXPECT_EQ(kiln::min(csr({1, 2}, {0, 2}, {0, 1}, {4, 3})), 3);
  EXPECT_TRUE(holds(kiln::sum(a, kiln::Axis{0}), {1, 3, 6, 5}));
  EXPECT_TRUE(holds(kiln::sum(a.transposed(), kiln::Axis{0}), {3, 0, 12}));
  const auto full_column = csr({2, 2}, {0, 2, 3}, {0, 1, 0}, {4, 3, 5});
  EXPECT_TRUE(holds(kiln::reduce(full_column, 9.F, kiln::minimum, kiln::Axis{0}), {4, 0}));
  EXPECT_EQ(kiln::reduce(full_column, 9.F, kiln::minimum), 0);

  const auto add = [&](float amount) { return kiln::map([amount](float x) { return x * x + amount; }, a); };
  EXPECT_TRUE(holds(add(0).values(), {1, 4, 9, 16, 25}));
  EXPECT_TRUE(fails_with({"map", "not sparse"}, [&] { return add(1); }));
}

TEST_P(Sparse, AddsMixedSignsByValue) {
  const auto a = csr({1, 1}, {0, 1}, {0}, {0});
  const auto sum = a.with_values(kiln::to_device({-3})) + a.with_values(kiln::to_device({1U}));
  EXPECT_TRUE(holds(sum.values(), {-2}));
}

TEST_P(Sparse, RefusesMalformedStructures) {
  const auto refuses = [](std::string_view text, const Indices& offsets, const Indices& columns) {
    return fails_with({"csr_matrix", text}, [&] { return csr({2, 3}, offsets, columns, {1, 1, 1}); });
  };
  EXPECT_TRUE(refuses("2 offsets, but must be 3", {0, 3}, {0, 1, 2}));
  EXPECT_TRUE(refuses("2 indices, but must be 3", {0, 1, 3}, {0, 1}));
  EXPECT_TRUE(refuses("offset 0 is 1", {1, 2, 3}, {0, 1, 2}));
  EXPECT_TRUE(refuses("offset 1 is -1", {0, -1, 3}, {0, 1, 2}));
  EXPECT_TRUE(refuses("offset 1 is 9", {0, 9, 3}, {0, 1, 2}));
  EXPECT_TRUE(refuses("offset 2 is 2", {0, 1, 2}, {0, 1, 2}));
  EXPECT_TRUE(refuses("entry 2 has column 3, but the matrix has 3", {0, 1, 3}, {0, 1, 3}));
  EXPECT_TRUE(refuses("entry 0 has column -1", {0, 1, 3}, {-1, 1, 2}));
  EXPECT_TRUE(refuses("entry 2 has column 1, which is not above", {0, 1, 3}, {2, 1, 1}));
  EXPECT_TRUE(
      fails_with({"coo_matrix", "entry 1 has row 2"}, [] { return coo({2, 9}, {0, 2}, {0, 0}, {1, 1}); }));
  EXPECT_TRUE(fails_with({"negative"}, [] { return coo({-2, 9}, {}, {}, {}); }));
  EXPECT_TRUE(fails_with({"std::int64_t"}, [] { return coo({1, Index{1} << 31}, {}, {}, {}); }));
  EXPECT_TRUE(fails_with({"matmul", "3 x 4", "vector of 3"},
                         [] { return kiln::matmul(sample(), kiln::ones<float>(3)); }));
  EXPECT_TRUE(fails_with({"different shapes"}, [] { return sample() - csr({0, 4}, {0}, {}, {}); }));
}

}  // namespace
}  // namespace conformance

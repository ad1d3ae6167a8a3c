// Sparse vectors and block sparse matrices, against their dense forms.
#include "harness.hpp"

namespace conformance {
namespace {

KILN_DEVICE_SUITE(SparseForms);

using Values = std::vector<float>;

TEST_P(SparseForms, VectorsAddTheirRepeatedEntries) {
  const auto v = kiln::sparse_vector(5, kiln::to_device({3, 0, 3}), kiln::to_device(Values{1, 2, 4}));
  EXPECT_TRUE(holds(v.indices(), {0, 3}));
  const auto dense = kiln::to_device(Values{1, 0, 7, 10, 0});
  EXPECT_TRUE(holds(kiln::to_dense(v - kiln::to_sparse(dense)), Values{1, 0, -7, -5, 0}));
  EXPECT_EQ(kiln::dot(v, dense), 52);
  kiln::parallel_for(5, [](Index i, auto v, auto dense) { dense(i) = v(i); }, v, dense);
  EXPECT_TRUE(holds(dense, Values{2, 0, 0, 5, 0}));
  EXPECT_TRUE(fails_with({"dot", "4"}, [&] { return kiln::dot(v, dense.slice(kiln::Slice{1})); }));
}

TEST_P(SparseForms, BlocksHoldTheElementsOfTheirMatrix) {
  // Two rows of blocks of 2 x 3 that have entries, round one that has none.
  Values elements(54);
  for (const int at : {0, 8, 10, 16, 39, 50}) elements[at] = static_cast<float>(at + 1);
  const auto dense = kiln::to_device(elements).reshape({6, 9});
  const auto made = kiln::to_bsr(kiln::to_csr(dense), {2, 3});
  EXPECT_TRUE(holds(made.offsets(), {0, 2, 2, 3}));
  EXPECT_TRUE(holds(made.columns(), {0, 2, 1}));

  const auto a = kiln::bsr_matrix({6, 9}, made.offsets(), made.columns(), made.values());
  EXPECT_TRUE(holds(kiln::to_dense(a), elements));
  EXPECT_TRUE(holds(kiln::matmul(a, kiln::to_device(iota(9, 1.0F))), Values{82, 158, 0, 0, 160, 306}));
  kiln::parallel_for({6, 9}, [](Index i, Index j, auto a, auto dense) { dense(i, j) -= a(i, j); }, a, dense);
  EXPECT_TRUE(holds_only(dense, 0));
  EXPECT_EQ(kiln::to_csr(kiln::to_bsr(kiln::to_csr(dense), {3, 3})).nnz(), 0);
  EXPECT_TRUE(fails_with({"do not tile"}, [&] { return kiln::to_bsr(kiln::to_csr(dense), {4, 3}); }));
}

}  // namespace
}  // namespace conformance

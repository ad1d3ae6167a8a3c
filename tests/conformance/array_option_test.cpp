// The options of array functions: any order, negative axes and kept axes.
#include "array_models.hpp"

namespace conformance {
namespace {

KILN_DEVICE_SUITE(ArrayOption);

using kiln::into;
using kiln::keepdims;

Array<float, 2> sample() { return kiln::to_device(std::vector<float>{3, 1, 5, 0, 4, 8}, {2, 3}); }

TEST_P(ArrayOption, KeepsReducedAxes) {
  const Array<float, 2> a = sample();
  const Array<float, 2> rows = kiln::sum(a, keepdims, Axis{-1});
  EXPECT_EQ(rows.shape(), Shape(2, 1));
  EXPECT_TRUE(holds(rows, {9, 12}));
  EXPECT_EQ(kiln::sum(a, keepdims).shape(), Shape(1, 1));
  EXPECT_TRUE(holds(kiln::sum(a, kiln::Axes{-1, 0}, keepdims), {21}));
  kiln::sum(a, into(a.slice(Slice{}, Slice{1, 2})), Axis{1}, keepdims);
  EXPECT_TRUE(holds(a, {3, 9, 5, 0, 12, 8}));
  const auto [values, indices] = kiln::findmax(a, keepdims, Axis{0});
  EXPECT_EQ(indices.shape(), Shape(1, 3));
  EXPECT_TRUE(holds(values, {3, 12, 8}));
  EXPECT_TRUE(holds(indices, {0, 1, 1}));
  EXPECT_EQ(kiln::sum(kiln::empty<float>({2, 0}), Axis{1}, keepdims).shape(), Shape(2, 1));
  EXPECT_TRUE(fails_with({"sum", "2 x 3", "2 x 1"}, [&] { kiln::sum(a, Axis{1}, keepdims, into(a)); }));
  EXPECT_TRUE(fails_with({"sum", "axis -3", "rank 2"}, [&] { return kiln::sum(a, Axis{-3}); }));
  EXPECT_TRUE(fails_with({"sum", "axis 1", "twice"}, [&] { return kiln::sum(a, kiln::Axes{1, -1}); }));
}

TEST_P(ArrayOption, ComeInAnyOrder) {
  const Array<float, 2> a = sample();
  const auto vector = kiln::empty<float>(2);
  const auto matrix = kiln::empty<float>({2, 3});
  kiln::var(a, into(vector), Axis{-1}, kiln::Correction{1});
  EXPECT_TRUE(holds(vector, {4, 16}));
  kiln::inclusive_scan(a, kiln::plus, into(matrix), Axis{-2}, 10.0F);
  EXPECT_TRUE(holds(matrix, {13, 11, 15, 13, 15, 23}));
  kiln::sort(a, into(matrix), Axis{-2}, kiln::descending);
  EXPECT_TRUE(holds(matrix, {3, 4, 8, 0, 1, 5}));
  EXPECT_TRUE(
      holds(kiln::searchsorted(a.slice(1).reversed(0), vector, kiln::descending, kiln::Side::right), {2, 0}));
  EXPECT_TRUE(holds(kiln::stack({vector, vector}, Axis{-1}), {4, 4, 16, 16}));
}

}  // namespace
}  // namespace conformance

// Arrays and loops over several devices.
#include "split_cases.hpp"

namespace conformance {
namespace {

KILN_DEVICE_SUITE(Splits);

using kiln::Shape;
using kiln::Split;

TEST_P(Splits, AgreeWithTheWholeArrayOnMixedDevices) {
  for (const int parts : {1, 2, 3, 4, 6}) {
    const auto devices =
        tabulate(parts, [&](Index k) { return k % 3 == 1 ? kiln::device("cpu") : device(); });
    expect_random_splits(
        parts, -1, static_cast<int>(scaled(15, 5)),
        [&](const Shape<2>& shape, const auto& options) { return Split<2>(shape, devices, options); });
  }
}

TEST_P(Splits, ChooseTheCutsWithTheLeastArea) {
  const std::vector eight(8, device());
  EXPECT_EQ(Split<3>({8, 8, 8}, eight).parts(), Shape(2, 2, 2));
  EXPECT_EQ(Split<3>({4, 400, 4}, eight).parts(), Shape(1, 8, 1));
  EXPECT_EQ(Split<3>({9, 9, 9}, {device(), device()}).parts(), Shape(2, 1, 1));
  EXPECT_EQ(Split<3>({8, 8, 8}, eight, {.parts = {0, 0, 1}}).parts(), Shape(4, 2, 1));
  EXPECT_EQ(Split<2>({9, 8}, {device(), device()}, {.ghosts = {5, 1}}).parts(), Shape(1, 2));

  const Split<1> uneven(100, {device(), device()}, {.weights = {3, 1}});
  EXPECT_EQ(uneven.local_part(1).origin, Shape(75));
  EXPECT_EQ(uneven.local_part(1).shape, Shape(25));
}

TEST_P(Splits, ShareTheirCellsWithLocalArrays) {
  const kiln::SplitArray<int> array(Split<1>(5, {device(), device()}, {.ghosts = 1, .periodic = true}));
  kiln::transfer(array.local(0), std::vector{1, 2, 3});
  kiln::transfer(array.local(1), std::vector{4, 5});
  kiln::exchange_ghosts(array);
  EXPECT_TRUE(holds(array.local_with_ghosts(1), {3, 4, 5, 1}));

  const auto before = kiln::memory_statistics().allocations;
  kiln::exchange_ghosts(array);
  EXPECT_EQ(kiln::memory_statistics().allocations, before);
}

TEST_P(Splits, RefuseBadRequests) {
  const std::vector three(3, device());
  EXPECT_TRUE(fails_with({"Split", "ghost width 3", "axis 0", "has 2"},
                         [&] { return Split<1>(8, three, {.ghosts = 3}); }));
  EXPECT_TRUE(fails_with({"ghost width 3"},
                         [&] { return Split<1>(2, {device()}, {.ghosts = 3, .periodic = true}); }));
  EXPECT_TRUE(fails_with({"negative"}, [&] { return Split<1>(8, three, {.ghosts = -1}); }));
  EXPECT_TRUE(fails_with({"negative extent"}, [&] { return Split<1>(-8, three); }));
  EXPECT_TRUE(fails_with({"devices is empty"}, [&] { return Split<1>(8, std::vector<kiln::Device>{}); }));
  EXPECT_TRUE(
      fails_with({"2 x 0", "cannot make 3"}, [&] { return Split<2>({8, 8}, three, {.parts = {2, 0}}); }));
  EXPECT_TRUE(fails_with({"2 weights", "3 parts"}, [&] { return Split<1>(8, three, {.weights = {1, 2}}); }));
  EXPECT_TRUE(fails_with({"weights must"}, [&] { return Split<1>(8, three, {.weights = {1, -2, 4}}); }));
}

TEST_P(Splits, RefuseBadUses) {
  const Split<1> split(8, {device(), device()}, {.ghosts = 1});
  const kiln::SplitArray<int> array(split);
  const auto clear = [](Index i, auto a) { a(i) = 0; };
  const auto clear_over = [&](const Split<1>& over, const kiln::Range<1>& range) {
    kiln::parallel_for(over, range, clear, array);
  };
  EXPECT_TRUE(fails_with({"parallel_for", "0 to 9", "-1 to 8"}, [&] { clear_over(split, 10); }));
  EXPECT_TRUE(fails_with({"-1", "kiln::Index"}, [&] {
    kiln::parallel_for(split, kiln::Slice{-1, 8}, [](unsigned i, auto a) { a(i) = 0; }, array);
  }));
  EXPECT_TRUE(fails_with({"another Split"}, [&] { clear_over(Split<1>(8, {device()}), 8); }));
  EXPECT_TRUE(fails_with({"put its Split"}, [&] { kiln::parallel_for(kiln::Range{8}, clear, array); }));
  EXPECT_TRUE(fails_with({"no local part 2"}, [&] { return array.local(2); }));
  EXPECT_TRUE(fails_with({"scatter", "7 values"}, [&] { array.scatter(iota(7)); }));
  EXPECT_TRUE(fails_with({"gather", "root 1"}, [&] { return array.gather(1); }));
}

}  // namespace
}  // namespace conformance

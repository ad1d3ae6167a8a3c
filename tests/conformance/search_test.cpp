// Finding, selecting, gathering and counting agree with serial loops.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <random>

#include "harness.hpp"

namespace conformance {
namespace {

using kiln::Axis;

KILN_DEVICE_FORM_SUITE(Select);

std::vector<int> random_integers(Index count, int choices) {
  std::mt19937 generator(count);
  return tabulate(count, [&](Index) { return static_cast<int>(generator() % choices); });
}

TEST_P(Select, KeepsOrderAtEverySizeAndDensity) {
  for (const Index count : {Index{0}, Index{1}, Index{4096}, Index{4097}, scaled(5'000'000, 140'000)}) {
    const auto values = random_integers(count, 100);
    const auto x = kiln::to_device(values);
    for (const int limit : count < 5000 ? std::vector{0, 1, 50, 100} : std::vector{50}) {
      std::vector<Index> positions;
      std::vector<int> kept;
      for (Index i = 0; i < count; ++i) {
        if (values[i] >= limit) continue;
        positions.push_back(i);
        kept.push_back(values[i]);
      }
      EXPECT_TRUE(holds(kiln::find_all(x < limit), positions)) << count << " below " << limit;
      EXPECT_TRUE(holds(kiln::filter(x, x < limit), kept)) << count << " below " << limit;
    }
  }
}

TEST_P(Select, CountsIntoBins) {
  for (const int bins : {1, 256, 20'000}) {
    const auto values = random_integers(scaled(1'000'001, 10'001), bins + 2);
    std::vector<Index> counts(bins);
    for (const int value : values) {
      if (value >= 1 && value <= bins) ++counts[value - 1];
    }
    EXPECT_TRUE(holds(kiln::histogram(kiln::to_device(values) - 1, bins), counts)) << bins;
  }
}

// The sizes give every bin several slots in local memory, one slot, a hashed slot if it is hot, and none.
TEST_P(Select, AddsIntoContendedElements) {
  for (const auto& [count, rows] : {kiln::Shape{scaled(300'001, 9001), 3},
                                    {scaled(300'001, 9001), 1000},
                                    {scaled(300'001, 9001), 50'000},
                                    {40, 700}}) {
    auto picks = random_integers(count, static_cast<int>(rows));
    // A third are hot, and the first ones are all the same.
    for (Index i = 0; i < count; ++i) picks[i] = i < count / 4 ? 2 : picks[i] >> (i % 3 == 0 ? 14 : 0);
    const Index width = rows == 3 ? 5 : 1;
    const auto values = random_integers(2 * count * width, 7);
    std::vector<int> sums(2 * rows * width, 1);
    for (Index i = 0; i < std::ssize(values); ++i)
      sums[(i / width / count * rows + picks[i / width % count]) * width + i % width] += values[i];
    const auto x = kiln::ones<int>({2, rows, width});
    kiln::scatter_add(x, kiln::to_device(picks), kiln::to_device(values, {2, count, width}), Axis{1});
    EXPECT_TRUE(holds(x, sums)) << count << " into " << rows;
  }
}

KILN_DEVICE_SUITE(Search);

// Items that go on after a failure lack what the failed one should have told them.
TEST_P(Search, AFailingConditionLeavesTheDeviceUsable) {
  const Index count = scaled(500'000, 40'000);
  const auto keep = [](int value) {
    kiln::require(value != 0, "not positive");
    return true;
  };
  for (const int choices : {50, 5000}) {
    const auto x = kiln::to_device(random_integers(count, choices));
    EXPECT_TRUE(fails_with({"not positive"}, [&] { return kiln::filter(x, keep); }));
    x.fill(1);
    EXPECT_TRUE(holds(kiln::filter(x, keep), std::vector<int>(count, 1)));
  }
}

// Its answer changes once it has been asked about every element.
TEST_P(Search, AConditionMayDisagreeWithItself) {
  for (const int count : {1000, 70'000}) {
    for (const bool at_first : {false, true}) {
      const auto calls = kiln::zeros<int>(1);
      const auto keep = [calls = calls.view(), count, at_first](int value) {
        return value % 3 == 0 || (kiln::atomic_add(calls(0), 1) < count * 2 / 3) == at_first;
      };
      const std::vector<int> kept = kiln::to_host(kiln::filter(kiln::to_device(iota(count)), keep));
      EXPECT_EQ(std::ranges::count_if(kept, [](int value) { return value % 3 == 0; }), (count + 2) / 3);
      EXPECT_EQ(std::ranges::adjacent_find(kept, std::greater_equal()), kept.end());
      EXPECT_TRUE(kept.front() == 0 && kept.back() < count);
    }
  }
}

TEST_P(Search, FindsTheFirstAndTheLast) {
  const Index count = 70'000;
  const auto x = kiln::to_device(iota(count));
  for (const int low : {0, 127, 128, 4095, 4096, 4223, 4224, 69'999}) {
    EXPECT_EQ(kiln::find_first(x >= low), low);
    EXPECT_EQ(kiln::find_last(x < count - low), count - low - 1);
  }
  EXPECT_EQ(kiln::find_first(x >= 70'000), std::nullopt);
  const auto flags = kiln::zeros<bool>(1003);
  for (const Index place : {1002, 1000, 125, 0}) {
    flags.slice(kiln::Slice{place, place + 1}).fill(true);
    EXPECT_EQ(kiln::find_first(flags), place);
    EXPECT_EQ(kiln::find_last(flags.reversed(0)), 1002 - place);
  }
  EXPECT_EQ(kiln::find_first(x.slice(kiln::Slice{0, 0}) >= 0), std::nullopt);
}

TEST_P(Search, FiltersByAFunction) {
  const auto x = kiln::to_device(iota(6), {2, 3}).transposed();
  EXPECT_TRUE(holds(kiln::filter(x, [](int value) { return value != 1; }), {0, 3, 4, 2, 5}));
  EXPECT_TRUE(fails_with({"filter", "shape"}, [&] { return kiln::filter(x, x.transposed() < 1); }));
}

TEST_P(Search, FindsPlacesInASortedVector) {
  const float nan = std::numeric_limits<float>::quiet_NaN();
  const auto sorted = kiln::to_device(std::vector<float>{1, 2, 2, 2, 5, nan});
  const auto wanted = kiln::to_device(std::vector<float>{0, 2, 3, 9, nan});
  EXPECT_TRUE(holds(kiln::searchsorted(sorted, wanted), {0, 1, 4, 5, 5}));
  EXPECT_TRUE(holds(kiln::searchsorted(sorted, wanted, kiln::Side::right), {0, 4, 4, 5, 6}));
}

// So many searches make a guide table, whose buckets these ends and gaps must not mislead.
TEST_P(Search, FindsPlacesOfManyValues) {
  const auto ordinary = tabulate(60, [](Index i) { return static_cast<float>((i >> 1) * (i >> 1) - 100); });
  for (const auto& [low, high] :
       {std::pair{-100.0F, 900.0F}, {-3e38F, 3e38F}, {-INFINITY, INFINITY}, {-100.0F, NAN}}) {
    const kiln::SortOrder order{low == -3e38F || high == 900};
    std::vector<float> keys = ordinary;
    keys.insert(keys.end(), {low, high});
    std::ranges::sort(keys, order);
    const float odd_ones[] = {low, high, NAN, INFINITY, -INFINITY, -0.0F};
    const auto wanted = tabulate(
        1 << 16, [&](Index i) { return i < 6 ? odd_ones[i] : static_cast<float>(i % 2100 - 250) / 2; });
    const bool after = std::isfinite(high) == (low == -100);
    const auto places = tabulate(1 << 16, [&](Index i) -> Index {
      return (after ? std::ranges::upper_bound(keys, wanted[i], order)
                    : std::ranges::lower_bound(keys, wanted[i], order)) -
             keys.begin();
    });
    EXPECT_TRUE(holds(kiln::searchsorted(kiln::to_device(keys), kiln::to_device(wanted), order,
                                         after ? kiln::Side::right : kiln::Side::left),
                      places))
        << low;
  }
}

TEST_P(Search, BinsFloatsAsNumPyDoes) {
  const auto x = kiln::to_device(
      std::vector<float>{-1, 0, 0.9F, 1, 3.5F, 4, 4.5F, std::numeric_limits<float>::quiet_NaN()});
  EXPECT_TRUE(holds(kiln::histogram(x, 4, 0, 4), {2, 1, 0, 2}));
  EXPECT_TRUE(fails_with({"histogram", "bin"}, [&] { return kiln::histogram(x, 0, 0, 4); }));
  EXPECT_TRUE(fails_with({"histogram", "range"}, [&] { return kiln::histogram(x, 4, 1, 1); }));
}

TEST_P(Search, GathersAndScatters) {
  const auto x = kiln::to_device(iota(6, 10), {2, 3});
  const auto picks = kiln::to_device(std::vector{2, 0, 2});
  EXPECT_TRUE(holds(kiln::gather(x, picks), {12, 10, 12}));
  EXPECT_TRUE(holds(kiln::gather(x, picks, Axis{1}), {12, 10, 12, 15, 13, 15}));
  kiln::scatter(x.transposed(), picks, 7);
  EXPECT_TRUE(holds(x, {7, 7, 12, 13, 14, 15}));
  kiln::scatter_add(x, picks, x, Axis{1});
  EXPECT_TRUE(holds(x, {14, 7, 31, 27, 14, 43}));
}

// A GPU moves rows of 8 in wide pieces, unless they start at an odd address.
TEST_P(Search, GathersManyRows) {
  const auto picks = random_integers(1500, 9);
  for (const auto& [width, skipped] : {kiln::Shape{1, 0}, {7, 0}, {8, 0}, {8, 1}}) {
    const auto x =
        kiln::to_device(iota(18 * width + skipped)).slice(kiln::Slice{skipped}).reshape({2, 9, width});
    const auto picked = tabulate(3000 * width, [&](Index i) {
      return static_cast<int>((i / width / 1500 * 9 + picks[i / width % 1500]) * width + i % width + skipped);
    });
    EXPECT_TRUE(holds(kiln::gather(x, kiln::to_device(picks), Axis{1}), picked)) << width;
  }
}

TEST_P(Search, AnIndexOutOfRangeIsReported) {
  const auto x = kiln::zeros<int>({2, 3});
  EXPECT_TRUE(fails_with({"gather", "77", "6"},
                         [&] { return kiln::gather(x, kiln::to_device(std::vector{1, 77})); }));
  EXPECT_TRUE(fails_with({"scatter", "-1"},
                         [&] { return kiln::scatter(x, kiln::to_device(std::vector{-1}), 7), 0; }));
  EXPECT_TRUE(fails_with({"scatter_add", "3"}, [&] {
    return kiln::scatter_add(x, kiln::to_device(std::vector{3}), kiln::zeros<int>({2, 1}), Axis{1}), 0;
  }));
  EXPECT_TRUE(holds_only(x, 0));
}

}  // namespace
}  // namespace conformance

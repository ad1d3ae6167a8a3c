// The kernels behind ranks, segments, sets, convolution, softmax and shuffling, at sizes around those at
// which they change their method. tests/numpy compares many more functions and types with NumPy.
#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <random>

#include "harness.hpp"

namespace conformance {
namespace {

using kiln::Array;
using kiln::Axis;
using kiln::Slice;

KILN_DEVICE_FORM_SUITE(Analysis);

/// Multiples of a quarter, so that sums are exact. With few `levels`, many are equal.
std::vector<float> quarters(Index count, int levels) {
  std::mt19937 random(static_cast<unsigned>(count));
  const int lowest = -levels / 2;
  return tabulate(
      count, [&](Index) { return static_cast<float>(lowest + static_cast<int>(random() % levels)) / 4; });
}

TEST_P(Analysis, FindsRanksAsASortDoes) {
  for (const auto [rows, length] :
       {kiln::Shape(3, 1), {3, 60}, {3, 65}, {3, 257}, {2, 4100}, {1, scaled(300'001, 34'000)}}) {
    for (const int levels : {3, 1 << 20}) {
      const std::vector<float> values = quarters(rows * length, levels);
      const Index k = std::min<Index>(length, levels == 3 ? length / 2 + 1 : 7);
      std::vector<float> medians;
      std::vector<Index> best;
      for (Index row = 0; row < rows; ++row) {
        const float* const line = values.data() + row * length;
        std::vector<Index> order = iota<Index>(length);
        std::ranges::sort(order, {}, [&](Index i) { return std::pair(-line[i], i); });
        medians.push_back((line[order[length / 2]] + line[order[(length - 1) / 2]]) / 2);
        best.insert(best.end(), order.begin(), order.begin() + k);
      }
      const auto a = kiln::to_device(values, {rows, length});
      EXPECT_TRUE(holds(kiln::median(a, Axis{-1}), medians)) << length;
      EXPECT_TRUE(holds(kiln::top_k(a, k).indices, best)) << length;

      std::vector<float> divided = kiln::to_host(kiln::partition(a, k - 1).slice(0));
      std::vector<float> sorted(values.begin(), values.begin() + length);
      std::ranges::sort(sorted);
      std::sort(divided.begin(), divided.begin() + k - 1);
      std::sort(divided.begin() + k, divided.end());
      EXPECT_EQ(divided, sorted) << length;
    }
  }
}

TEST_P(Analysis, MediansKeepOrPassOverNans) {
  for (const Index length : {4, 100}) {
    std::vector<float> values = iota<float>(length);
    values.back() = NAN;
    const auto a = kiln::to_device(values, {1, length});
    EXPECT_TRUE(std::isnan(kiln::median(a, Axis{1}).get(0)));
    EXPECT_EQ(kiln::nanmedian(a, Axis{1}).get(0), static_cast<float>(length - 2) / 2);
    EXPECT_TRUE(
        fails_with({"quantile", "1.5", "from 0 to 1"}, [&] { return kiln::quantile(a, 1.5, Axis{1}); }));
    EXPECT_TRUE(fails_with({"top_k", "k is -1"}, [&] { return kiln::top_k(a, -1); }));
  }
}

TEST_P(Analysis, CombinesSegmentsInOrder) {
  // Linear maps, as two halves of a word. Applying one after another does not commute.
  const auto then = [](unsigned f, unsigned g) {
    return (f >> 16) * (g >> 16) << 16 | ((f * (g >> 16) + g) & 0xffff);
  };
  const std::vector<int> offsets{0, 0, 1, 9, 41, 42, 700, 700, 9000};
  std::mt19937 random(1);
  const auto values =
      tabulate(offsets.back(), [&](Index) { return static_cast<unsigned>(random() | 1 << 16); });
  const auto totals = tabulate(std::ssize(offsets) - 1, [&](Index k) {
    return std::accumulate(values.begin() + offsets[k], values.begin() + offsets[k + 1], 3U << 16, then);
  });
  const auto a = kiln::to_device(values);
  EXPECT_TRUE(holds(kiln::segmented_reduce(a, kiln::to_device(offsets), 3U << 16, then), totals));
  EXPECT_TRUE(fails_with({"offsets"},
                         [&] { return kiln::segmented_reduce(a, kiln::to_device({0, 9001}), 0U, then); }));
}

TEST_P(Analysis, FindsMembersByValue) {
  std::vector<float> members = quarters(500, 600);
  members.push_back(NAN);
  const std::vector<int> wanted = iota(200, -100);
  const auto expected =
      tabulate(200, [&](Index i) { return std::ranges::count(members, static_cast<float>(wanted[i])) > 0; });
  EXPECT_TRUE(holds(kiln::isin(kiln::to_device(wanted), kiln::to_device(members)), expected));
}

TEST_P(Analysis, ConvolvesWithinTheEnds) {
  for (const auto [size, count] : {kiln::Shape(1, 1), {40, 3}, {4000, 31}, {2100, 300}}) {
    std::vector<float> signal = quarters(size, 9), taps = quarters(count, 7), expected(size + count - 1);
    if (count == 3) taps[0] = INFINITY, std::ranges::fill(signal, 1.0F);
    for (Index i = 0; i < size; ++i) {
      for (Index j = 0; j < count; ++j) expected[i + j] += signal[i] * taps[j];
    }
    EXPECT_TRUE(holds(kiln::convolve(kiln::to_device(signal), kiln::to_device(taps)), expected)) << count;
  }
}

TEST_P(Analysis, SoftmaxDoesNotOverflow) {
  for (const Index length : {100, 1001, 17'000}) {
    std::vector<float> values = quarters(3 * length, 40);
    for (float& value : values) value += 500;
    const std::vector<float> found =
        kiln::to_host(kiln::softmax(kiln::to_device(values, {3, length}), Axis{1}));
    for (Index first = 0; first < 3 * length; first += length) {
      double sum = 0, worst = 0;
      for (Index i = first; i < first + length; ++i) sum += std::exp(double{values[i]});
      for (Index i = first; i < first + length; ++i)
        worst = kiln::maximum(worst, std::abs(found[i] * sum / std::exp(double{values[i]}) - 1));
      EXPECT_LT(worst, 1e-5) << length;
    }
  }
}

TEST_P(Analysis, ShufflesEvenly) {
  kiln::seed(1);
  for (const Index size : {0, 1, 256, 257, 5000}) {
    std::vector<Index> order = kiln::to_host(kiln::permutation(size));
    EXPECT_EQ(std::ranges::is_sorted(order), size < 2);
    std::ranges::sort(order);
    EXPECT_EQ(order, iota<Index>(size));
  }
  // Each order of three is expected 40 times, give or take 6.
  std::map<std::vector<Index>, int> counts;
  for (int round = 0; round < 240; ++round) ++counts[kiln::to_host(kiln::permutation(3))];
  EXPECT_EQ(counts.size(), 6U);
  for (const auto& [order, count] : counts) EXPECT_NEAR(count, 40, 20);
}

TEST_P(Analysis, ViewsOfExpressionsWatchTheirArrays) {
  const Array<float, 2> a = kiln::to_device(iota<float>(6), {2, 3});
  const auto sum = a + a.slice(0);
  const auto kept = sum.slice(Slice{}, 1), live = kiln::live(sum).slice(Slice{}, 1);
  EXPECT_TRUE(
      holds(kiln::concatenate({kept, a.slice(1), sum.reversed(-1).slice(1)}), {2, 5, 3, 4, 5, 7, 5, 3}));
  a.fill(1);
  EXPECT_TRUE(holds(kiln::concatenate({live}), {2, 2}));
  EXPECT_TRUE(fails_with({"has been written"}, [&] { return kiln::concatenate({kept}); }));
  EXPECT_TRUE(fails_with({"has been written"}, [&] { return sum.transposed(); }));
}

}  // namespace
}  // namespace conformance

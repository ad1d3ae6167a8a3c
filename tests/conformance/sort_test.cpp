// Sorts agree with std::stable_sort, bit for bit.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <functional>
#include <limits>
#include <random>

#include "harness.hpp"

namespace conformance {
namespace {

using kiln::Axis;

KILN_DEVICE_FORM_SUITE(Sort);

/// Random bits, so floats have NaNs of both signs. Some keys repeat, and some are zeros of either sign.
template <class T>
std::vector<T> random_keys(Index count, bool subnormals = true) {
  std::mt19937_64 generator(count);
  return tabulate(count, [&](Index) {
    std::uint64_t bits = generator();
    if (bits % 8 == 0) bits = (bits >> 8 & 1) << (8 * sizeof(T) - 1);
    if (bits % 8 == 1) bits = (bits >> 8) % 5 * 0x3333'3333'3333'3333;
    T key;
    std::memcpy(static_cast<void*>(&key), &bits, sizeof(T));
    if constexpr (std::is_same_v<T, float>) {
      if (!subnormals && std::fpclassify(key) == FP_SUBNORMAL) return T(1);
    }
    return key;
  });
}

/// The rule, written apart from the library's.
template <class T>
bool comes_before(T a, T b, bool descending) {
  if (!(a == a) || !(b == b)) return a == a;  // NOLINT(misc-redundant-expression)
  return descending ? b < a : a < b;
}

template <class T, class Less>
std::vector<Index> stable_order(const std::vector<T>& keys, Index length, Less less) {
  std::vector<Index> order = tabulate(std::ssize(keys), [&](Index i) { return i % length; });
  for (Index row = 0; row < std::ssize(keys); row += length) {
    std::stable_sort(order.begin() + row, order.begin() + row + length,
                     [&](Index i, Index j) { return less(keys[row + i], keys[row + j]); });
  }
  return order;
}

template <class T>
testing::AssertionResult holds_in_order(const kiln::Array<T, 2>& array, const std::vector<T>& values,
                                        const std::vector<Index>& order) {
  const std::vector<T> found = kiln::to_host(array);
  for (Index i = 0; i < std::ssize(found); ++i) {
    if (std::memcmp(&found[i], &values[i - i % array.extent(1) + order[i]], sizeof(T)) != 0) {
      return testing::AssertionFailure()
             << "element " << i << " of " << array.extent(0) << " x " << array.extent(1) << " is wrong";
    }
  }
  return testing::AssertionSuccess();
}

template <class T, bool with_positions = false>
void expect_sorted(Index rows, Index length, bool subnormals = true) {
  const auto keys = random_keys<T>(rows * length, subnormals);
  const auto array = kiln::to_device(keys).reshape({rows, length});
  const bool descending = length % 2 == 0;
  const auto order = stable_order(keys, length, [&](T a, T b) { return comes_before(a, b, descending); });
  EXPECT_TRUE(holds_in_order(kiln::sort(array, kiln::SortOrder{descending}), keys, order));
  if constexpr (with_positions) {
    EXPECT_TRUE(holds(kiln::argsort(array, kiln::SortOrder{descending}), order)) << rows << " x " << length;
  }
}

TEST_P(Sort, FloatRowsOfEveryLength) {
  for (const Index length : {1, 2, 3, 17, 18, 100, 545, 8704, 8705}) {
    expect_sorted<float, true>(1 + scaled(20'000, 1500) / length, length, capabilities().subnormals);
  }
  expect_sorted<float, true>(2, scaled(150'001, 18'000), capabilities().subnormals);
}

TEST_P(Sort, OneLongRow) {
  for (const Index length : {scaled(100'000, 16'386), scaled(1'000'001, 23'041)}) {
    expect_sorted<float, true>(1, length, capabilities().subnormals);
  }
}

TEST_P(Sort, SeveralRowsThatEachFillADevice) {
  if (scaled(1, 0) == 1) expect_sorted<std::int8_t>(2, 530'001);
}

TEST_P(Sort, ByAComparison) {
  struct Particle {
    std::int16_t cell;
    std::int16_t tag[2];
  };
  const auto less = [](const Particle& a, const Particle& b) { return a.cell % 100 < b.cell % 100; };
  for (const auto& [rows, length] : {kiln::Shape{70, 5}, {3, 700}, {1, scaled(70'001, 9300)}}) {
    const auto keys = random_keys<Particle>(rows * length);
    const auto values = iota<float>(rows * length);
    const auto [sorted, moved] = kiln::sort_by_key(kiln::to_device(keys).reshape({rows, length}),
                                                   kiln::to_device(values).reshape({rows, length}), less);
    const auto order = stable_order(keys, length, less);
    EXPECT_TRUE(holds_in_order(sorted, keys, order));
    EXPECT_TRUE(holds_in_order(moved, values, order));
  }
}

KILN_DEVICE_SUITE(SortRules);

TEST_P(SortRules, KeysOfEachWidth) {
  for (const Index length : {Index{301}, scaled(200'000, 4100)}) expect_sorted<std::int8_t>(1, length);
  for (const Index length : {Index{300}, scaled(200'001, 8201)}) expect_sorted<kiln::half>(1, length);
  for (const Index length : {Index{300}, scaled(200'001, 5000)}) expect_sorted<std::int64_t, true>(1, length);
}

// A radix sort skips the digits that all keys share: here the upper ones, the middle ones, or all.
TEST_P(SortRules, IntegersWithFewDigits) {
  for (const std::int64_t mask :
       {std::int64_t{0x3ff}, std::int64_t{0x7f00'0000'0000'00ff}, std::int64_t{0}}) {
    auto keys = random_keys<std::int64_t>(65'537);
    for (std::int64_t& key : keys) key &= mask;
    keys.back() |= mask == 0x3ff ? 1 << 24 : 0;
    const auto order = stable_order(keys, std::ssize(keys), std::less<>());
    EXPECT_TRUE(holds(kiln::argsort(kiln::to_device(keys)), order)) << mask;
  }
}

TEST_P(SortRules, FindsDistinctIntegersByCounting) {
  const auto x =
      kiln::to_device(tabulate(1 << 17, [](Index i) { return static_cast<std::int8_t>(i % 3 * 127 - 128); }));
  EXPECT_TRUE(holds(kiln::unique(x), {-128, -1, 126}));
  EXPECT_TRUE(holds(kiln::unique(x, kiln::descending), {126, -1, -128}));
}

TEST_P(SortRules, NaNsComeLastAndZerosAreEqual) {
  const float nan = std::numeric_limits<float>::quiet_NaN();
  const auto x = kiln::to_device(std::vector{-nan, 0.0F, -0.0F, -4.0F, nan});
  EXPECT_TRUE(holds(kiln::argsort(x), {3, 1, 2, 0, 4}));
  EXPECT_TRUE(holds(kiln::argsort(x, kiln::descending), {1, 2, 3, 0, 4}));
  EXPECT_FALSE(kiln::is_sorted(x));
  EXPECT_TRUE(kiln::is_sorted(kiln::sort(x)));
  EXPECT_EQ(kiln::unique(x).size(), 3);
}

TEST_P(SortRules, AlongAnyAxisAndInPlace) {
  const auto x = kiln::to_device(std::vector<float>{3, 1, 2, 0, 5, 1}, {2, 3});
  EXPECT_TRUE(holds(kiln::sort(x), {1, 2, 3, 0, 1, 5}));
  EXPECT_TRUE(holds(kiln::sort(-x, Axis{0}), {-3, -5, -2, 0, -1, -1}));
  EXPECT_TRUE(holds(kiln::argsort(x, kiln::descending, Axis{0}), {0, 1, 0, 1, 0, 1}));
  kiln::sort(x, kiln::into(x.reversed(1)));
  EXPECT_TRUE(holds(x, {3, 2, 1, 5, 1, 0}));
  for (const Index count : {5000, 9000, 18'000}) {
    const auto y = kiln::copy(kiln::to_device(iota<float>(count)).reversed(0));
    kiln::sort(y, kiln::into(y));
    EXPECT_TRUE(holds(y, iota<float>(count)));
  }
}

TEST_P(SortRules, ValuesFollowTheirKeys) {
  const Index count = scaled(300'000, 17'000);
  const auto keys = kiln::to_device(tabulate(count, [](Index i) { return static_cast<float>(i % 2); }));
  const auto values = kiln::to_device(iota<Index>(count));
  kiln::sort_by_key(keys, values, kiln::into(keys), kiln::into(values));
  EXPECT_TRUE(holds(
      values, tabulate(count, [&](Index i) { return i < count / 2 ? 2 * i : 2 * (i - count / 2) + 1; })));
  EXPECT_TRUE(holds(kiln::unique(keys), {0, 1}));
}

// Only the last merges compare keys that lie far apart, and they start by doing so.
TEST_P(SortRules, AFailingComparisonLeavesTheDeviceUsable) {
  constexpr Index count = 40'000;
  const auto less = [](Index a, Index b) {
    kiln::require(std::abs(a - b) < count / 4, "too far apart");
    return a < b;
  };
  const auto far = kiln::to_device(tabulate(count, [](Index i) { return (count - i) ^ 5; }));
  EXPECT_TRUE(fails_with({"too far apart"}, [&] { return kiln::sort(far, less); }));
  const auto near = kiln::to_device(tabulate(count, [](Index i) { return i % 2; }));
  EXPECT_TRUE(holds(kiln::sort(near, less), tabulate(count, [](Index i) { return i / (count / 2); })));
}

// Such a sort has no right answer. It must still lose no element, or else say why it has.
TEST_P(SortRules, AnInconsistentOrderIsSafe) {
  enum Fault : std::uint8_t { nans, random, changing };
  const auto calls = kiln::zeros<std::uint32_t>(1);
  for (const Fault fault : {nans, random, changing}) {
    const auto less = [fault, calls = calls.view()](float a, float b) {
      if (fault == nans) return a < b;
      const std::uint32_t seed = fault == random
                                     ? std::bit_cast<std::uint32_t>(a) + 3 * std::bit_cast<std::uint32_t>(b)
                                     : kiln::atomic_add(calls(0), 1);
      return seed * 0x9e37'79b9U >> 31 != 0;
    };
    for (const Index length : {Index{12}, Index{300}, scaled(100'000, 9000)}) {
      try {
        std::vector<Index> order =
            kiln::to_host(kiln::argsort(kiln::to_device(random_keys<float>(length)), less));
        std::ranges::sort(order);
        EXPECT_TRUE(order.front() >= 0 && order.back() < length);
        EXPECT_TRUE(fault == changing || order == iota<Index>(length)) << length;
      } catch (const kiln::Error& error) {
        EXPECT_TRUE(contains_all(error.what(), {"strict weak order"}));
      }
    }
  }
}

TEST_P(SortRules, CanBeCaptured) {
  for (const Index length : {Index{100}, scaled(300'000, 17'000)}) {
    const auto x = kiln::zeros<float>(length), sorted = kiln::zeros<float>(length);
    const auto order = kiln::zeros<Index>(length);
    const kiln::Graph graph = kiln::capture([&] {
      kiln::sort(x, kiln::into(sorted));
      kiln::argsort(x, kiln::into(order));
    });
    for (const Index shift : {1, 7}) {
      x.assign(kiln::to_device(
          tabulate(length, [&](Index i) { return static_cast<float>((i + shift) % length); })));
      graph.replay();
      EXPECT_TRUE(holds(sorted, iota<float>(length)));
      EXPECT_TRUE(holds(order, tabulate(length, [&](Index i) { return (i + length - shift) % length; })));
    }
  }
}

TEST_P(SortRules, EmptyAndBadInput) {
  const auto x = kiln::zeros<float>({3, 0});
  EXPECT_EQ(kiln::sort(x).shape(), x.shape());
  EXPECT_EQ(kiln::argsort(x, Axis{0}).shape(), x.shape());
  EXPECT_TRUE(kiln::unique(x).empty());
  EXPECT_TRUE(fails_with({"sort", "axis"}, [&] { return kiln::sort(x, Axis{2}); }));
  EXPECT_TRUE(fails_with({"sort_by_key", "shape"},
                         [] { return kiln::sort_by_key(kiln::zeros<float>(3), kiln::zeros<Index>(4)); }));
}

KILN_DEVICE_SUITE(LargeSort);

// A radix sort takes so many keys in portions.
TEST_P(LargeSort, PassesTwoToTheThirtyTwo) {
  const Index each = scaled((Index{1} << 24) + 100, 20);
  const auto keys = kiln::empty<std::int8_t>(256 * each);
  kiln::parallel_for(
      keys.size(), [](Index i, auto keys) { keys(i) = static_cast<std::int8_t>(i * 7); }, keys);
  const auto wrong = kiln::parallel_reduce(
      keys.size(), [each](Index i, auto sorted) { return Index{sorted(i) != i / each - 128}; },
      kiln::sort(keys));
  EXPECT_EQ(wrong, 0);
}

}  // namespace
}  // namespace conformance

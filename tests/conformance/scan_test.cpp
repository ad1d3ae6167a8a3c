// Scans agree with a serial loop, for every layout of lines.
#include <cmath>
#include <cstdint>
#include <limits>
#include <random>

#include "harness.hpp"

namespace conformance {
namespace {

using kiln::Axis;
using kiln::Slice;

KILN_DEVICE_FORM_SUITE(Scan);

/// The map x -> scale * x + shift. Composing them is associative, and not commutative.
struct Affine {
  std::uint32_t scale, shift;
  bool operator==(const Affine&) const = default;
};

constexpr auto compose = [](Affine first, Affine second) {
  // A scale is odd, so this fails on a value that is not real.
  kiln::require((first.scale & second.scale & 1) != 0, "not a real value");
  return Affine{first.scale * second.scale, first.shift * second.scale + second.shift};
};

std::vector<Affine> random_maps(Index count, unsigned seed) {
  std::mt19937 generator(seed);
  return tabulate(count, [&](Index) {
    return Affine{static_cast<std::uint32_t>(generator()) | 1, static_cast<std::uint32_t>(generator())};
  });
}

template <class T, class Op>
std::vector<T> serial_scan(std::vector<T> values, Index length, Index inner, Op op, const T* init = nullptr,
                           bool exclusive = false) {
  for (Index i = 0; i < std::ssize(values); ++i) {
    if (i / inner % length > 0) {
      values[i] = op(values[i - inner], values[i]);
    } else if (init != nullptr) {
      values[i] = op(*init, values[i]);
    }
  }
  for (Index i = std::ssize(values) - 1; exclusive && i >= 0; --i) {
    values[i] = i / inner % length > 0 ? values[i - inner] : *init;
  }
  return values;
}

void expect_scans_of(const kiln::Shape<3>& shape, unsigned seed) {
  const auto [outer, length, inner] = shape;
  SCOPED_TRACE(testing::Message() << outer << " x " << length << " x " << inner);
  const auto maps = random_maps(shape.count(), seed);
  const auto array = kiln::to_device(maps).reshape(shape);
  const Affine init{3, 5};
  if (seed % 3 == 0) {
    EXPECT_TRUE(
        holds(kiln::inclusive_scan(array, compose, Axis{1}), serial_scan(maps, length, inner, compose)));
  } else if (seed % 3 == 1) {
    EXPECT_TRUE(holds(kiln::inclusive_scan(array, compose, init, Axis{1}),
                      serial_scan(maps, length, inner, compose, &init)));
  } else {
    EXPECT_TRUE(holds(kiln::exclusive_scan(array, init, compose, Axis{1}),
                      serial_scan(maps, length, inner, compose, &init, true)));
  }
}

TEST_P(Scan, MatchesASerialLoopOnRandomShapes) {
  std::mt19937 generator(1);
  const auto up_to = [&](Index most) {
    return static_cast<Index>(std::pow(most + 1.0, generator() / 0x1p32));
  };
  for (unsigned seed = 0; seed < scaled(150, 30); ++seed) {
    const Index budget = scaled(300'000, 12'000);
    const Index length = up_to(budget);
    const Index inner = up_to(budget / length);
    expect_scans_of({up_to(budget / length / inner), length, inner}, seed);
  }
}

TEST_P(Scan, LinksManyTiles) {
  unsigned seed = 0;
  for (const kiln::Shape<3>& shape : {kiln::Shape<3>{1, 2304 * 33 + 1, 1}, {2, 26'000, 3}, {1, 3000, 37}}) {
    expect_scans_of(shape, seed++);
  }
  expect_scans_of({1, scaled(2304 * 1100, 2305), 1}, seed++);
  for (const Index length : {1, 9, 2304, 2305}) expect_scans_of({2, length, 1}, 2);
}

TEST_P(Scan, LinksManyWavesOfTiles) {
  if (!capabilities().forward_progress) GTEST_SKIP() << "groups cannot wait for each other";
  const Index elements = Index{kiln::current_device().limits().compute_units} * 60'000;
  unsigned seed = 0;
  for (const Index inner : {1, 3, 16, 1001, 3100}) expect_scans_of({1, elements / inner, inner}, seed++);
}

TEST_P(Scan, AppliesItsStartOnce) {
  const auto ones = kiln::ones<std::int64_t>(513);
  EXPECT_TRUE(holds(kiln::inclusive_scan(ones, kiln::plus, 10), iota<std::int64_t>(513, 11)));
  const auto big = kiln::to_device(std::vector<std::int64_t>{3'000'000'000, 3'000'000'000, 1});
  EXPECT_TRUE(holds(kiln::exclusive_scan(big, 0, kiln::plus), {0, 3'000'000'000, 6'000'000'000}));
}

TEST_P(Scan, TakesViewsExpressionsAndDestinations) {
  const auto x = kiln::to_device(iota<float>(6, 1), {2, 3});
  EXPECT_TRUE(holds(kiln::cumsum(x), {1, 3, 6, 10, 15, 21}));
  EXPECT_TRUE(holds(kiln::cumsum(x.transposed(), Axis{1}), {1, 5, 2, 7, 3, 9}));
  EXPECT_TRUE(holds(kiln::cumsum(x.reshape(6).slice(Slice{1, 6, 2})), {2, 6, 12}));
  EXPECT_TRUE(holds(kiln::cumprod(x + 1, Axis{0}), {2, 3, 4, 10, 18, 28}));
  kiln::cumsum(x, Axis{1}, kiln::into(x.reversed(1)));
  EXPECT_TRUE(holds(x, {6, 3, 1, 15, 9, 4}));
}

TEST_P(Scan, FloatsKeepGrowingAndRepeat) {
  std::mt19937 generator(2);
  const Index count = scaled(3'000'000, 40'000);
  const auto values = tabulate(count, [&](Index) { return static_cast<float>(generator() >> 8) * 0x1p-24F; });
  const auto x = kiln::to_device(values);
  const std::vector<float> first = kiln::to_host(kiln::cumsum(x));
  double exact = 0;
  for (Index i = 0; i < count; ++i) {
    exact += values[i];
    ASSERT_NEAR(first[i], exact, 2e-6 * exact) << i;
  }
  for (int run = 0; run < scaled(20, 1); ++run) ASSERT_TRUE(holds(kiln::cumsum(x), first));
}

KILN_DEVICE_SUITE(ScanRules);

TEST_P(ScanRules, WidensAndPropagatesNaN) {
  EXPECT_TRUE(holds(kiln::cumsum(kiln::full<std::uint8_t>(3, 200)), {200, 400, 600}));
  const float nan = std::numeric_limits<float>::quiet_NaN();
  const auto running =
      kiln::to_host(kiln::inclusive_scan(kiln::to_device(std::vector{2.0F, nan, 9.0F}), kiln::maximum));
  EXPECT_TRUE(running[0] == 2 && std::isnan(running[1]) && std::isnan(running[2]));
}

TEST_P(ScanRules, KeepsTheSignOfZero) {
  EXPECT_TRUE(holds(kiln::cumsum(kiln::to_device({-0.0F, -0.0F, 0.0F})).reinterpret<int>(),
                    {INT32_MIN, INT32_MIN, 0}));
}

TEST_P(ScanRules, EmptyArraysKeepTheirShape) {
  EXPECT_EQ(kiln::cumsum(kiln::zeros<float>({3, 0}), Axis{1}).shape(), kiln::Shape<2>(3, 0));
  EXPECT_EQ(kiln::cumsum(kiln::zeros<float>({3, 0}), Axis{0}).shape(), kiln::Shape<2>(3, 0));
}

TEST_P(ScanRules, BadInputIsNamedAndChangesNothing) {
  const auto x = kiln::ones<float>({2, 3});
  const auto out = kiln::zeros<float>({3, 2});
  EXPECT_TRUE(fails_with({"cumsum", "axis"}, [&] { return kiln::cumsum(x, Axis{2}); }));
  EXPECT_TRUE(fails_with({"cumsum", "shape"}, [&] { return kiln::cumsum(x, Axis{0}, kiln::into(out)); }));
  EXPECT_TRUE(holds_only(out, 0));
}

// A scan clears the memory through which a later one's tiles will meet.
TEST_P(ScanRules, NoneSeesTheTotalsOfAnother) {
  const Index longest = scaled(1'500'000, 24'000);
  const auto x = kiln::empty<std::int64_t>(longest);
  const auto replayed = kiln::empty<std::int64_t>(longest / 2);
  const kiln::Graph graph =
      kiln::capture([&] { kiln::cumsum(x.slice(Slice{0, longest / 2}), kiln::into(replayed)); });
  std::mt19937 generator(4);
  for (std::int64_t step = 1; step <= scaled(40, 8); ++step) {
    x.fill(step);
    const bool replays = generator() % 3 == 0;
    if (replays) graph.replay();
    const auto running = replays ? replayed : kiln::cumsum(x.slice(Slice{0, longest / (1 + step % 4)}));
    ASSERT_TRUE(holds(running, tabulate(running.size(), [&](Index i) { return (i + 1) * step; }))) << step;
  }
}

TEST_P(ScanRules, AFailingOperatorHangsNothing) {
  auto maps = random_maps(30'000, 1);
  const std::vector<Affine> good = maps;
  for (Index i = 2304; i < 2 * 2304; ++i) maps[i].scale = 0;
  EXPECT_TRUE(
      fails_with({"not a real value"}, [&] { return kiln::inclusive_scan(kiln::to_device(maps), compose); }));
  EXPECT_TRUE(
      holds(kiln::inclusive_scan(kiln::to_device(good), compose), serial_scan(good, 30'000, 1, compose)));
}

TEST_P(ScanRules, AFailureDoesNotSpoilTheScanQueuedBehindIt) {
  const Index count = scaled(200'000, 60'000);
  auto maps = random_maps(count, 1);
  const std::vector<Affine> good(maps.begin(), maps.begin() + count / 4);
  maps[count * 3 / 4].scale = 0;
  const auto failing = kiln::to_device(maps);
  const auto input = kiln::to_device(good);
  const auto unused = kiln::empty<Affine>(count);
  const auto output = kiln::empty<Affine>(count / 4);
  const auto scan_both = [&] {
    kiln::inclusive_scan(failing, compose, kiln::into(unused));
    kiln::inclusive_scan(input, compose, kiln::into(output));
  };
  const kiln::Graph graph = kiln::capture(scan_both);
  for (const bool replays : {false, true}) {
    output.fill(Affine{1, 0});
    EXPECT_TRUE(fails_with({"not a real value"}, [&] { replays ? graph.replay() : scan_both(); }));
    EXPECT_TRUE(holds(output, serial_scan(good, count / 4, 1, compose))) << replays;
  }
}

// The tiles after a slow one wait long, while a failure that is none of theirs is still unreported.
TEST_P(ScanRules, AFailureDoesNotCutShortTheWaitsOfALaterScan) {
  const Index count = 60'000;
  const Affine slow{1, 2026};
  const auto compose_slowly = [slow](Affine first, Affine second) {
    std::uint32_t state = first.scale;
    for (int k = 0; second == slow && k < 1 << 22; ++k) state = (state ^ state >> 7) * 9;
    kiln::require(state != 0, "not a real value");
    return compose(first, second);
  };
  auto maps = random_maps(count, 1);
  std::vector<Affine> bad = maps;
  bad[1].scale = 0;
  maps[1] = slow;
  const auto failing = kiln::to_device(bad);
  const auto input = kiln::to_device(maps);
  const auto output = kiln::empty<Affine>(count);
  EXPECT_TRUE(fails_with({"not a real value"}, [&] {
    // The second failure goes unrecorded, and must still end the waits of its own scan.
    for (const auto& each : {failing, failing, input})
      kiln::inclusive_scan(each, compose_slowly, kiln::into(output));
  }));
  EXPECT_TRUE(holds(output, serial_scan(maps, count, 1, compose)));
}

/// Its size is not a power of two.
struct Colour {
  std::uint16_t red, green, blue;
  bool operator==(const Colour&) const = default;
};

TEST_P(ScanRules, TakesValuesOfAnySizeInAnyNumberOfColumns) {
  const auto brightest = [](Colour a, Colour b) {
    return Colour{std::max(a.red, b.red), std::max(a.green, b.green), std::max(a.blue, b.blue)};
  };
  std::mt19937 generator(5);
  const auto shade = [&] { return static_cast<std::uint16_t>(generator()); };
  constexpr Index rows = 50;
  for (Index columns = 1; columns <= 33; ++columns) {
    const auto colours = tabulate(rows * columns, [&](Index) { return Colour{shade(), shade(), shade()}; });
    EXPECT_TRUE(holds(kiln::inclusive_scan(kiln::to_device(colours, {rows, columns}), brightest, Axis{0}),
                      serial_scan(colours, rows, columns, brightest)))
        << columns;
  }
}

KILN_DEVICE_SUITE(LargeScan);

TEST_P(LargeScan, NeverRaces) {
  std::mt19937 generator(3);
  const auto values =
      tabulate(1'000'000, [&](Index) { return static_cast<std::int64_t>(generator() % 1000); });
  const auto x = kiln::to_device(values);
  const auto expected = kiln::to_device(serial_scan(values, x.size(), 1, kiln::plus));
  for (int run = 0; run < scaled(2000, 2); ++run)
    ASSERT_EQ(kiln::find_first(kiln::cumsum(x) != expected), std::nullopt);
}

TEST_P(LargeScan, PassesTwoToTheThirtyTwo) {
  const Index count = scaled((Index{1} << 32) + 1000, 1000);
  const auto running = kiln::inclusive_scan(kiln::ones<std::uint8_t>(count), kiln::plus);
  EXPECT_EQ(running.get(count - 1), count % 256);
  EXPECT_EQ(kiln::find_last(running == 1), (count - 1) / 256 * 256);
}

TEST_P(LargeScan, CrossesVeryLongRows) {
  const Index width = scaled(Index{1} << 28, 1000);
  for (const Index rows : {2, 9}) {
    const auto ones = kiln::ones<std::uint8_t>({rows, 9 / rows * width});
    const auto running = kiln::inclusive_scan(ones, kiln::plus, Axis{0});
    for (const Index row : {Index{0}, rows - 1}) {
      EXPECT_EQ(kiln::find_first(running.slice(row) != static_cast<int>(row + 1)), std::nullopt) << row;
    }
  }
}

}  // namespace
}  // namespace conformance

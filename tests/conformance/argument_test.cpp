// What may be passed to a kernel, and how it arrives.
#include <tuple>

#include "harness.hpp"

namespace conformance {
namespace {

using kiln::Array;
using kiln::Item;
using kiln::Slice;
using kiln::View;

KILN_DEVICE_SUITE(Argument);

struct Particles {
  Array<int> positions;
  std::pair<Array<int>, int> velocities;

  struct Views {
    View<int> positions;
    std::pair<View<int>, int> velocities;
  };

  friend Views kiln_adapt(const Particles& particles, kiln::Adapter& adapt) {
    return {adapt(particles.positions), adapt(particles.velocities)};
  }
};

TEST_P(Argument, AdaptsArraysInsideOtherTypes) {
  const Particles particles{kiln::to_device({1, 2}), {kiln::to_device({10, 20}), 3}};
  const std::array extras{kiln::full(2, 100), kiln::full(2, 1000)};
  const auto move = [](Index i, const auto& all) {
    const auto& [particles, extras, sign] = all;
    const auto& [velocities, steps] = particles.velocities;
    particles.positions(i) += sign * (steps * velocities(i) + extras[0](i) + extras[1](i));
  };
  kiln::parallel_for(2, move, std::tuple(particles, extras, -1));
  EXPECT_TRUE(holds(particles.positions, {1 - 1130, 2 - 1160}));
}

TEST_P(Argument, CopiesCapturesAndLargeValues) {
  struct Table {
    char tag;
    std::array<short, 300> entries;
    double scale;
  } table{'x', {}, 2};
  for (short k = 0; k < 300; ++k) table.entries[k] = k;
  const auto out = kiln::empty<int>(300);
  const auto kernel = [out = out.view(), offset = std::int8_t{-120}](Item<1> item, const Table& table) {
    out(item.global(0)) = static_cast<int>(table.entries[item.global(0)] * table.scale) + table.tag + offset;
  };
  kiln::launch(300, kernel, table);
  table = {};
  EXPECT_TRUE(holds(out, tabulate(300, [](Index i) { return 2 * static_cast<int>(i); })));
}

TEST_P(Argument, MayBeOfAnySize) {
  const auto out = kiln::zeros<int>(1);
  const auto store_last = [](Item<1>, View<int> out, const auto& table) { out(0) += table.back(); };
  std::array<int, 950> passed{};
  std::array<int, 16'384> spilled{};
  passed.back() = 7;
  spilled.back() = 20;
  kiln::launch(1, store_last, out, passed);
  kiln::launch(1, store_last, out, spilled);
  EXPECT_TRUE(holds_only(out, 27));
}

TEST_P(Argument, KeepsThePromisesOfViews) {
  const auto in = kiln::to_device(iota(40), {5, 8});
  const auto out = kiln::empty<int>({5, 8});
  const auto suffix_sums = [](Index i, kiln::ReadOnlyView<int, 2> in, kiln::NoAliasView<int, 2> out) {
    const auto row = out.slice(i);
    for (Index j = 0; j < 8; ++j) {
      row[j] = 0;
      for (Index k = j; k < 8; ++k) row[j] += in(i, k);
    }
  };
  kiln::parallel_for(5, suffix_sums, in, out);
  EXPECT_TRUE(holds(out, tabulate(40, [](Index k) {
                      const Index last = k / 8 * 8 + 7;
                      return static_cast<int>((k + last) * (last - k + 1) / 2);
                    })));
}

TEST_P(Argument, LetsPlainViewsAlias) {
  const auto values = kiln::to_device(iota(5000));
  const auto twice = [](Index i, View<int> a, View<int> b) {
    a(i) += 1;
    b(i) += a(i);
    a(i) += b(i);
  };
  kiln::parallel_for(5000, twice, values, values);
  EXPECT_TRUE(holds(values, tabulate(5000, [](Index i) { return 4 * static_cast<int>(i + 1); })));
}

TEST_P(Argument, SlicesViewsInAKernel) {
  const auto cube = kiln::to_device(iota(24), {2, 3, 4});
  const auto out = kiln::empty<Index>(5);
  const auto kernel = [](Item<1>, View<const int, 3> cube, View<Index> out, Index end) {
    const View<const int, 2> face = cube.slice(Slice{}.by(-1), Slice{1, end}, 2);
    out(0) = face.size();
    out(1) = face(0, 0);
    out(2) = face(1, 1);
    out(3) = cube.slice(1, 2, 3)();
    out(4) = cube.slice(1).is_contiguous() && !face.is_contiguous();
  };
  kiln::launch(1, kernel, cube, out, 3);
  EXPECT_TRUE(holds(out, {4, 18, 10, 23, 1}));
  EXPECT_TRUE(fails_with({"slice", "outside"}, [&] { kiln::launch(1, kernel, cube, out, 4); }));
}

struct Counter {
  int values[4] = {};

  void count() {
    kiln::parallel_for(4, [this](Index i) { values[i] = static_cast<int>(i); });
  }
};

TEST_P(Argument, RunsOrRefusesHostPointers) {
  Counter counter;
  int local = 0;
  const auto by_reference = [&] { kiln::launch(1, [&](Item<1>) { local = 5; }); };
  if (capabilities().prefers_loops || !kiln::detail::has_plugin) {
    counter.count();
    by_reference();
    EXPECT_EQ(std::vector(counter.values, counter.values + 4), iota(4));
    EXPECT_EQ(local, 5);
  } else {
    EXPECT_TRUE(fails_with({"host pointer", "this"}, [&] { counter.count(); }));
    EXPECT_TRUE(fails_with({"host pointer", "[&]"}, by_reference));
    EXPECT_EQ(local, 0);
  }
}

TEST_P(Argument, ChoosesTheDeviceOfItsArrays) {
  const auto here = kiln::zeros<int>(3);
  const kiln::Device other = kiln::device(device() == kiln::device("check:1") ? "check:2" : "check:1");
  const kiln::DeviceScope scope(other);
  const auto there = kiln::zeros<int>(3);
  const auto width = [](Item<1> item, View<int> out, View<int>) {
    out(item.global(0)) = item.subgroup().width();
  };
  kiln::launch(3, width, here, Array<int>());
  EXPECT_TRUE(holds_only(here, capabilities().subgroup_width));
  EXPECT_TRUE(fails_with({"launch", "different devices", device().name(), other.name()},
                         [&] { kiln::launch(3, width, here, there); }));
  EXPECT_TRUE(fails_with({"launch", "queue", other.name()},
                         [&] { kiln::launch(other.default_queue(), 3, width, here, here); }));
  EXPECT_TRUE(holds_only(there, 0));
}

TEST_P(Argument, MayBeDroppedWhileWorkIsQueued) {
  const Index n = scaled(1 << 20, 1 << 12);
  const auto slow_copy = [](Index i, View<int> from, View<int> to) {
    for (Index k = 0; k < 32; ++k) to(i) = std::max(to(i), from((i + 1001 * k) % from.size()));
  };
  const kiln::Queue other;
  for (const kiln::Queue& reusing : {device().default_queue(), other}) {
    const auto copy = kiln::zeros<int>(n);
    kiln::parallel_for(n, slow_copy, kiln::full(n, 7), copy);
    const auto nines = kiln::full(reusing, n, 9);
    EXPECT_TRUE(holds_only(copy, 7));
  }
}

TEST_P(Argument, IsRecordedInAGraph) {
  const auto values = kiln::ones<int>(20'000);
  kiln::Reducer<int> sum;
  const kiln::Graph step = kiln::capture([&] {
    const auto total = sum(values.size(), [](Index i, View<int> values) { return values(i); }, values);
    kiln::launch(1, [](Item<1>, View<int> values, View<int> total) { values(0) += total(0); }, values, total);
  });
  for (int k = 0; k < 3; ++k) step.replay();
  EXPECT_EQ(sum.value(), 80'000);
}

}  // namespace
}  // namespace conformance

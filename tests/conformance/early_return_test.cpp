// Items that return ahead of a barrier or a collective give the right values or an error.
#include "harness.hpp"

namespace conformance {
namespace {

using kiln::Item;
using kiln::View;

KILN_DEVICE_SUITE(EarlyReturn);

/// Whether the launch fails, or else leaves `expected` in `out`.
template <class Launch>
testing::AssertionResult fails_or_gives(const kiln::Array<int>& out, const std::vector<int>& expected,
                                        Launch launch) {
  try {
    launch();
    return holds(out, expected);
  } catch (const kiln::Error& error) {
    return contains_all(error.what(), {"item"});
  }
}

TEST_P(EarlyReturn, AheadOfAGroupsCollective) {
  const auto out = kiln::zeros<int>(3);
  // The last group is short, so on some devices its spare items go home too.
  const auto count_below = [&](Index limit) {
    const auto kernel = [](Item<1> item, View<int> out, Index limit) {
      if (item.global(0) >= limit) return;
      int total = 0;
      for (Index round = 0; round <= item.group(0); ++round) total += kiln::group_reduce(item, 1);
      if (item.local(0) == 0) out(item.group(0)) = total;
    };
    kiln::launch(kiln::Range{168}.group(64), kernel, out, limit);
  };
  count_below(128);
  EXPECT_TRUE(holds(out, {64, 128, 0}));
  count_below(168);
  EXPECT_TRUE(holds(out, {64, 128, 120}));
  EXPECT_TRUE(fails_or_gives(out, {64, 64, 120}, [&] { count_below(96); }));
  EXPECT_TRUE(fails_or_gives(out, {64, 12, 120}, [&] { count_below(70); }));
}

TEST_P(EarlyReturn, FromALoopWithABarrier) {
  const auto out = kiln::zeros<int>(64);
  const auto rotate = [&](Index steps) {
    const auto kernel = [](Item<1> item, View<int> out, Index steps) {
      const kiln::Local<int, 64> ring(item);
      int value = static_cast<int>(item.local(0));
      for (Index step = item.local(0); step < steps; step += 64) {
        ring(item.local(0)) = value;
        item.barrier();
        value = ring((item.local(0) + 1) % 64);
        item.barrier();
      }
      out(item.local(0)) = value;
    };
    kiln::launch(kiln::Grid{1}.group(64), kernel, out, steps);
  };
  rotate(192);
  EXPECT_TRUE(holds(out, tabulate(64, [](Index i) { return static_cast<int>(i + 3) % 64; })));
  EXPECT_TRUE(fails_with({"barrier"}, [&] { rotate(200); }));
}

TEST_P(EarlyReturn, AheadOfASubgroupsCollective) {
  const auto out = kiln::zeros<int>(1);
  const auto count_below = [&](Index limit) {
    const auto kernel = [](Item<1> item, View<int> out, Index limit) {
      if (item.global(0) >= limit) return;
      const int lanes = item.subgroup().reduce(1);
      if (item.subgroup().lane() == 0) kiln::atomic_add(out(0), lanes);
    };
    kiln::launch(kiln::Grid{1}.group(128), kernel, out, limit);
  };
  count_below(64);
  EXPECT_TRUE(holds(out, {64}));
  EXPECT_TRUE(fails_or_gives(out, {64 + 70}, [&] { count_below(70); }));
}

}  // namespace
}  // namespace conformance

// An expression is refused once its arrays have been written, however that happened, and only then.
#include <random>
#include <set>

#include "harness.hpp"

namespace conformance {
namespace {

using kiln::Array;
using kiln::Slice;
using kiln::View;

KILN_DEVICE_SUITE(StaleExpression);

/// Whether an expression of `watched` is refused after `action`.
template <int Rank, class Action>
bool goes_stale(const Array<int, Rank>& watched, const Action& action) {
  const auto doubled = watched * 2;
  action();
  return static_cast<bool>(
      fails_with({"kiln::copy(e)", "kiln::live(e)"}, [&] { return kiln::copy(doubled); }));
}

TEST_P(StaleExpression, AnyWriteIsNoticed) {
  const Array<int> a = kiln::to_device(iota(8)), b = kiln::to_device(iota(8, 100));
  EXPECT_TRUE(goes_stale(a, [&] { a.fill(3); }));
  EXPECT_TRUE(goes_stale(a, [&] { a.assign(b); }));
  EXPECT_TRUE(goes_stale(a, [&] { a.reversed(0).assign(b * 2); }));
  EXPECT_TRUE(goes_stale(a, [&] { kiln::cumsum(b, kiln::into(a)); }));
  EXPECT_TRUE(goes_stale(a, [&] { kiln::transfer(a, iota(8)); }));
  EXPECT_TRUE(goes_stale(a, [&] { kiln::parallel_for(8, [v = a.view()](Index i) { ++v(i); }); }));
  EXPECT_TRUE(goes_stale(a, [&] { kiln::parallel_for(8, [p = a.data()](Index i) { ++p[i]; }); }));
  const auto table = kiln::to_device(std::vector{a.view()});
  const auto through_table = [&] {
    kiln::parallel_for(8, [](Index i, auto table) { ++table(0)(i); }, table);
  };
  EXPECT_TRUE(goes_stale(a, through_table));
  static_cast<void>(b.view());
  EXPECT_FALSE(goes_stale(b, through_table));
}

TEST_P(StaleExpression, TheHostsWritesAreNoticed) {
  if (!capabilities().unified_memory) GTEST_SKIP() << "no unified memory";
  const Array<int> a(8, device(), kiln::MemoryKind::unified);
  a.fill(1);
  EXPECT_FALSE(goes_stale(a, [&] { EXPECT_EQ(a.host_view()(0), 1); }));
  EXPECT_TRUE(goes_stale(a, [&] { a.host_view()(7) = 2; }));
}

TEST_P(StaleExpression, ReadsAreNoWrites) {
  std::array<Array<int>, 3> sources, targets;
  for (Array<int>& array : sources) array = kiln::ones<int>(8);
  for (Array<int>& array : targets) array = kiln::zeros<int>(8);
  const auto add = [&] {
    const auto body = [](Index i, auto before, auto to, auto after) {
      to[i % 3](i) += before[i % 3](i) + after(i);
    };
    kiln::parallel_for(8, body, sources, targets, sources[0]);
  };
  for (const Array<int>& array : sources) EXPECT_FALSE(goes_stale(array, add));
  for (const Array<int>& array : targets) EXPECT_TRUE(goes_stale(array, add));
  EXPECT_FALSE(goes_stale(sources[0], [&] { targets[0].assign(sources[0] * 2); }));
}

TEST_P(StaleExpression, SlicesAreStaleExactlyIfTheyShareAnElement) {
  constexpr Index side = 12;
  const Array<int, 2> matrix = kiln::zeros<int>({side, side});
  std::mt19937 random(1);
  const auto any_part = [&](std::set<Index>& elements) {
    const auto any_slice = [&] {
      const auto first = static_cast<Index>(random() % side);
      return Slice{first, side - static_cast<Index>(random() % (side - first)),
                   1 + static_cast<Index>(random() % 4)};
    };
    const Slice rows = any_slice(), columns = any_slice();
    for (Index i = rows.begin; i < rows.end; i += rows.step) {
      for (Index j = columns.begin; j < columns.end; j += columns.step) elements.insert(i * side + j);
    }
    const Array<int, 2> part = matrix.slice(rows, columns);
    return random() % 2 == 0 ? part : part.transposed().reversed(1);
  };
  for (int round = 1; round < scaled(300, 60); ++round) {
    std::set<Index> watched, written;
    const Array<int, 2> source = any_part(watched), target = any_part(written);
    const bool share = std::ranges::any_of(watched, [&](Index element) { return written.contains(element); });
    ASSERT_EQ(goes_stale(source, [&] { target.fill(round); }), share) << round;
  }
  EXPECT_FALSE(goes_stale(matrix.slice(Slice{}, 0),
                          [&] { matrix.slice(Slice{}, 1).assign(matrix.slice(Slice{}, 0) * 2); }));
  EXPECT_FALSE(goes_stale(matrix.slice(Slice{}, 0),
                          [&] { matrix.slice(Slice{}, 1).assign(matrix.slice(Slice{}, 2)); }));
}

TEST_P(StaleExpression, AReducerWritesOnlyItsResult) {
  const Array<int> a = kiln::zeros<int>(4);
  kiln::Reducer<int> count(0, kiln::plus, a.slice(Slice{3, 4}));
  const auto run = [&] { count(5, [](Index) { return 1; }); };
  EXPECT_TRUE(goes_stale(a, run));
  EXPECT_FALSE(goes_stale(a.slice(Slice{0, 3}), run));
}

TEST_P(StaleExpression, LiveReadsAnew) {
  const Array<int> a = kiln::ones<int>(8);
  const auto doubled = kiln::live(a * 2);
  const auto also_doubled = kiln::live(a) * 2;
  a.fill(4);
  EXPECT_TRUE(holds_only(kiln::copy(doubled), 8));
  EXPECT_TRUE(holds_only(kiln::copy(also_doubled), 8));
}

TEST_P(StaleExpression, RebindingIsNoWrite) {
  Array<int> a = kiln::ones<int>(8);
  const auto doubled = a * 2;
  a = kiln::zeros<int>(8);
  EXPECT_TRUE(holds_only(kiln::copy(doubled), 2));
}

TEST_P(StaleExpression, AGraphWritesWhenItIsReplayed) {
  const Array<int> a = kiln::ones<int>(8);
  const auto add = [&] { a.assign(a * 2); };
  kiln::Graph graph;
  EXPECT_FALSE(goes_stale(a, [&] { graph = kiln::capture(add); }));
  EXPECT_TRUE(goes_stale(a, [&] { graph.replay(); }));
  const auto stale_inside = [&] {
    const auto doubled = a * 2;
    add();
    a.assign(doubled);
  };
  EXPECT_TRUE(fails_with({"kiln::live(e)"}, [&] { return kiln::capture(stale_inside); }));
}

}  // namespace
}  // namespace conformance

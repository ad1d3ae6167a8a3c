// Launches: the indices and sizes that items see, for every kind of range and group.
#include "harness.hpp"

namespace conformance {
namespace {

using kiln::Grid;
using kiln::Item;
using kiln::Range;
using kiln::Shape;
using kiln::Slice;
using kiln::View;

KILN_DEVICE_SUITE(Launch);

// What each item writes: these for each axis, and then the linear indices and the totals.
constexpr int per_axis = 7;
constexpr int totals = 6;

struct RecordQueries {
  template <int Rank>
  void operator()(Item<Rank> item, View<Index, 2> out) const {
    Index column = 0;
    const auto write = [&](auto... values) { ((out.at(item.global_linear(), column++) += values), ...); };
    kiln::unroll<Rank>([&](int axis) {
      write(item.global(axis), item.local(axis), item.group(axis), item.group_origin(axis),
            item.group_size(axis), item.group_count(axis), item.extent(axis));
    });
    item.barrier();
    write(1, item.local_linear(), item.group_linear(), item.group_size(), item.group_count(), item.size());
  }
};

/// The same queries, worked out on the host by plain division.
std::vector<Index> expected_queries(const std::vector<Slice>& axes, const std::vector<Index>& group) {
  std::vector<Index> extents;
  Index size = 1;
  for (const Slice& axis : axes) {
    extents.push_back((axis.end - axis.begin + axis.step - 1) / axis.step);
    size *= extents.back();
  }
  std::vector<Index> expected;
  for (Index linear = 0; linear < size; ++linear) {
    Index local = 0, group_linear = 0, items = 1, groups = 1, below = size;
    for (std::size_t k = 0; k < axes.size(); ++k) {
      below /= extents[k];
      const Index i = linear / below % extents[k];
      const Index first = i / group[k] * group[k];
      const Index real_size = std::min(group[k], extents[k] - first);
      const Index count = (extents[k] + group[k] - 1) / group[k];
      expected.insert(expected.end(), {axes[k].begin + i * axes[k].step, i - first, i / group[k],
                                       axes[k].begin + first * axes[k].step, real_size, count, extents[k]});
      local = local * real_size + i - first;
      group_linear = group_linear * count + i / group[k];
      items *= real_size;
      groups *= count;
    }
    expected.insert(expected.end(), {1, local, group_linear, items, groups, size});
  }
  return expected;
}

/// Whether `range` runs the items of `axes` once each, in groups of `group`.
template <class R>
testing::AssertionResult runs_as(const R& range, const std::vector<Slice>& axes,
                                 const std::vector<Index>& group) {
  const std::vector<Index> expected = expected_queries(axes, group);
  const Index columns = R::rank * per_axis + totals;
  const auto out = kiln::zeros<Index>({static_cast<Index>(expected.size()) / columns, columns});
  kiln::launch(range, RecordQueries{}, out);
  return holds(out, expected);
}

/// Whether a launch with an automatic group size runs each item once.
template <int Rank>
testing::AssertionResult visits_once(const Shape<Rank>& shape) {
  const auto cells = kiln::zeros<int>(shape);
  kiln::launch(
      shape,
      [](Item<Rank> item, auto cells) { cells(item.global()) += static_cast<int>(item.global_linear()) + 1; },
      cells);
  return holds(cells, iota(shape.count(), 1));
}

TEST_P(Launch, SplitsOneAxisIntoGroups) {
  for (const auto& [n, size] :
       {Shape{128, 64}, {129, 64}, {256, 8}, {49, 8}, {5, 8}, {1, 1}, {1000, 6}, {300, 256}}) {
    EXPECT_TRUE(runs_as(Range{n}.group(size), {{0, n}}, {size})) << n << " in groups of " << size;
  }
}

TEST_P(Launch, SplitsSeveralAxesIntoGroups) {
  EXPECT_TRUE(runs_as(Range{16, 16}.group(8), {{0, 16}, {0, 16}}, {1, 8}));
  for (const auto& [rows, columns] : {Shape{16, 16}, {32, 1}, {1, 32}, {3, 5}}) {
    EXPECT_TRUE(runs_as(Range{17, 33}.group(rows, columns), {{0, 17}, {0, 33}}, {rows, columns}));
  }
  EXPECT_TRUE(runs_as(Range{5, 7, 9}.group(2, 3, 4), {{0, 5}, {0, 7}, {0, 9}}, {2, 3, 4}));
}

TEST_P(Launch, SplitsMoreThanThreeAxesIntoGroups) {
  const Range range{5, 4, 3, 3, 5};
  const std::vector<Slice> axes{{0, 5}, {0, 4}, {0, 3}, {0, 3}, {0, 5}};
  for (const Shape<5>& group : {Shape{2, 3, 2, 2, 2}, {1, 1, 1, 1, 8}, {6, 2, 1, 3, 5}}) {
    EXPECT_TRUE(runs_as(range.group(group), axes, {group.begin(), group.end()}));
  }
}

TEST_P(Launch, AppliesBoundsAndSteps) {
  EXPECT_TRUE(runs_as(Range{Slice{-3, 9}}.group(5), {{-3, 9}}, {5}));
  EXPECT_TRUE(runs_as(Range{Slice{-7, 8, 2}, Slice{5, 30, 3}}.group(3, 4), {{-7, 8, 2}, {5, 30, 3}}, {3, 4}));
  const Index far = Index{1} << 40;
  EXPECT_TRUE(runs_as(Range{Slice{far, far + 9}}.group(4), {{far, far + 9}}, {4}));
}

TEST_P(Launch, GivesAGridWholeGroups) {
  EXPECT_TRUE(runs_as(Grid{4}.group(4), {{0, 16}}, {4}));
  EXPECT_TRUE(runs_as(Grid{2, 2}.group(2, 2), {{0, 4}, {0, 4}}, {2, 2}));
  EXPECT_TRUE(runs_as(Grid::covering({17, 33}).group(4, 16), {{0, 20}, {0, 48}}, {4, 16}));
  EXPECT_TRUE(runs_as(Grid{2, 3, 1, 2}.group(2, 3, 2, 2), {{0, 4}, {0, 9}, {0, 2}, {0, 4}}, {2, 3, 2, 2}));
}

TEST_P(Launch, TakesSizesAtCompileTime) {
  EXPECT_TRUE(runs_as(Range{17, 33}.group<4, 16>(), {{0, 17}, {0, 33}}, {4, 16}));
  EXPECT_TRUE(runs_as(Grid{2, 2, 2}.group<2, 2, 2>(), {{0, 4}, {0, 4}, {0, 4}}, {2, 2, 2}));
  EXPECT_TRUE(runs_as(kiln::fixed_range<128>().group<64>(), {{0, 128}}, {64}));
  EXPECT_TRUE(runs_as(kiln::fixed_range<129>().group<64>(), {{0, 129}}, {64}));
  EXPECT_TRUE(runs_as(kiln::fixed_range<9>().group(4), {{0, 9}}, {4}));
}

TEST_P(Launch, ChoosesAGroupSize) {
  for (const Index n : {1, 49, 1025}) EXPECT_TRUE(visits_once(Shape{n}));
  for (const Shape<2>& shape : {Shape{17, 33}, {1500, 32}, {32, 1500}}) EXPECT_TRUE(visits_once(shape));
  EXPECT_TRUE(visits_once(Shape{3, 1, 4, 2, 5, 3, 2, 7}));
}

TEST_P(Launch, HasNoLimitOnAnyAxis) {
  const Index five_million = scaled(5'000'000, 70'000);
  const Index many = scaled(300'000, 9'000);
  for (const Shape<2>& shape : {Shape{2, 131'072}, {131'072, 2}}) EXPECT_TRUE(visits_once(shape));
  for (const Shape<3>& shape : {Shape{1, 1, five_million}, {1, five_million, 1}, {five_million, 1, 1}}) {
    EXPECT_TRUE(visits_once(shape));
  }
  for (const Shape<4>& shape : {Shape{many, 2, 2, 2}, {2, 2, 2, many}}) EXPECT_TRUE(visits_once(shape));
  EXPECT_TRUE(runs_as(Range{66'000, 1}.group(1, 1), {{0, 66'000}, {0, 1}}, {1, 1}));
}

TEST_P(Launch, DoesNothingForAnEmptyRange) {
  const auto out = kiln::zeros<Index>({1, 2 * per_axis + totals});
  for (const Range<2>& range : {Range{3, 0}, Range{0, 9}.group(4), Range{Slice{4, 1}, 2}}) {
    kiln::launch(range, RecordQueries{}, out);
  }
  kiln::launch(Grid{0, 2}.group(2, 2), RecordQueries{}, out);
  EXPECT_TRUE(holds_only(out, 0));
}

TEST_P(Launch, RefusesImpossibleGroups) {
  const auto out = kiln::zeros<Index>({4096, per_axis + totals});
  const auto kernel = kiln::compile(Range{1}, RecordQueries{}, out);
  const int limit = kernel.info().max_group_items;
  EXPECT_TRUE(fails_with({"launch", std::to_string(limit + 1), "limit of " + std::to_string(limit)},
                         [&] { kernel(Range{4096}.group(limit + 1), out); }));
  EXPECT_TRUE(fails_with({"limit"}, [&] { kernel(Range{8}.group((Index{1} << 32) + 8), out); }));
  EXPECT_TRUE(fails_with({"group", "at least 1"}, [] { return Range{8}.group(0); }));
  EXPECT_TRUE(fails_with({"group", "-2 x 4"}, [] { return Grid{8, 8}.group(-2, 4); }));
  EXPECT_TRUE(fails_with({"Grid", "each axis"}, [] { return Grid{8, 8}.group(4); }));
  EXPECT_TRUE(fails_with({"Grid", "2^63"}, [] { return Grid{INT64_MAX / 2}.group(4); }));
  EXPECT_TRUE(holds_only(out, 0));
  EXPECT_TRUE(runs_as(Range{limit + 1}.group(limit), {{0, limit + 1}}, {limit}));
}

Index position_of(const Item<1>& item) { return item.global(0); }

template <int value>
void fill_first_half(Item<1> item, View<int> out) {
  if (position_of(item) >= item.extent(0) / 2) return;
  out(position_of(item)) = value;
}

TEST_P(Launch, RunsFunctionsThatReturnEarly) {
  const auto out = kiln::zeros<int>(1024);
  kiln::launch(1024, [](Item<1>) {});
  kiln::launch(1024, kiln::function<fill_first_half<3>>, out);
  EXPECT_TRUE(holds(out, tabulate(1024, [](Index i) { return i < 512 ? 3 : 0; })));
}

TEST_P(Launch, UnrollsLoops) {
  const auto out = kiln::zeros<Index>({11, 2});
  const auto kernel = [](Item<1> item, View<Index, 2> out) {
    const Index i = item.global(0);
    kiln::unroll<3>([&](auto outer) {
      kiln::unroll<decltype(outer)::value + 1>([&](Index inner) { out(i, 0) = 10 * out(i, 0) + inner + 1; });
    });
    kiln::unroll<4>(1, i, [&](Index k) { out(i, 1) = 10 * out(i, 1) + k; });
  };
  kiln::launch(11, kernel, out);
  EXPECT_TRUE(holds_only(out.slice(Slice{}, 0), 112'123));
  EXPECT_TRUE(
      holds(out.slice(Slice{}, 1), {0, 0, 1, 12, 123, 1234, 12345, 123456, 1234567, 12345678, 123456789}));
}

TEST_P(Launch, CompilesOnceAndLaunchesOften) {
  const auto out = kiln::zeros<int>(100);
  const auto add = [](Item<1> item, View<int> out, int amount) {
    kiln::Local<int, 300> passing(item);
    passing(item.local(0)) = amount;
    item.barrier();
    out(item.global(0)) += passing(item.group_size(0) - 1 - item.local(0));
  };
  const auto kernel = kiln::compile(Range{100}, add, out, 0);
  EXPECT_TRUE(holds_only(out, 0));
  EXPECT_EQ(kernel.device(), device());
  EXPECT_FALSE(kernel.code().empty());
  const kiln::KernelInfo& info = kernel.info();
  EXPECT_GE(info.suggested_group_items, 1);
  EXPECT_LE(info.suggested_group_items, info.max_group_items);
  EXPECT_LE(info.max_group_items, limits().group_items);
  if (kiln::detail::has_plugin) {
    EXPECT_GE(info.local_bytes, 300 * sizeof(int));
  }
  for (int amount = 1; amount <= 4; ++amount) kernel(Range{25 * amount}.group(amount), out, amount);
  EXPECT_TRUE(holds(out, tabulate(100, [](Index i) { return std::array{10, 9, 7, 4}[i / 25]; })));
}

}  // namespace
}  // namespace conformance

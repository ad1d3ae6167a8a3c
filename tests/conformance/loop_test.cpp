// parallel_for visits each index of any range once.
#include "harness.hpp"

namespace conformance {
namespace {

using kiln::Range;
using kiln::Slice;

KILN_DEVICE_SUITE(Loop);

/// Adds each cell's linear index, plus one, to a zeroed array.
template <int Rank>
testing::AssertionResult visits_once(const Range<Rank>& range) {
  kiln::Shape<Rank> shape;
  for (int axis = 0; axis < Rank; ++axis) shape[axis] = range.extent(axis);
  const auto cells = kiln::zeros<int>(shape);
  kiln::parallel_for(range, [cells = cells.view()](auto... indices) {
    int& cell = cells.at(indices...);
    cell += static_cast<int>(&cell - cells.data()) + 1;
  });
  return holds(cells, iota(shape.count(), 1));
}

TEST_P(Loop, TakesArraysAsViews) {
  const auto x = kiln::to_device(iota<float>(6), {2, 3});
  const auto y = kiln::ones<float>({2, 3});
  kiln::parallel_for(x.shape(), [](Index i, Index j, auto x, auto y) { y(i, j) += 2 * x(i, j); }, x, y);
  EXPECT_TRUE(holds(y, {1, 3, 5, 7, 9, 11}));
}

// On a GPU such a body gets one iteration for each item, shared addresses, and an unrolled inner loop.
TEST_P(Loop, RunsALongBodyOverViews) {
  const Index side = scaled(93, 14), reach = 2;
  const auto point = [](Index z, Index y, Index x, auto in) {
    int line[5];
    for (int d = -2; d <= 2; ++d) line[d + 2] = in(z + d, y, x) - 3 * in(z, y - d, x + d);
    int sum = 0;
    for (int d = 0; d < 5; ++d) sum += (d + 1) * line[4 - d];
    for (Index k = 0; k < x % 11; ++k) sum += in(z, y, k) % 7;
    return sum;
  };
  std::vector<int> values = iota(side * side * side);
  for (int& value : values) value = value % 1009 * (value % 13);
  const kiln::View<const int, 3> on_host(values.data(), {side, side, side});
  const auto in = kiln::to_device(values, on_host.shape());

  std::vector<int> expected(values.size());
  Index total = 0;
  for (Index i = 0; i < std::ssize(values); ++i) {
    const Index z = i / side / side, y = i / side % side, x = i % side;
    if (std::min({z, y, x}) >= reach && std::max({z, y, x}) < side - reach)
      total += expected[i] = point(z, y, x, on_host);
  }
  const Slice inside{reach, side - reach};
  const Range range{inside, inside, inside};
  const auto out = kiln::zeros<int>(in.shape());
  const auto add = [=](Index z, Index y, Index x, auto in, auto out) { out(z, y, x) += point(z, y, x, in); };
  kiln::parallel_for(range, kiln::max_registers<32>(add), in, out);
  EXPECT_TRUE(holds(out, expected));
  EXPECT_EQ(kiln::parallel_reduce(range, point, in), total);
}

TEST_P(Loop, CoversEveryLength) {
  for (const Index n : {1, 2, 63, 64, 255, 257, 1023, 4097, 8191, 70'001})
    EXPECT_TRUE(visits_once(Range{n})) << n;
  EXPECT_TRUE(visits_once(Range{scaled(5'000'003, 100'003)}));
}

TEST_P(Loop, CoversAwkwardShapes) {
  for (const auto& [rows, columns] :
       {kiln::Shape{17, 33}, {1500, 32}, {32, 1500}, {1, 1}, {20'001, 3}, {203, 257}}) {
    EXPECT_TRUE(visits_once(Range{rows, columns})) << rows << " x " << columns;
  }
  EXPECT_TRUE(visits_once(Range{37, 41, 67}));
  EXPECT_TRUE(visits_once(Range{scaled(1001, 9), 33, 131}));
  EXPECT_TRUE(visits_once(Range{3, 1, 4, 2, 5, 3, 2, 7}));
}

TEST_P(Loop, HasNoLimitOnAnyAxis) {
  const Index five_million = scaled(5'000'000, 70'000);
  const Index many = scaled(300'000, 9'000);
  EXPECT_TRUE(visits_once(Range{2, 131'072}));
  EXPECT_TRUE(visits_once(Range{131'072, 2}));
  EXPECT_TRUE(visits_once(Range{1, 1, five_million}));
  EXPECT_TRUE(visits_once(Range{five_million, 1, 1}));
  EXPECT_TRUE(visits_once(Range{many, 2, 2, 2}));
  EXPECT_TRUE(visits_once(Range{2, 2, 2, many}));
}

TEST_P(Loop, TakesAGroupSize) {
  for (const Index size : {1, 6, 96}) EXPECT_TRUE(visits_once(Range{30'011}.group(size))) << size;
  EXPECT_TRUE(visits_once(Range{301, 103}.group(3, 7)));
  EXPECT_TRUE(visits_once(Range{31, 13, 9}.group(5)));
  EXPECT_TRUE(fails_with({"parallel_for", "4096", "limit"}, [] { visits_once(Range{10}.group(4096)); }));
}

TEST_P(Loop, HonoursBoundsAndSteps) {
  const Index long_end = 3 * scaled(400'000, 20'000);
  const std::pair<Slice, Slice> cases[] = {{{-3, 9}, {2, 4}},
                                           {{-7, 8, 5}, {-20, -3, 4}},
                                           {{9, -1, -2}, {3, -3, -1}},
                                           {{-5, long_end, 3}, {1, 6, 2}}};
  for (const auto& [rows, columns] : cases) {
    const Range range{rows, columns};
    const auto seen = kiln::zeros<Index>({range.extent(0), range.extent(1)});
    const auto record = [](Index i, Index j, auto seen, Slice rows, Slice columns) {
      seen.at((i - rows.begin) / rows.step, (j - columns.begin) / columns.step) += 100 * i + j;
    };
    kiln::parallel_for(range, record, seen, rows, columns);
    std::vector<Index> expected;
    for (Index i = rows.begin; rows.step > 0 ? i < rows.end : i > rows.end; i += rows.step) {
      for (Index j = columns.begin; columns.step > 0 ? j < columns.end : j > columns.end; j += columns.step) {
        expected.push_back(100 * i + j);
      }
    }
    EXPECT_TRUE(holds(seen, expected));
  }
}

TEST_P(Loop, StaysInsideRowsThatStartAnywhere) {
  for (const Index begin : {-1, 1, 31, 34}) {
    for (const Index width : {30, 63, 254, 4097}) {
      const auto seen = kiln::zeros<int>({3, width + 2});
      const auto record = [](Index i, Index j, auto seen, Index begin) { seen.at(i, j - begin + 1) += 1; };
      kiln::parallel_for(Range{Slice{0, 3}, Slice{begin, begin + width}}, record, seen, begin);
      const auto is_inside = [&](Index i) { return (i + 1) % (width + 2) >= 2 ? 1 : 0; };
      EXPECT_TRUE(holds(seen, tabulate(seen.size(), is_inside))) << width << " from " << begin;
    }
  }
}

TEST_P(Loop, DoesNothingForEmptyOrBackwardRanges) {
  const auto count = kiln::zeros<int>(1);
  const auto add = [count = count.view()](auto...) { kiln::atomic_add(count(0), 1); };
  for (const Range<1>& range :
       {Range{0}, Range{-4}, Range{Slice{5, 5}}, Range{Slice{5, 2}}, Range{Slice{2, 5, -1}}}) {
    kiln::parallel_for(range, add);
  }
  for (const Range<2>& range : {Range{0, 9}, Range{3, 0}, Range{-2, -2}, Range{INT64_MAX, 0}}) {
    kiln::parallel_for(range, add);
  }
  EXPECT_TRUE(holds(count, {0}));
}

TEST_P(Loop, RefusesImpossibleRanges) {
  EXPECT_TRUE(fails_with({"Range", "step is 0"}, [] { Range{Slice{0, 4, 0}}; }));
  EXPECT_TRUE(fails_with({"Range", "bounds"}, [] { Range{Slice{}}; }));
  EXPECT_TRUE(fails_with({"Range", "18446744073709551615"}, [] { Range{std::vector<int>().size() - 1}; }));
  EXPECT_TRUE(fails_with({"parallel_for", "limit"}, [] {
    kiln::parallel_for(Range{Index{1} << 40, Index{1} << 40}, [](Index, Index) {});
  }));
}

TEST_P(Loop, WritesThroughStridedViews) {
  const auto all = kiln::zeros<int>(9);
  const auto set = [](Index i, kiln::View<int> out) { out(i) = static_cast<int>(i) + 1; };
  kiln::parallel_for(3, set, all.slice(Slice{0, 3}));
  kiln::parallel_for(3, set, all.slice(Slice{8, 3, -2}));
  EXPECT_TRUE(holds(all, {1, 2, 3, 0, 3, 0, 2, 0, 1}));
}

TEST_P(Loop, StagesATableInLocalMemory) {
  const auto table = kiln::to_device(iota(40), {5, 8}).slice(Slice{}, Slice{1, 8, 2});
  const auto out = kiln::empty<int>(1000);
  kiln::parallel_for(
      out.size(), [](Index i, auto table, auto out) { out(i) = table(i % 5, i % 4); }, kiln::staged(table),
      out);
  EXPECT_TRUE(
      holds(out, tabulate(1000, [](Index i) { return static_cast<int>(i % 5 * 8 + i % 4 * 2 + 1); })));
}

TEST_P(Loop, RunsOnALeadingQueue) {
  const kiln::Queue queue;
  const auto out = kiln::zeros<Index>(queue, {2, 2});
  kiln::parallel_for(queue, {2, 2}, [](Index i, Index j, auto out) { out(i, j) = 2 * i + j; }, out);
  EXPECT_EQ(kiln::to_host(queue, out), iota<Index>(4));
}

void takes_short(short /*index*/) {}

TEST_P(Loop, RefusesAnIndexParameterThatIsTooNarrow) {
  constexpr Index past_int = Index{1} << 31;
  const auto out = kiln::zeros<int>(1);
  const auto by_int = [](Index, int j, auto out) { out(0) = j; };
  const auto run = [&](const Slice& second) { kiln::parallel_for(Range{1, second}, by_int, out); };
  EXPECT_TRUE(fails_with({"parallel_for", "axis 1", "2147483648", "2147483647", "kiln::Index"},
                         [&] { run({0, past_int + 1}); }));
  EXPECT_TRUE(fails_with({"-2147483649"}, [&] { run({0, -past_int - 2, -1}); }));
  // Only the indices that the body gets must fit.
  run({past_int - 1, past_int + 5, 10});
  EXPECT_TRUE(holds(out, {INT32_MAX}));
  kiln::parallel_for(Range{0, Slice{0, 2 * past_int}}, by_int, out);

  EXPECT_TRUE(
      fails_with({"-1", "0 to"}, [] { kiln::parallel_for(Slice{-1, 3}, [](const std::size_t&) {}); }));
  EXPECT_TRUE(fails_with({"32768"}, [] { kiln::parallel_for(32'769, kiln::function<takes_short>); }));
  EXPECT_TRUE(fails_with({"parallel_reduce", "16777217"}, [] {
    return kiln::parallel_reduce((1 << 24) + 2, kiln::fast_math([](float i) { return i; }));
  }));
}

}  // namespace
}  // namespace conformance

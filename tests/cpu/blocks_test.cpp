// The walks that run maps, reductions and loops on the CPU, over every layout and each size where they change
// course.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <kiln/kiln.hpp>
#include <random>
#include <vector>

namespace {

using kiln::Index;
using kiln::Slice;
using Cube = kiln::Array<float, 3>;

constexpr Index shapes[][3] = {{1, 1, 1},    {1, 1, 70'001}, {1, 9001, 3},  {1, 3, 9001},
                               {1, 700, 37}, {1, 301, 259},  {1, 17, 4100}, {3000, 3, 3},
                               {9, 70, 130}, {40, 2, 600},   {1, 2100, 12}, {7, 60, 1100}};
constexpr int layout_count = 8;

/// Small whole numbers, so that sums are exact in any order.
Cube random_cube(const kiln::Shape<3>& shape, int layout, std::mt19937& generator) {
  const auto dense = [&](Index planes, Index rows, Index columns) {
    std::vector<float> values(planes * rows * columns);
    for (float& value : values) value = static_cast<float>(generator() % 64);
    return kiln::to_device(values).reshape({planes, rows, columns});
  };
  const Index planes = shape[0], rows = shape[1], columns = shape[2];
  switch (layout) {
    case 0:
      return dense(planes, rows, columns);
    case 1:
      return dense(columns, rows, planes).permuted({2, 1, 0});
    case 2:
      return dense(planes, rows + 1, columns + 3).slice(Slice{}, Slice{1, rows + 1}, Slice{2, columns + 2});
    case 3:
      return dense(planes, rows, 2 * columns).slice(Slice{}, Slice{}, Slice{0, 2 * columns, 2});
    case 4:
      return dense(planes, rows, columns).reversed(2);
    case 5:
      return dense(1, 1, columns).broadcast_to(shape);
    case 6:
      return dense(planes, rows, 1).broadcast_to(shape);
    default:
      return dense(1, 1, 1).broadcast_to(shape);
  }
}

/// The layouts that can be written.
constexpr int writable_layouts = 5;

/// Calls `f` with the indices of each element, in row-major order.
void for_each_index(const kiln::Shape<3>& shape, const auto& f) {
  for (Index i = 0; i < shape[0]; ++i) {
    for (Index j = 0; j < shape[1]; ++j) {
      for (Index k = 0; k < shape[2]; ++k) f(i, j, k);
    }
  }
}

/// Calls `test(a, b, out)` with each layout of `a` at each shape, and the others' layouts drawn at random.
void for_each_case(const auto& test) {
  std::mt19937 generator(1);
  for (const auto& [planes, rows, columns] : shapes) {
    const kiln::Shape shape{planes, rows, columns};
    for (int layout = 0; layout < layout_count; ++layout) {
      const int second = generator() % 2 == 0 ? layout : static_cast<int>(generator() % layout_count);
      const int third = static_cast<int>(generator() % 2 == 0 ? 0 : generator() % writable_layouts);
      SCOPED_TRACE(testing::Message() << planes << " x " << rows << " x " << columns << ", layouts " << layout
                                      << second << third);
      const Cube a = random_cube(shape, layout, generator);
      const Cube b = random_cube(shape, second, generator);
      test(a, b, random_cube(shape, third, generator));
    }
  }
}

/// Whether `got` holds `expected(i, j, k)` everywhere.
bool holds(const Cube& got, const auto& expected) {
  const auto view = got.view();
  bool same = true;
  for_each_index(got.shape(), [&](Index i, Index j, Index k) { same &= view(i, j, k) == expected(i, j, k); });
  return same;
}

TEST(CpuBlocks, MapsWithPartsAndCoordinates) {
  for_each_case([](const Cube& a, const Cube& b, const Cube& out) {
    const auto x = a.view(), y = b.view();
    out.assign(kiln::sqrt(a * a) - kiln::sqrt(b));
    EXPECT_TRUE(holds(out, [&](Index i, Index j, Index k) { return x(i, j, k) - std::sqrt(y(i, j, k)); }));
    out.assign(kiln::astype<float>(kiln::arange(a.extent(2))) + a);
    EXPECT_TRUE(holds(out, [&](Index i, Index j, Index k) { return static_cast<float>(k) + x(i, j, k); }));
  });
}

TEST(CpuBlocks, ReductionsAlongEachAxis) {
  for_each_case([](const Cube& a, const Cube& b, const Cube& /*out*/) {
    const auto x = a.view(), y = b.view();
    const auto terms = kiln::astype<double>(kiln::sqrt(a * a) + b);
    double total = 0;
    for_each_index(a.shape(), [&](Index i, Index j, Index k) { total += x(i, j, k) + y(i, j, k); });
    EXPECT_EQ(kiln::sum(terms), total);
    const std::vector<float> flat = kiln::to_host(a);
    EXPECT_EQ(kiln::argmax(a), std::ranges::max_element(flat) - flat.begin());

    for (int axis = 0; axis < 3; ++axis) {
      std::vector<double> sums(a.size() / a.extent(axis));
      std::vector<float> greatest(sums.size(), -1);
      std::vector<Index> places(sums.size());
      for_each_index(a.shape(), [&](Index i, Index j, Index k) {
        const Index output = axis == 2 ? i * a.extent(1) + j : (axis == 0 ? j : i) * a.extent(2) + k;
        sums[output] += x(i, j, k) + y(i, j, k);
        if (x(i, j, k) <= greatest[output]) return;
        greatest[output] = x(i, j, k);
        places[output] = kiln::Position<3>{i, j, k}[axis];
      });
      EXPECT_TRUE(kiln::to_host(kiln::sum(terms, kiln::Axis{axis})) == sums) << "axis " << axis;
      EXPECT_TRUE(kiln::to_host(kiln::argmax(a, kiln::Axis{axis})) == places) << "axis " << axis;
    }
  });
}

TEST(CpuBlocks, AGraphKeepsTheScratchOfItsReductions) {
  const auto totals = kiln::empty<double>({64});
  const auto sum_columns = [](Index rows, const kiln::Array<double>& out) {
    kiln::sum(kiln::to_device({1.0}).broadcast_to({rows, out.size()}), kiln::Axis{0}, kiln::into(out));
  };
  const auto ones = kiln::to_device({1.0}).broadcast_to({4096, 64});
  const kiln::Graph graph = kiln::capture([&] { kiln::sum(ones, kiln::Axis{0}, kiln::into(totals)); });
  // The queue replaces its scratch memory with a larger one, and other arrays may get the old.
  sum_columns(1 << 16, kiln::empty<double>({1024}));
  std::vector<kiln::Array<double>> others;
  for (Index size = 512; size <= 8192; size *= 2)
    others.push_back(kiln::to_device(std::vector<double>(size, 7)));
  graph.replay();
  EXPECT_EQ(kiln::to_host(totals), std::vector<double>(64, 4096));
  for (const auto& other : others) EXPECT_EQ(kiln::to_host(other), std::vector<double>(other.size(), 7));
}

struct Tally {
  std::uint32_t count, weighted, mixed;

  bool operator==(const Tally&) const = default;
  Tally operator+(const Tally& other) const {
    return {count + other.count, weighted + other.weighted, mixed ^ other.mixed};
  }
};

TEST(CpuBlocks, LoopsVisitEachIndexOnce) {
  for_each_case([](const Cube& a, const Cube& b, const Cube& out) {
    const auto x = a.view(), y = b.view();
    const Cube before = kiln::copy(out);
    const Index step = a.extent(0) % 2 + 1;
    const kiln::Range range{Slice{0, a.extent(0)}, Slice{a.extent(1) / 50, a.extent(1)},
                            Slice{0, a.extent(2), step}};
    const auto is_inside = [&](Index j, Index k) { return j >= a.extent(1) / 50 && k % step == 0; };
    kiln::parallel_for(
        range, [=](Index i, Index j, Index k, auto out) { out(i, j, k) += x(i, j, k) - y(i, j, k); }, out);
    EXPECT_TRUE(holds(out, [&, old = before.view()](Index i, Index j, Index k) {
      return old(i, j, k) + (is_inside(j, k) ? x(i, j, k) - y(i, j, k) : 0);
    }));

    const auto term = [=](Index i, Index j, Index k) {
      const auto place = static_cast<std::uint32_t>(i * 1'000'003 + j * 1009 + k);
      return Tally{1, place * static_cast<std::uint32_t>(x(i, j, k)), place * place};
    };
    Tally expected{};
    for_each_index(a.shape(), [&](Index i, Index j, Index k) {
      if (is_inside(j, k)) expected = expected + term(i, j, k);
    });
    EXPECT_TRUE(kiln::parallel_reduce(range, Tally{}, kiln::plus, term) == expected);
  });
}

}  // namespace

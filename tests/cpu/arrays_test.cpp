// The parts of the array library that libkiln holds for the CPU, at the sizes where their paths change.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <kiln/kiln.hpp>
#include <numeric>
#include <random>
#include <vector>

namespace {

using kiln::Index;

/// Some repeat, and some are the least or the greatest value, as a sorting network's padding is.
template <class T>
std::vector<T> random_values(Index count) {
  std::mt19937_64 generator(count);
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(generator() % 8 == 0 ? generator() % 4 - 2 : generator());
  return values;
}

template <class T>
bool sorts(Index length) {
  std::vector<T> values = random_values<T>(length);
  const auto sorted = kiln::sort(kiln::to_device(values));
  std::ranges::sort(values);
  return kiln::to_host(sorted) == values;
}

TEST(CpuSort, RowsOfEveryShortLength) {
  std::vector<Index> lengths(700);
  std::iota(lengths.begin(), lengths.end(), 1);
  for (const Index whole : {1024, 1536, 2048, 4096, 7168, 8192}) {
    for (const Index over : {-1, 0, 1, 8, 9}) lengths.push_back(whole + over);
  }
  for (const Index length : lengths) {
    EXPECT_TRUE(sorts<std::uint32_t>(length)) << length;
    EXPECT_TRUE(sorts<std::uint64_t>(length)) << length;
  }
}

TEST(CpuSort, ARowThatThreadsShare) {
  EXPECT_TRUE(sorts<std::uint32_t>(200'003));
  EXPECT_TRUE(sorts<std::uint64_t>(200'003));
}

/// Into the middle of a larger array, from a source whose rows run backward.
template <class T>
void expect_transposed(Index planes, Index rows, Index columns) {
  const std::vector<T> values = random_values<T>(planes * rows * columns);
  std::vector<T> expected(planes * columns * (rows + 2));
  const auto whole = kiln::to_device(expected).reshape({planes, columns, rows + 2});
  const auto source = kiln::to_device(values).reshape({planes, rows, columns}).reversed(1);
  whole.slice(kiln::Slice{}, kiln::Slice{}, kiln::Slice{1, rows + 1}).assign(source.permuted({0, 2, 1}));
  for (Index i = 0; i < std::ssize(values); ++i) {
    const Index plane = i / columns / rows, row = i / columns % rows, column = i % columns;
    expected[(plane * columns + column) * (rows + 2) + rows - row] = values[i];
  }
  EXPECT_TRUE(kiln::to_host(whole) == expected)
      << rows << " x " << columns << " of " << sizeof(T) << " bytes";
}

TEST(CpuTranspose, EachSizeOfElementWithRaggedTiles) {
  for (const auto& [planes, rows, columns] :
       {kiln::Shape{1, 16, 16}, {3, 21, 83}, {2, 257, 531}, {50, 5, 2}}) {
    expect_transposed<std::uint8_t>(planes, rows, columns);
    expect_transposed<std::uint16_t>(planes, rows, columns);
    expect_transposed<std::uint32_t>(planes, rows, columns);
    expect_transposed<std::uint64_t>(planes, rows, columns);
  }
}

TEST(CpuTranspose, AGraphKeepsItsArrays) {
  const auto turned = kiln::empty<std::uint32_t>({8, 8});
  kiln::Graph graph;
  {
    const auto source =
        kiln::to_device(std::vector<std::uint32_t>(72, 7)).slice(kiln::Slice{8}).reshape({8, 8});
    graph = kiln::capture([&] { turned.assign(source.transposed()); });
  }
  const auto reused = kiln::to_device(std::vector<std::uint32_t>(72, 9));
  graph.replay();
  EXPECT_EQ(kiln::to_host(turned), std::vector<std::uint32_t>(64, 7));
}

}  // namespace

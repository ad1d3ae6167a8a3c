// What must hold for any split, whether its parts are devices of this process or ranks of a job.
#pragma once

#include <random>

#include "harness.hpp"

namespace conformance {

/// A value that tells every cell, and every ghost cell of a fixed edge, from the others.
inline int stamp(Index y, Index x) { return static_cast<int>(100 * (y + 5) + x + 5); }

inline Index wrapped(Index index, Index extent, bool periodic) {
  return periodic ? (index % extent + extent) % extent : index;
}

/// Stamps the cells and the fixed edges, and leaves -1 in the other ghost cells.
inline kiln::SplitArray<int, 2> stamped(const kiln::Split<2>& split, const kiln::SplitOptions<2>& options) {
  const auto reach = [&](int axis) {
    const Index beyond = options.periodic[axis] ? 0 : options.ghosts[axis];
    return kiln::Slice{-beyond, split.shape()[axis] + beyond};
  };
  const kiln::SplitArray<int, 2> array(split);
  array.fill(-1);
  kiln::parallel_for(
      split, kiln::Range{reach(0), reach(1)}, [](Index y, Index x, auto a) { a(y, x) = stamp(y, x); }, array);
  return array;
}

inline void expect_exchange(const kiln::Split<2>& split, const kiln::SplitOptions<2>& options) {
  const auto array = stamped(split, options);
  kiln::exchange_ghosts(array, array);
  const auto [rows, columns] = split.shape();
  for (int number = 0; number < split.local_count(); ++number) {
    const kiln::SplitPart<2> part = split.local_part(number);
    const auto stored = array.local_with_ghosts(number);
    EXPECT_EQ(stored.empty(), part.shape.count() == 0);
    const auto is_foreign = [&](Index index, int axis) {
      const bool is_fixed = !options.periodic[axis] && (index < 0 || index >= split.shape()[axis]);
      return !is_fixed && (index < part.origin[axis] || index >= part.origin[axis] + part.shape[axis]);
    };
    EXPECT_TRUE(holds(stored, tabulate(stored.size(), [&](Index k) {
                        const Index y = part.origin[0] - options.ghosts[0] + k / stored.extent(1);
                        const Index x = part.origin[1] - options.ghosts[1] + k % stored.extent(1);
                        if (!options.corners && is_foreign(y, 0) && is_foreign(x, 1)) return -1;
                        return stamp(wrapped(y, rows, options.periodic[0]),
                                     wrapped(x, columns, options.periodic[1]));
                      })));
  }
}

/// A stencil that reads the farthest ghost cells, in a loop that exchanges them itself.
inline void expect_stencil(const kiln::Split<2>& split, const kiln::SplitOptions<2>& options, int root,
                           bool is_root) {
  const Index dy = options.ghosts[0];
  const Index dx = options.ghosts[1];
  const kiln::SplitArray<int, 2> sums(split);
  const auto add_neighbours = [=](Index y, Index x, kiln::SplitView<const int, 2> a, auto sums) {
    sums(y, x) += a(y - dy, x) + 2 * a(y + dy, x) + 3 * a(y, x - dx) + 4 * a(y, x + dx);
  };
  kiln::parallel_for(split, split.shape(), add_neighbours, kiln::exchanged(stamped(split, options)), sums);
  const auto [rows, columns] = split.shape();
  const auto at = [&](Index y, Index x) {
    return stamp(wrapped(y, rows, options.periodic[0]), wrapped(x, columns, options.periodic[1]));
  };
  EXPECT_EQ(sums.gather(root), tabulate(is_root ? rows * columns : 0, [&](Index k) {
              const Index y = k / columns;
              const Index x = k % columns;
              return at(y - dy, x) + 2 * at(y + dy, x) + 3 * at(y, x - dx) + 4 * at(y, x + dx);
            }));
}

inline void expect_reductions(const kiln::Split<2>& split, int root, bool is_root) {
  const auto [rows, columns] = split.shape();
  const kiln::SplitArray<int, 2> array(split);
  array.scatter(iota(is_root ? rows * columns : 0), root);
  const auto value = [](Index y, Index x, auto a) { return a(y, x); };
  const auto sum_from = [&](Index init, const kiln::Range<2>& range) {
    return kiln::parallel_reduce(split, range, init, kiln::plus, value, array);
  };

  Index expected = 1000;
  for (Index y = rows - 1; y >= 0; y -= 2) {
    for (Index x = 1; x < columns; x += 3) expected += y * columns + x;
  }
  EXPECT_EQ(sum_from(1000, {kiln::Slice{rows - 1, -1, -2}, kiln::Slice{1, columns, 3}}), expected);
  EXPECT_EQ(sum_from(7, {0, columns}), 7);
  EXPECT_EQ(kiln::parallel_reduce(split, kiln::Range(split.shape()), value, array),
            rows * columns * (rows * columns - 1) / 2);
}

/// `make(shape, options)` gives a split of `parts` parts. `process` is -1 where one process holds them all.
template <class Make>
void expect_random_splits(int parts, int process, int trials, const Make& make) {
  std::mt19937 random(parts);
  const auto below = [&](int bound) { return static_cast<int>(random() % bound); };
  for (int trial = 0; trial < trials; ++trial) {
    // Every third shape is so small that some parts have no cells.
    const bool tiny = trial % 3 == 0;
    const auto extent = [&] { return tiny ? 1 + below(2) : 2 * parts + below(9); };
    const kiln::Shape<2> shape = std::array<Index, 2>{extent(), extent()};
    kiln::SplitOptions<2> options{.ghosts = {below(tiny ? 2 : 3), tiny ? 1 : 1 + below(2)},
                                  .periodic = {below(2) == 0, below(2) == 0},
                                  .corners = below(3) != 0,
                                  .parts = {below(3) == 0 ? 1 : 0, 0}};
    if (trial % 5 == 4) {
      options.parts = 0;
      options.weights.assign(parts, 1);
      if (parts > 1) options.weights[below(parts)] = 0;
    }
    SCOPED_TRACE(testing::Message() << parts << " parts, trial " << trial);
    const int root = process < 0 ? 0 : trial % parts;
    const kiln::Split<2> split = make(shape, options);
    EXPECT_EQ(split.parts().count(), parts);
    expect_exchange(split, options);
    expect_stencil(split, options, root, process < 0 || process == root);
    expect_reductions(split, root, process < 0 || process == root);
  }
}

}  // namespace conformance

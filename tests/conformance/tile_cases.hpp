// Kernels on tiles, each held against plain loops. The conformance suite runs a few of them on every device,
// and the programs in tests/tiles run many more.
#pragma once

#include <algorithm>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "kiln/arrays/array.hpp"
#include "kiln/arrays/transfer.hpp"
#include "kiln/group/tile.hpp"
#include "kiln/kernel/launch.hpp"

namespace tile_cases {

using kiln::Index;
using kiln::Major;

/// How a matrix lies in its array. Each takes another path of the loads and stores.
enum class Strides : std::uint8_t { aligned, even, odd, transposed, spread };

/// Small whole numbers, whose products add up exactly in any order. Some elements lie between the matrix's.
template <class T>
class Matrix {
 public:
  Matrix(Index rows, Index columns, Strides strides, unsigned seed) : shape_(rows, columns) {
    const auto padded = [](Index length) { return (length + 16) / 16 * 16; };
    strides_ = strides == Strides::aligned      ? kiln::Shape(padded(columns), 1)
               : strides == Strides::even       ? kiln::Shape(padded(columns) + 4, 1)
               : strides == Strides::odd        ? kiln::Shape(columns | 1, 1)
               : strides == Strides::transposed ? kiln::Shape(1, padded(rows))
                                                : kiln::Shape(2 * columns + 1, 2);
    std::minstd_rand engine(seed);
    values_.resize(rows * strides_[0] + columns * strides_[1] + 1);
    const int least = std::is_unsigned_v<T> ? 125 : -3;
    for (T& value : values_) value = static_cast<T>(static_cast<int>(engine() % 7) + least);
    array_ = kiln::to_device(values_);
  }

  kiln::View<T, 2> view() const { return {array_.data(), shape_, strides_}; }
  /// The host's copy.
  T& operator()(Index row, Index column) { return values_[row * strides_[0] + column * strides_[1]]; }

  /// Empty if the device's array, with its gaps, equals the host's.
  std::string difference() const {
    const std::vector<T> found = kiln::to_host(array_);
    const auto [wrong, right] = std::ranges::mismatch(found, values_);
    if (wrong == found.end()) return "";
    return "element " + std::to_string(wrong - found.begin()) + " of " + std::to_string(shape_[0]) + " x " +
           std::to_string(shape_[1]) + " with strides " + std::to_string(strides_[0]) + ", " +
           std::to_string(strides_[1]) + " is " + std::to_string(static_cast<double>(*wrong)) + ", not " +
           std::to_string(static_cast<double>(*right)) + "\n";
  }

 private:
  kiln::Shape<2> shape_, strides_;
  std::vector<T> values_;
  kiln::Array<T> array_;
};

/// Where a factor is.
enum class In : std::uint8_t { rows, columns, window, tile };

struct Case {
  int m, n, k;
  /// As for a `Tile`.
  int items = 0, across = 1;
  In left = In::rows, right = In::rows;
  /// If not 0, the product is pipelined.
  int stages = 0;
  kiln::Precision precision = kiln::Precision::full;

  constexpr int group() const { return items != 0 ? items : 64; }
};

template <class Tile, int items>
Tile make_tile(const kiln::Item<2>& item) {
  if constexpr (items == 0) {
    return Tile(item.subgroup());
  } else {
    return Tile(item);
  }
}

constexpr Major major_of(In in) { return in == In::columns ? Major::column : Major::row; }

template <In in, int items, class T, int M, int N>
auto bring(const kiln::Item<2>& item, const kiln::Window<T, M, N>& window, const auto& use) {
  if constexpr (in == In::window) {
    use(window);
  } else if constexpr (in == In::tile) {
    auto tile = make_tile<kiln::Tile<T, M, N, items>, items>(item);
    tile.load(window);
    use(tile);
  } else {
    const kiln::LocalTile<T, M, N, 1, major_of(in)> local(item);
    local.load(item, window);
    use(local);
    item.barrier();
  }
}

/// `c += a * b`. With tiles of subgroups, all of a group's subgroups compute the same.
template <class T, class Sum, Case how>
struct Product {
  void operator()(kiln::Item<2> item, kiln::View<T, 2> a, kiln::View<T, 2> b, kiln::View<Sum, 2> c) const {
    const Index top = item.group(0) * how.m, left = item.group(1) * how.n;
    const Index steps = (a.extent(1) + how.k - 1) / how.k;
    auto sums = make_tile<kiln::Tile<Sum, how.m, how.n, how.items, how.across>, how.items>(item);
    sums.load(c, top, left);
    if constexpr (how.stages != 0) {
      const kiln::LocalTile<T, how.m, how.k, how.stages, major_of(how.left)> from_a(item);
      const kiln::LocalTile<T, how.k, how.n, how.stages, major_of(how.right)> from_b(item);
      sums.template multiply_add<how.precision>(item, from_a, from_b, steps, [&](Index step, auto x, auto y) {
        x.fetch(item, a, top, step * how.k);
        y.fetch(item, b, step * how.k, left);
      });
    } else {
      for (Index step = 0; step < steps; ++step) {
        bring<how.left, how.items>(
            item, kiln::window<how.m, how.k>(a, top, step * how.k), [&](const auto& x) {
              bring<how.right, how.items>(
                  item, kiln::window<how.k, how.n>(b, step * how.k, left),
                  [&](const auto& y) { sums.template multiply_add<how.precision>(x, y); });
            });
      }
      item.barrier();
    }
    if (how.items != 0 || item.subgroup().index() == 0) sums.store(c, top, left);
  }
};

template <class T, class Sum, Case how>
std::string product(Index rows, Index columns, Index terms, Strides left, Strides right, Strides result) {
  Matrix<T> a(rows, terms, left, 1), b(terms, columns, right, 2);
  Matrix<Sum> c(rows, columns, result, 3);
  const kiln::Grid grid{(rows + how.m - 1) / how.m, (columns + how.n - 1) / how.n};
  kiln::launch(grid.group<1, how.group()>(), Product<T, Sum, how>{}, a.view(), b.view(), c.view());
  for (Index i = 0; i < rows; ++i) {
    for (Index k = 0; k < terms; ++k) {
      const auto factor = static_cast<Sum>(a(i, k));
      for (Index j = 0; j < columns; ++j) c(i, j) += factor * static_cast<Sum>(b(k, j));
    }
  }
  return c.difference();
}

/// Whole tiles and ragged ones, in each layout. Returns what was wrong.
template <class T, class Sum, Case how>
std::string products() {
  using enum Strides;
  const auto dense = [](In in) { return in == In::columns ? transposed : aligned; };
  const Index terms = how.k * (how.stages + 1);
  return product<T, Sum, how>(how.m + 3, how.n, terms + 5, dense(how.left), dense(how.right), aligned) +
         product<T, Sum, how>(how.m - 1, how.n + 1, how.k - 1, odd, spread, transposed) +
         product<T, Sum, how>(how.m - 2, how.n - 1, how.k + 1, even, even, even) +
         product<T, Sum, how>(3, 2, 1, transposed, odd, odd);
}

/// Masks, reductions, broadcasts and conversions, at a window that starts outside the matrix.
template <int M, int N, int items>
std::string row_functions(Strides strides) {
  constexpr Index top = -1, left = -2;
  const Index height = M - 2, width = N - 3;
  Matrix<kiln::half> in(height, width, strides, 4);
  Matrix<float> out(height, width, strides, 5), totals(M, 1, Strides::odd, 6), visits(M, N, Strides::odd, 7);
  const auto kernel = [](kiln::Item<2> item, auto in, auto out, auto totals, auto visits) {
    if (items == 0 && item.subgroup().index() != 0) return;
    auto x = make_tile<kiln::Tile<float, M, N, items>, items>(item);
    x.load(in, top, left, -8);
    x.apply([](float value, int row, int column) { return column > row + 4 ? -9 : value; });
    const auto highest = x.reduce_rows(kiln::maximum);
    auto y = 2 * (highest - x).template as<int>();
    y += 1;
    y.reduce_rows().store(kiln::View<float>(totals.data(), kiln::Shape(M)));
    y.store(out, top, left, [](int value, int row, int column) { return value + 100 * row + column; });
    y.for_each([&](int, int row, int column) { visits.data()[row * visits.strides()[0] + column] += 1; });
  };
  kiln::launch(kiln::Grid{1, 1}.group<1, Case{M, N, 1, items}.group()>(), kernel, in.view(), out.view(),
               totals.view(), visits.view());
  for (int i = 0; i < M; ++i) {
    const auto is_inside = [&](int j) {
      return i + top >= 0 && i + top < height && j + left >= 0 && j + left < width;
    };
    std::vector<float> x(N);
    for (int j = 0; j < N; ++j)
      x[j] = j > i + 4 ? -9 : is_inside(j) ? static_cast<float>(in(i + top, j + left)) : -8;
    totals(i, 0) = 0;
    for (int j = 0; j < N; ++j) {
      const float y = 2 * (std::ranges::max(x) - x[j]) + 1;
      totals(i, 0) += y;
      visits(i, j) += 1;
      if (is_inside(j)) out(i + top, j + left) = y + static_cast<float>(100 * i + j);
    }
  }
  return out.difference() + totals.difference() + visits.difference();
}

/// Rounds a matrix of two by two tiles, of which one is whole, to a narrower type.
template <class T, int M, int N, int items, int across = 1>
std::string converts() {
  Matrix<float> in(M + 1, N + 1, Strides::aligned, 9);
  Matrix<T> out(M + 1, N + 1, Strides::aligned, 10);
  const auto kernel = [](kiln::Item<2> item, auto in, auto out) {
    if (items == 0 && item.subgroup().index() != 0) return;
    auto x = make_tile<kiln::Tile<float, M, N, items, across>, items>(item);
    x.load(in, item.group(0) * M, item.group(1) * N);
    x.store(out, item.group(0) * M, item.group(1) * N, [](float value, int row, int column) {
      return value + 0.375F * static_cast<float>(row * N + column);
    });
  };
  kiln::launch(kiln::Grid{2, 2}.group<1, Case{M, N, 1, items}.group()>(), kernel, in.view(), out.view());
  for (int i = 0; i <= M; ++i) {
    for (int j = 0; j <= N; ++j) out(i, j) = in(i, j) + 0.375F * static_cast<float>(i % M * N + j % N);
  }
  return out.difference();
}

/// Through local memory and back: the transpose of each part of a tile that was computed there, plus one.
template <class T, int M, int N, int items>
std::string through_local_memory() {
  Matrix<T> out(N, M, Strides::aligned, 8);
  const auto kernel = [](kiln::Item<2> item, auto out) {
    const kiln::LocalTile<T, 2 * M, 2 * N, 2> made(item);
    const kiln::LocalTile<T, N, M> result(item);
    made[1].fill(item, [](int row, int column) { return (3 * row + column) % 100; });
    item.barrier();
    if (items != 0 || item.subgroup().index() == 0) {
      auto x = make_tile<kiln::Tile<float, M, N, items>, items>(item);
      x.load(made[1].template part<M, N>(1, 1));
      x.store(result.transposed(), [](float value) { return value + 1; });
    }
    item.barrier();
    for (Index n = item.local_linear(); n < M * N; n += item.group_size())
      out.data()[n / M * out.strides()[0] + n % M] = result(n / M, n % M);
  };
  kiln::launch(kiln::Grid{1, 1}.group<1, Case{M, N, 1, items}.group()>(), kernel, out.view());
  for (int n = 0; n < M * N; ++n) out(n / M, n % M) = static_cast<T>((3 * (M + n % M) + N + n / M) % 100 + 1);
  return out.difference();
}

}  // namespace tile_cases

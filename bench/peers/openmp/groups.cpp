// The groups/ rows as the same algorithms in hand-written loops: one loop for each stretch between barriers,
// every size a constant, only active items visited, and plain increments in local memory.
#include "problems/groups.hpp"

#include <algorithm>

#include "peers/host_buffer.hpp"

namespace {

using namespace bench::groups;
using bench::HostBuffer;
using bench::Index;

void reduce(bench::Trial& trial) {
  static constexpr Index size = Reduce::group;
  const Reduce problem;
  const HostBuffer terms(problem.input);
  const HostBuffer<float> sums(Reduce::count / size);
  const auto call = [input = terms.data(), output = sums.data()] {
#pragma omp parallel for schedule(static)
    for (Index group = 0; group < Reduce::count / size; ++group) {
      alignas(64) float tile[size];
      // Unrolled, the loads come out of order and defeat the prefetcher.
#pragma GCC unroll 1
      for (Index i = 0; i < size; i += 16) std::copy_n(input + group * size + i, 16, tile + i);
      for (Index half = size / 2; half > 0; half /= 2) {
#pragma omp simd
        for (Index i = 0; i < half; ++i) tile[i] += tile[i + half];
      }
      output[group] = tile[0];
    }
  };
  trial.set_bytes(Reduce::bytes);
  trial.measure(call, [&] { problem.check(sums.values()); });
}

/// Computes the tile of `c` that the pointers start at.
void multiply_tiles(const float* a, const float* b, float* c) {
  static constexpr Index tile = Matmul::tile;
  static constexpr Index side = Matmul::side;
  alignas(64) float a_tile[tile][tile];
  alignas(64) float b_tile[tile][tile];
  alignas(64) float sums[tile][tile] = {};
  for (Index start = 0; start < side; start += tile) {
    for (Index y = 0; y < tile; ++y) {
      for (Index x = 0; x < tile; ++x) {
        a_tile[y][x] = a[y * side + start + x];
        b_tile[y][x] = b[(start + y) * side + x];
      }
    }
    for (Index y = 0; y < tile; ++y) {
#pragma omp simd
      for (Index x = 0; x < tile; ++x) {
        float sum = sums[y][x];
#pragma GCC unroll 16
        for (Index k = 0; k < tile; ++k) sum += a_tile[y][k] * b_tile[k][x];
        sums[y][x] = sum;
      }
    }
  }
  for (Index y = 0; y < tile; ++y) std::copy_n(sums[y], tile, c + y * side);
}

void matmul(bench::Trial& trial) {
  static constexpr Index side = Matmul::side;
  const Matmul problem;
  const HostBuffer left(problem.a);
  const HostBuffer right(problem.b);
  const HostBuffer<float> product(side * side);
  const auto call = [a = left.data(), b = right.data(), c = product.data()] {
#pragma omp parallel for collapse(2) schedule(static)
    for (Index row = 0; row < side; row += Matmul::tile) {
      for (Index column = 0; column < side; column += Matmul::tile) {
        multiply_tiles(a + row * side, b + column, c + row * side + column);
      }
    }
  };
  trial.measure(call, [&] { problem.check(product.values()); });
}

void transpose(bench::Trial& trial) {
  static constexpr Index tile = Transpose::tile;
  static constexpr Index side = Transpose::side;
  const Transpose problem;
  const HostBuffer matrix(problem.input);
  const HostBuffer<float> turned(side * side);
  const auto call = [input = matrix.data(), output = turned.data()] {
#pragma omp parallel for collapse(2) schedule(static)
    for (Index row = 0; row < side; row += tile) {
      for (Index column = 0; column < side; column += tile) {
        alignas(64) float staged[tile][tile + 1];
#pragma GCC unroll 1
        for (Index y = 0; y < tile; ++y) {
#pragma omp simd
          for (Index x = 0; x < tile; ++x) staged[y][x] = input[(row + y) * side + column + x];
        }
        // Left to itself, clang vectorizes the outer loop, which is five times slower.
#if defined(__clang__)
#pragma clang loop unroll(disable) vectorize(disable)
#endif
        for (Index y = 0; y < tile; ++y) {
#pragma omp simd
          for (Index x = 0; x < tile; ++x) output[(column + y) * side + row + x] = staged[x][y];
        }
      }
    }
  };
  trial.set_bytes(Transpose::bytes);
  trial.measure(call, [&] { problem.check(turned.values()); });
}

void histogram(bench::Trial& trial) {
  static constexpr Index keys_per_group = Histogram::group * Histogram::keys_per_item;
  const Histogram problem;
  const HostBuffer input(problem.keys);
  const HostBuffer<int> totals(Histogram::bins);
  const auto call = [keys = input.data(), counts = totals.data()] {
    std::fill_n(counts, Histogram::bins, 0);
#pragma omp parallel for schedule(static)
    for (Index group = 0; group < Histogram::groups; ++group) {
      alignas(64) int bins[Histogram::bins] = {};
      for (Index i = 0; i < keys_per_group; ++i) ++bins[keys[group * keys_per_group + i]];
      for (Index i = 0; i < Histogram::bins; ++i) {
#pragma omp atomic
        counts[i] += bins[i];
      }
    }
  };
  trial.set_bytes(Histogram::bytes);
  trial.measure(call, [&] { problem.check(totals.values()); });
}

const bench::Row rows[] = {
    {"groups/reduce", bench::Size::small, reduce},
    {"groups/matmul", bench::Size::small, matmul},
    {"groups/transpose", bench::Size::small, transpose},
    {"groups/histogram", bench::Size::small, histogram},
};

}  // namespace

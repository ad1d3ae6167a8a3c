// kiln-tile-speed [side]: times products of square matrices whose inner loop is one call of `Tile`.
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>

#include "kiln/arrays/creation.hpp"
#include "kiln/arrays/transfer.hpp"
#include "kiln/group/tile.hpp"
#include "kiln/kernel/launch.hpp"

namespace {

using kiln::Index;
using kiln::Major;
using kiln::Precision;

struct Tuning {
  int m, n, k, stages, items, across = 1;
  Major right = Major::row;
  Precision precision = Precision::full;
};

template <class T, class Sum, class Result, Tuning t>
struct Product {
  void operator()(kiln::Item<2> item, kiln::View<T, 2> a, kiln::View<T, 2> b, kiln::View<Result, 2> c) const {
    const Index top = item.group(0) * t.m, left = item.group(1) * t.n;
    const kiln::LocalTile<T, t.m, t.k, t.stages> from_a(item);
    const kiln::LocalTile<T, t.k, t.n, t.stages, t.right> from_b(item);
    kiln::Tile<Sum, t.m, t.n, t.items, t.across> sums(item);
    const Index steps = (a.extent(1) + t.k - 1) / t.k;
    sums.template multiply_add<t.precision>(item, from_a, from_b, steps, [&](Index step, auto x, auto y) {
      x.fetch(item, a, top, step * t.k);
      y.fetch(item, b, step * t.k, left);
    });
    sums.store(c, top, left);
  }
};

/// Normal numbers, which stay the same in every run.
template <class T>
std::vector<T> random_elements(Index count, unsigned seed) {
  std::minstd_rand engine(seed);
  std::normal_distribution<float> normal(0, std::is_integral_v<T> ? 20 : 1);
  std::vector<T> pool(100'003), elements(count);
  for (T& each : pool) each = static_cast<T>(normal(engine));
  for (Index n = 0; n < count; ++n) elements[n] = pool[n % pool.size()];
  return elements;
}

/// Prints the best of five rounds, and returns whether 100 elements are within `tolerance` of a typical one.
template <class T, class Sum, class Result, Tuning t>
bool time_product(const char* name, Index n, double tolerance) {
  const auto x = random_elements<T>(n * n, 1), y = random_elements<T>(n * n, 2);
  const auto a = kiln::to_device(x, {n, n}), stored_b = kiln::to_device(y, {n, n});
  const auto b = t.right == Major::row ? stored_b : stored_b.transposed();
  const auto c = kiln::empty<Result>({n, n});
  const auto grid = kiln::Grid{(n + t.m - 1) / t.m, (n + t.n - 1) / t.n}.template group<1, t.items>();
  constexpr int repeats = 10;
  double best = INFINITY;
  for (int round = 0; round < 5; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (int k = 0; k < repeats; ++k) kiln::launch(grid, Product<T, Sum, Result, t>{}, a, b, c);
    kiln::synchronize();
    best = std::min(
        best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / repeats);
  }
  const std::vector<Result> found = kiln::to_host(c);
  double worst = 0;
  for (Index at = 0; at < n * n; at += n * n / 100 | 1) {
    double sum = 0;
    for (Index k = 0; k < n; ++k)
      sum += static_cast<double>(x[at - at % n + k]) *
             static_cast<double>(y[k * b.stride(0) + at % n * b.stride(1)]);
    worst = kiln::maximum(worst, std::abs(static_cast<double>(found[at]) - sum) / std::sqrt(n));
  }
  const bool is_right = worst <= tolerance;
  const kiln::KernelInfo info = kiln::compile(grid, Product<T, Sum, Result, t>{}, a, b, c).info();
  std::printf(
      "%-9s %3d x %3d x %3d, %d stages, %3d items, %d across: %7.2f Tflop/s on %s, %d registers, error %.0e, "
      "%s\n",
      name, t.m, t.n, t.k, t.stages, t.items, t.across, 2e-12 * n * n * n / best, info.architecture.c_str(),
      info.registers, worst, is_right ? "right" : "WRONG");
  return is_right;
}

}  // namespace

int main(int argc, char** argv) try {
  using kiln::bfloat16, kiln::half;
  const Index n = argc > 1 ? std::max(std::atoll(argv[1]), 1LL) : 4096;
  bool right = time_product<bfloat16, float, bfloat16, Tuning{128, 256, 64, 4, 256}>("bfloat16", n, 2e-2);
  right &= time_product<half, float, half, Tuning{128, 256, 64, 4, 256}>("half", n, 3e-3);
  right &= time_product<std::int8_t, int, int, Tuning{128, 256, 128, 4, 256, 1, Major::column}>("int8", n, 0);
  right &= time_product<float, float, float, Tuning{128, 256, 32, 4, 256, 1, Major::column, Precision::tf32}>(
      "tf32", n, 1e-2);
  right &= time_product<float, float, float, Tuning{128, 128, 32, 3, 128, 2}>("float", n, 1e-4);
  right &= time_product<double, double, double, Tuning{64, 64, 16, 3, 128, 2}>("double", n, 1e-12);
  return right ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

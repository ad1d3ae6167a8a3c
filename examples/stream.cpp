// The five kernels of the STREAM family, which measure the bandwidth of a device's memory.
// Usage: stream [elements] [rounds]
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <kiln/kiln.hpp>

#include "program.hpp"

using kiln::Index;

struct Timing {
  const char* name;
  int vectors;
  double best = INFINITY;

  void measure(auto kernel) {
    const program::Stopwatch watch;
    kernel();
    kiln::synchronize();
    best = std::min(best, watch.seconds());
  }
};

int main(int argc, char** argv) try {
  const Index n = program::count_argument(argc, argv, 1, 1 << 25);
  const Index rounds = program::count_argument(argc, argv, 2, 20);
  constexpr float scalar = 0.4F;
  const auto a = kiln::full(n, 0.1F), b = kiln::full(n, 0.2F), c = kiln::zeros<float>(n);

  Timing copy{"copy", 2}, scale{"scale", 2}, add{"add", 3}, triad{"triad", 3}, dot{"dot", 2};
  double product = 0, last_a = 0.1F, last_b = 0;
  for (Index round = 0; round < rounds; ++round) {
    copy.measure([&] { kiln::parallel_for(n, [](Index i, auto a, auto c) { c(i) = a(i); }, a, c); });
    scale.measure(
        [&] { kiln::parallel_for(n, [](Index i, auto b, auto c) { b(i) = scalar * c(i); }, b, c); });
    add.measure(
        [&] { kiln::parallel_for(n, [](Index i, auto a, auto b, auto c) { c(i) = a(i) + b(i); }, a, b, c); });
    triad.measure([&] {
      kiln::parallel_for(n, [](Index i, auto a, auto b, auto c) { a(i) = b(i) + scalar * c(i); }, a, b, c);
    });
    dot.measure([&] {
      product = kiln::parallel_reduce(n, [](Index i, auto a, auto b) { return a(i) * b(i); }, a, b);
    });
    last_b = scalar * last_a;
    last_a = last_b + scalar * (last_a + last_b);
  }

  std::printf("STREAM on %s, best of %d rounds\n", a.device().name().c_str(), static_cast<int>(rounds));
  for (const Timing& timing : {copy, scale, add, triad, dot}) {
    std::printf("%-6s %8.1f GB/s\n", timing.name,
                static_cast<double>(timing.vectors * n * 4) / timing.best / 1e9);
  }
  const auto near = [](double found, double wanted) {
    return std::abs(found - wanted) <= 1e-4 * wanted + 1e-20;
  };
  const auto [least, most] = kiln::extrema(a);
  return program::verdict(near(least, last_a) && near(most, last_a) &&
                          near(product, static_cast<double>(n) * last_a * last_b));
} catch (const std::exception& error) {
  std::fprintf(stderr, "stream: %s\n", error.what());
  return 1;
}

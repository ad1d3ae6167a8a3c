// Launches KERNELS different kernels once each, checks them, and prints the time in seconds.
#include <chrono>
#include <cstdio>
#include <utility>

#include <kiln/kiln.hpp>

#ifndef KERNELS
#define KERNELS 2
#endif

namespace {

template <int amount>
void add(const kiln::Array<int>& totals) {
  kiln::parallel_for(totals.size(), [](kiln::Index i, auto totals) { totals(i) += amount; }, totals);
}

template <int... amounts>
void add_each(const kiln::Array<int>& totals, std::integer_sequence<int, amounts...> /*amounts*/) {
  for (const auto step : {add<amounts + 1>...}) step(totals);
}

}  // namespace

int main() {
  const auto totals = kiln::zeros<int>(1000);
  kiln::synchronize();
  const auto start = std::chrono::steady_clock::now();
  add_each(totals, std::make_integer_sequence<int, KERNELS>());
  if (totals.get(999) != KERNELS * (KERNELS + 1) / 2) return 1;
  std::printf("%g\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
}

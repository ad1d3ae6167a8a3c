// Atomics of every operation, width, order and scope, in global and local memory.
#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <limits>

#include "harness.hpp"

namespace conformance {
namespace {

using kiln::Grid;
using kiln::Item;
using kiln::Order;
using kiln::Scope;
using kiln::View;

KILN_DEVICE_SUITE(Atomic);

template <class T>
bool has_atomics_for(const kiln::Capabilities& capabilities) {
  const kiln::Support by_width[] = {capabilities.atomics8, capabilities.atomics16, capabilities.atomics32,
                                    capabilities.atomics64};
  return by_width[std::countr_zero(sizeof(T))] != kiln::Support::none;
}

// Few enough that every type counts them exactly. The cells are neighbours, so narrow ones share words.
constexpr int contenders = 100;
enum Cell {
  added,
  subtracted,
  least,
  greatest,
  updated,
  swapped,
  compared,
  stored,
  anded,
  ored,
  xored,
  cells
};

/// Each item changes each cell once. What it found goes in `found`: in `added`, and in `swapped`.
template <class T>
void contend(int id, View<T> cell, View<int> found) {
  const T own = static_cast<T>(id);
  found(0) = static_cast<int>(kiln::atomic_add(cell(added), 1));
  kiln::atomic_sub(cell(subtracted), 1);
  kiln::atomic_min(cell(least), static_cast<T>(id - 50));
  kiln::atomic_max(cell(greatest), static_cast<T>(id - 50));
  kiln::atomic_update(cell(updated), [](T old) { return old + 1; });
  found(1) = static_cast<int>(kiln::atomic_exchange(cell(swapped), own));
  for (T seen = kiln::atomic_load(cell(compared)), expected = 127; seen != expected;) {
    expected = seen;
    seen = kiln::atomic_compare_exchange(cell(compared), expected, static_cast<T>(expected + 1));
  }
  kiln::atomic_store(cell(stored), 9);
  if constexpr (std::is_integral_v<T>) {
    kiln::atomic_and(cell(anded), static_cast<T>(~(T{1} << id % 3)));
    kiln::atomic_or(cell(ored), static_cast<T>(T{1} << (sizeof(T) * 8 - 1 - id % 3)));
    kiln::atomic_xor(cell(xored), static_cast<T>(Index{id} + 1));
  }
}

template <class T>
std::vector<T> starting_cells() {
  std::vector<T> values(cells, T(0));
  values[subtracted] = values[swapped] = contenders;
  values[least] = values[anded] = 15;
  return values;
}

template <class T>
std::vector<T> final_cells() {
  std::vector<T> values = starting_cells<T>();
  values[added] = values[updated] = values[compared] = contenders;
  values[subtracted] = 0;
  values[least] = static_cast<T>(std::is_unsigned_v<T> ? 0 : -50);
  values[greatest] = static_cast<T>(std::is_unsigned_v<T> ? -1 : 49);
  values[stored] = 9;
  if constexpr (std::is_integral_v<T>) {
    values[anded] = 8;
    values[ored] = static_cast<T>(std::uint64_t{7} << (sizeof(T) * 8 - 3));
    values[xored] = contenders;  // of 1 to 100
  }
  return values;
}

std::vector<int> sorted(std::vector<int> values) {
  std::ranges::sort(values);
  return values;
}

template <class T>
void expect_atomics(const kiln::Capabilities& capabilities, const char* type) {
  if (!has_atomics_for<T>(capabilities)) return;
  const auto kernel = [](Item<1> item, View<T> cell, View<int, 2> found, bool in_local) {
    const int id = static_cast<int>(item.global(0));
    if (!in_local) return contend(id, cell, found.slice(id));
    const kiln::Local<T, cells> local(item);
    contend(id, kiln::stage(item, local, cell), found.slice(id));
    item.barrier();
    if (id < cells) cell(id) = local(id);
  };
  for (const bool in_local : {false, true}) {
    SCOPED_TRACE(std::string(type) + (in_local ? " in local memory" : " in global memory"));
    const auto cell = kiln::to_device(starting_cells<T>());
    const auto found = kiln::empty<int>({contenders, 2});
    kiln::launch(kiln::Range{contenders}.group(in_local ? contenders : 7), kernel, cell, found, in_local);
    std::vector<int> exchanged = kiln::to_host(found.slice(kiln::Slice{}, 1));
    std::vector<T> expected = final_cells<T>();
    expected[swapped] = kiln::to_host(cell)[swapped];
    exchanged.push_back(static_cast<int>(expected[swapped]));
    EXPECT_TRUE(holds(cell, expected));
    EXPECT_EQ(sorted(kiln::to_host(found.slice(kiln::Slice{}, 0))), iota(contenders));
    EXPECT_EQ(sorted(exchanged), iota(contenders + 1));
  }
}

TEST_P(Atomic, ActsOnNarrowIntegers) {
  expect_atomics<std::int8_t>(capabilities(), "int8");
  expect_atomics<std::uint8_t>(capabilities(), "uint8");
  expect_atomics<std::int16_t>(capabilities(), "int16");
  expect_atomics<std::uint16_t>(capabilities(), "uint16");
}

TEST_P(Atomic, ActsOnWideIntegers) {
  expect_atomics<std::int32_t>(capabilities(), "int32");
  expect_atomics<std::uint32_t>(capabilities(), "uint32");
  expect_atomics<std::int64_t>(capabilities(), "int64");
  expect_atomics<std::uint64_t>(capabilities(), "uint64");
}

TEST_P(Atomic, ActsOnFloats) {
  expect_atomics<kiln::half>(capabilities(), "half");
  expect_atomics<kiln::bfloat16>(capabilities(), "bfloat16");
  expect_atomics<float>(capabilities(), "float");
  expect_atomics<double>(capabilities(), "double");
}

// Metal does these in halves.
TEST_P(Atomic, AddsWideIntegersWhoseOldValueIsUnused) {
  constexpr Index step = 0x1'c000'0001;
  const auto total = kiln::zeros<Index>({1});
  const auto add = [](Index i, auto total) {
    kiln::atomic_add(total(0), 3 * i * step);
    kiln::atomic_sub(total(0), i * step);
  };
  kiln::parallel_for(10'000, add, total);
  EXPECT_TRUE(holds_only(total, Index{10'000} * 9999 * step));
}

TEST_P(Atomic, CountsConflictingIterations) {
  const Index n = scaled(1 << 20, 1 << 15);
  const auto counts = kiln::zeros<unsigned>({2, 32});
  const auto weights = kiln::zeros<float>(32);
  const auto count = [](Index i, View<unsigned, 2> counts, View<float> weights) {
    kiln::atomic_add(counts(0, i % 32), 1);
    std::atomic_ref(counts(1, i % 32)).fetch_add(1, std::memory_order_relaxed);
    kiln::atomic_add(weights(i % 32), 0.5F);
  };
  kiln::parallel_for(n, count, counts, weights);
  EXPECT_TRUE(holds_only(counts, static_cast<unsigned>(n / 32)));
  EXPECT_TRUE(holds_only(weights, static_cast<float>(n) / 64));
}

TEST_P(Atomic, KeepsANanInAMinimumOrMaximum) {
  std::vector<float> values = iota<float>(1000);
  values[300] = std::numeric_limits<float>::quiet_NaN();
  const auto extrema = kiln::zeros<float>(2);
  const auto track = [](Index i, View<float> values, View<float> extrema) {
    kiln::atomic_min(extrema(0), -values(i));
    kiln::atomic_max(extrema(1), values(i));
  };
  kiln::parallel_for(1000, track, kiln::to_device(values), extrema);
  for (const float extremum : kiln::to_host(extrema)) EXPECT_TRUE(std::isnan(extremum));
}

TEST_P(Atomic, UpdatesAStruct) {
  struct alignas(4) Pair {
    std::int16_t up, down;
  };
  const auto pair = kiln::zeros<Pair>(1);
  const auto step = [](Pair old) { return Pair{std::int16_t(old.up + 1), std::int16_t(old.down - 2)}; };
  kiln::parallel_for(1000, [step](Index, View<Pair> pair) { kiln::atomic_update(pair(0), step); }, pair);
  EXPECT_EQ(kiln::to_host(pair)[0].up, 1000);
  EXPECT_EQ(kiln::to_host(pair)[0].down, -2000);
}

TEST_P(Atomic, WorksThroughAtomicRef) {
  const auto counts = kiln::zeros<int>(3);
  const auto total = kiln::zeros<float>(1);
  const auto kernel = [](Item<1> item, View<int> counts, View<float> total) {
    ++std::atomic_ref(counts(0));
    std::atomic_ref(counts(1)) |= 1 << item.global(0) % 5;
    const std::atomic_ref doubled(counts(2));
    for (int seen = doubled.load(); !doubled.compare_exchange_weak(seen, seen + 2);) {
    }
    std::atomic_ref(total(0)) += 0.25F;
  };
  try {
    kiln::launch(200, kernel, counts, total);
    kiln::synchronize();
  } catch (const kiln::Error& error) {
    // The default order is seq_cst, which a device without fences may refuse.
    EXPECT_FALSE(capabilities().device_fences) << error.what();
    EXPECT_TRUE(contains_all(error.what(), {"ordered atomics"}));
    return;
  }
  EXPECT_TRUE(holds(counts, {200, 31, 400}));
  EXPECT_TRUE(holds(total, {50}));
}

TEST_P(Atomic, TakesEveryOrderAndScope) {
  if (!capabilities().device_fences) GTEST_SKIP() << "the device has no fences between groups";
  const auto kernel = [](Item<1> item, View<int, 2> cells) {
    const auto own = cells.slice(item.global(0));
    kiln::unroll<20>([&](auto k) {
      constexpr Order order =
          std::array{Order::relaxed, Order::acquire, Order::release, Order::acq_rel, Order::seq_cst}[k % 5];
      constexpr Scope scope = std::array{Scope::subgroup, Scope::group, Scope::device, Scope::system}[k / 5];
      kiln::atomic_store(own(k), 1, order, scope);
      kiln::atomic_add(own(k), 10 * kiln::atomic_load(own(k), order, scope), order, scope);
      kiln::atomic_fence(order, scope);
      kiln::atomic_compare_exchange(own(k), 11, 111, order, Order::relaxed, scope);
      kiln::atomic_compare_exchange(own(k), 11, 0, order, scope);
    });
  };
  const auto cells = kiln::zeros<int>({40, 20});
  kiln::launch(40, kernel, cells);
  EXPECT_TRUE(holds_only(cells, 111));
}

TEST_P(Atomic, PassesPlainDataToTheLastGroup) {
  if (!capabilities().device_fences) GTEST_SKIP() << "the device has no fences between groups";
  const auto kernel = [](Item<1> item, View<int> parts, View<int> state, int round) {
    if (item.local(0) != 0) return;
    parts(item.group(0)) = round;
    kiln::atomic_fence(Order::release);
    if (kiln::atomic_add(state(0), 1) != round * item.group_count() - 1) return;
    kiln::atomic_fence(Order::acquire);
    for (Index k = 0; k < parts.size(); ++k) state(1) += parts(k);
  };
  const auto parts = kiln::zeros<int>(500);
  const auto state = kiln::zeros<int>(2);
  for (int round = 1; round <= 20; ++round) kiln::launch(Grid{500}.group(2), kernel, parts, state, round);
  EXPECT_TRUE(holds(state, {500 * 20, 500 * 210}));
}

}  // namespace
}  // namespace conformance

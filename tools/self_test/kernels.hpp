// The cases of the self-test that are hand-written kernels.
#pragma once

#include <algorithm>
#include <numeric>

#include "round.hpp"

namespace self_test {

inline void loops(Round& round) {
  const auto values = round.draw<int>(-100, 100);
  const auto x = kiln::to_device(values);
  const auto y = kiln::zeros<int>({3, round.size});
  const int factor = values[0];
  kiln::parallel_for(y.shape(), [&](Index row, Index i) {
    y(row, i) = factor * x(i) + static_cast<int>(row) * (i > 0 ? x(i - 1) : 0);
  });
  expect_each("stencil", y, [&](Index k) {
    const Index i = k % round.size;
    return factor * values[i] + k / round.size * (i > 0 ? values[i - 1] : 0);
  });
  expect("sum", kiln::parallel_reduce(x.size(), [&](Index i) { return x(i); }),
         std::reduce(values.begin(), values.end()));
}

/// Each group reverses its part through local memory. The last group is short.
inline void barriers(Round& round) {
  const auto values = round.draw<int>(0, 1e6);
  const auto x = kiln::to_device(values);
  kiln::launch(
      kiln::Range{round.size}.group(128),
      [](kiln::Item<1> item, auto x) {
        const kiln::Local<int, 128> tile(item);
        tile(item.local(0)) = x(item.global(0));
        item.barrier();
        x(item.global(0)) = tile(item.group_size(0) - 1 - item.local(0));
      },
      x);
  expect_each("reversed", x, [&](Index i) {
    const Index first = i / 128 * 128;
    return values[std::min(first + 128, round.size) - 1 - (i - first)];
  });
}

inline void collectives(Round& round) {
  const auto values = round.draw<int>(0, 100);
  const auto scans = kiln::empty<int>(round.size), faults = kiln::empty<int>(round.size);
  kiln::launch(
      kiln::Range{round.size}.group(96),
      [](kiln::Item<1> item, auto x, auto scans, auto faults) {
        const Index i = item.global(0);
        const kiln::Subgroup subgroup = item.subgroup();
        scans(i) = kiln::group_inclusive_scan(item, x(i));
        const int previous = subgroup.shuffle_up(x(i), 1);
        const bool own_vote = (subgroup.ballot(x(i) > 50) >> subgroup.lane() & 1) != 0;
        faults(i) = (previous != x(subgroup.lane() > 0 ? i - 1 : i)) + 2 * (own_vote != (x(i) > 50));
      },
      kiln::to_device(values), scans, faults);
  int sum = 0;
  expect_each("scan", scans, [&](Index i) { return sum = (i % 96 == 0 ? 0 : sum) + values[i]; });
  expect_each("faults of shuffle (1) and ballot (2)", faults, [](Index) { return 0; });
}

inline void atomics(Round& round) {
  constexpr int bins = 13;
  const auto keys = round.draw<int>(0, bins);
  const auto counts = kiln::zeros<int>(bins), last = kiln::zeros<int>(bins);
  const auto weights = kiln::zeros<float>(bins);
  const auto bytes = kiln::zeros<std::uint8_t>(bins);
  const auto key = kiln::to_device(keys);
  // Emulated atomics retry, so millions of items on a few words would take too long.
  const Index count = std::min<Index>(round.size, 30'000);
  kiln::parallel_for(count, [&](Index i) {
    kiln::atomic_add(counts(key(i)), 1);
    kiln::atomic_max(last(key(i)), static_cast<int>(i));
    kiln::atomic_add(weights(key(i)), 0.5F);
    kiln::atomic_add(bytes(key(i)), std::uint8_t{1});
  });
  Index seen[bins] = {}, seen_last[bins] = {};
  for (Index i = 0; i < count; ++i) ++seen[keys[i]], seen_last[keys[i]] = i;
  expect_each("count", counts, [&](Index bin) { return seen[bin]; });
  expect_each("maximum", last, [&](Index bin) { return seen_last[bin]; });
  expect_each("float sum", weights, [&](Index bin) { return 0.5 * static_cast<double>(seen[bin]); });
  expect_each("8-bit count", bytes, [&](Index bin) { return seen[bin] % 256; });
}

inline void integers(Round& round) {
  const auto mix = [](std::uint32_t x) {
    const std::uint64_t wide = x * 0x9e3779b9'7f4a7c15U;
    const auto negative = -static_cast<std::int64_t>(wide >> 1);
    return static_cast<std::uint32_t>(wide / (x | 1) + negative % 1000 + 4294967294U % (x | 1)) +
           std::popcount(wide) + std::countl_zero(x);
  };
  const auto values = round.draw<std::uint32_t>(0, 4e9);
  const auto x = kiln::to_device(values);
  kiln::parallel_for(x.size(), [&](Index i) { x(i) = mix(x(i)); });
  expect_each("mixed", x, [&](Index i) { return mix(values[i]); });
}

template <class T>
void math_in(Round& round) {
  const auto formula = [](auto x) {
    return std::exp(std::sin(x)) + std::log(x) / std::sqrt(x) + std::atan(x);
  };
  const auto values = round.draw<T>(1, 100);
  const auto x = kiln::to_device(values);
  kiln::parallel_for(x.size(), [&](Index i) { x(i) = formula(x(i)); });
  expect_each(
      "formula", x, [&](Index i) { return formula(static_cast<double>(values[i])); },
      16 * std::numeric_limits<T>::epsilon());
}

inline void floats(Round& round) { math_in<float>(round); }
inline void doubles(Round& round) { math_in<double>(round); }

struct Law {
  virtual int apply(int x) const = 0;
};

struct Fibonacci final : Law {
  int apply(int x) const override { return of(x); }
  static int of(int x) { return x < 2 ? x : of(x - 1) + of(x - 2); }
};

/// A virtual call, which the link step finishes, into a recursion.
inline void calls(Round& round) {
  const auto values = round.draw<int>(0, 7);
  const auto x = kiln::to_device(values);
  const Fibonacci fibonacci;
  const Law& law = fibonacci;
  kiln::parallel_for(x.size(), [&](Index i) { x(i) = law.apply(x(i)); });
  expect_each("result", x, [&](Index i) { return law.apply(values[i]); });
}

/// A failure is reported, and leaves the device usable.
inline void failures(Round& round) {
  const auto x = kiln::zeros<int>(round.size);
  const auto mark_all_but = [&](Index bad) {
    kiln::parallel_for(x.size(), [&](Index i) {
      kiln::require(i != bad, "a planted failure");
      x(i) = 1;
    });
    kiln::synchronize();
  };
  bool reported = false;
  try {
    mark_all_but(round.size / 2);
  } catch (const kiln::Error& error) {
    if (std::string_view(error.what()).find("a planted failure") == std::string_view::npos) throw;
    reported = true;
  }
  if (!reported) throw std::runtime_error("a kernel's failure was not reported");
  mark_all_but(-1);
  expect_each("mark", x, [](Index) { return 1; });
}

/// Two queues take turns on one array, and then a graph does.
inline void queues(Round& round) {
  const auto values = round.draw<std::uint32_t>(0, 1e6);
  const auto x = kiln::to_device(values);
  const auto step = [](Index i, auto x, std::uint32_t term) { x(i) = 3 * x(i) + term; };
  const kiln::Queue both[2];
  for (std::uint32_t k = 0; k < 6; ++k) kiln::parallel_for(both[k % 2], x.size(), step, x, k);
  const kiln::Graph graph = kiln::capture([&] { kiln::parallel_for(x.size(), step, x, 7U); });
  graph.replay();
  graph.replay();
  expect_each("result", x, [&](Index i) {
    std::uint32_t value = values[i];
    for (const std::uint32_t term : {0, 1, 2, 3, 4, 5, 7, 7}) value = 3 * value + term;
    return value;
  });
}

}  // namespace self_test

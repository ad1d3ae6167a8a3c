// Highway's vectorized quicksort on one thread. Like Kiln's row, it leaves its input as it was.

// Without this, Highway 1.0.3's headers refuse -march=native on recent processors.
#define HWY_WANT_AVX3_DL
#include <hwy/contrib/sort/vqsort.h>
#include <hwy/targets.h>

#include <algorithm>
#include <vector>

#include "harness/data.hpp"

namespace {

const bench::Row sort_row("sorting/2^24", bench::Size::small, [](bench::Trial& trial) {
  const std::vector<float> input = bench::random_floats(bench::Index{1} << 24);
  std::vector<float> sorted(input.size());
#if HWY_ARCH_X86
  // As in Kiln: on AMD's Zen 4 Highway 1.0.3 is many times faster without AVX-512.
  if (__builtin_cpu_is("amdfam19h")) hwy::DisableTargets(HWY_AVX3 | HWY_AVX3_DL);
#endif
  const hwy::Sorter sorter;
  trial.set_peer("vqsort");
  trial.measure(
      [&] {
        std::ranges::copy(input, sorted.begin());
        sorter(sorted.data(), sorted.size(), hwy::SortAscending());
      },
      [&] { bench::expect(std::ranges::is_sorted(sorted), "it is not sorted"); });
});

}  // namespace

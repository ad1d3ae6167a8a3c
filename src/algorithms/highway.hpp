// Highway's vectorized quicksort, set up for this processor.
#pragma once

#include <hwy/contrib/sort/vqsort.h>
#include <hwy/highway.h>
#include <hwy/targets.h>

namespace kiln::detail {

/// One for each thread.
inline const hwy::Sorter& highway_sorter() {
#if HWY_ARCH_X86 && HWY_MAJOR == 1 && HWY_MINOR == 0 && HWY_PATCH < 4
  // These versions compress straight to memory with AVX-512, which takes AMD's Zen 4 hundreds of cycles.
  // Their only switch is for the whole process.
  [[maybe_unused]] static const bool avoided = __builtin_cpu_is("amdfam19h") &&
                                               __builtin_cpu_supports("avx512f") &&
                                               (hwy::DisableTargets(HWY_AVX3 | HWY_AVX3_DL), true);
#endif
  thread_local const hwy::Sorter sorter;
  return sorter;
}

}  // namespace kiln::detail

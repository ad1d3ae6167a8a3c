// The quicksort for AVX2.
#if defined(__x86_64__)
#define HWY_BASELINE_TARGETS HWY_AVX2
#include "algorithms/quicksort/body.hpp"
#endif

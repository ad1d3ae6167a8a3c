// The quicksort for AVX-512.
#if defined(__x86_64__)
#define HWY_BASELINE_TARGETS HWY_AVX3
#include "algorithms/quicksort/body.hpp"
#endif

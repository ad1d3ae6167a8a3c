// The quicksort for NEON.
#if defined(__aarch64__)
// Not SVE, whatever the build's flags allow.
#define HWY_BASELINE_TARGETS HWY_NEON
#include "algorithms/quicksort/body.hpp"
#endif

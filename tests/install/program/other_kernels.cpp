// A second translation unit, which is also built as a library with several values of FACTOR.
#include "kernels.hpp"
#include "shared_kernel.hpp"

#ifndef FACTOR
#define FACTOR 1
#endif

long scaled_sum(long count) {
  const auto scale = [](kiln::Index i, auto numbers) { return FACTOR * numbers(i); };
  return kiln::parallel_reduce(count, scale, counting_numbers(count));
}

// A library with kernels, for a test to load and unload.
#include "kiln/kiln.hpp"

extern "C" [[gnu::visibility("default")]] kiln::Index sum_below(kiln::Index count) {
  return kiln::parallel_reduce(count, [](kiln::Index i) { return i; });
}

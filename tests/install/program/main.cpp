// Runs the kernels. With SEVERAL_UNITS, those of other_kernels.cpp too.
#include <cstdio>

#include "kernels.hpp"

int main() {
  bool right = kernels_are_right();
#ifdef SEVERAL_UNITS
  right = right && scaled_sum(100) == 4950;
#endif
  std::printf("%s with targets %d.\n", right ? "Right" : "Wrong", compiled_targets());
  return right ? 0 : 1;
}

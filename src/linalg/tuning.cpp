// Measured on an NVIDIA H100, whose numbers serve every GPU, and on x86-64.
#include "linalg/tuning.hpp"

#include <algorithm>

namespace kiln::detail::linalg {

using runtime::Routine;

const Sizes& sizes_for(Device device) {
  static const Sizes gpu{.largest_eliminated = 96,
                         .panel_width = 32,
                         .panel_rows = 512,
                         .largest_cholesky = 64,
                         .largest_narrow_triangle = 256,
                         .largest_triangle = 128,
                         .reflection_width = 32,
                         .reflection_rows = 256,
                         .largest_rotated = 64,
                         .rotated_block = 16};
  static const Sizes cpu{.largest_eliminated = 96,
                         .panel_width = 32,
                         .panel_rows = 512,
                         .largest_cholesky = 64,
                         .largest_narrow_triangle = 64,
                         .largest_triangle = 64,
                         .reflection_width = 32,
                         .reflection_rows = 256,
                         .largest_rotated = 64,
                         .rotated_block = 16};
  return device.capabilities().prefers_loops ? cpu : gpu;
}

bool library_is_faster(Device device, Routine routine, Index count, Index rows, Index columns) {
  const Index order = std::min(rows, columns);
  const bool iterates = routine == Routine::eigenvalues || routine == Routine::singular_values;
  if (!device.is_gpu()) {
    // The library takes one matrix at a time, while Kiln gives each thread its own.
    const Index at_once = std::min<Index>(count, device.limits().compute_units);
    return order >= (iterates ? 16 : 64) * at_once;
  }
  if (routine == Routine::eigenvalues) return order > 32;
  return order >= 256 * count;
}

}  // namespace kiln::detail::linalg

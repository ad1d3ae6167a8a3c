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
  const bool is_direct = routine == Routine::lu || routine == Routine::cholesky;
  if (!device.is_gpu()) {
    // The library takes one matrix at a time, while Kiln gives each thread its own.
    const Index at_once = std::min<Index>(count, device.limits().compute_units);
    return order >= (is_direct || routine == Routine::qr ? 64 : 16) * at_once;
  }
  // Only for eigenvalues does the library take a whole batch at once.
  if (routine == Routine::eigenvalues) return order > 24;
  if (is_direct) return count == 1 && order >= 384;
  if (routine == Routine::qr)
    return (count == 1 && order >= 384) || std::max(rows, columns) * order * order >= Index{1} << 32;
  return order >= std::min<Index>(160 * count, 1024);
}

}  // namespace kiln::detail::linalg

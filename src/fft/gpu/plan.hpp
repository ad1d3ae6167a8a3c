// The passes of a transform along one axis on a GPU, and their tables in the device's memory.
#pragma once

#include "fft/cache.hpp"
#include "fft/gpu/tile.hpp"
#include "kiln/runtime/buffer.hpp"

namespace kiln::detail::fourier {

/// What a plan needs to know of the arrays.
struct GpuLayout {
  Access in, out;
  /// A power of two that is at least the number of lines, unless those are many.
  Index lines;
  /// The largest group that its kernels take.
  Index max_items;
};

/// A line that is too long for a tile takes a pass for each of some factors of its length, and each
/// transforms one digit of the indices (Bailey, "FFTs in external or hierarchical memory", 1990). The first
/// pass reverses the order of the digits as it stores, so the others can work in place.
template <class T>
struct GpuPlan : CachedPlan, RecipeOutline {
  GpuPlan(const char* operation, const Queue& queue, const LineTransform& line, const GpuLayout& layout);

  /// One for each pass. A long convolution has those of two transforms.
  std::vector<TilePlan> tiles;
  /// How many passes a transform takes.
  std::size_t passes = 1;
  /// How many pieces the result of a line has.
  Index finished_pieces = 0;
  /// With all that is the same for every pass and every call.
  Pass<T> common;
  Buffer tables;
};

}  // namespace kiln::detail::fourier

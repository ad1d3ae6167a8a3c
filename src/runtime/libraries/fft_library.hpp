// What a back end implements to lend its vendor's Fourier transforms to the array library.
#pragma once

#include <memory>

#include "runtime/backend.hpp"

namespace kiln::runtime {

/// Transforms of a dense array, with no scaling. Real numbers give the first half of the last axis.
struct LibraryFft {
  bool is_double, is_real;
  int rank;
  Index lengths[3];
  /// How many transforms there are, and whether their elements interleave instead of following each other.
  Index count;
  bool interleaves;
};

/// Never destroyed. It and its plans may be called from several threads, for different queues.
class FftLibrary {
 public:
  class Plan {
   public:
    virtual ~Plan() = default;

    /// `out` is `in`, or does not overlap it. `work` has `work_bytes`.
    virtual void run(QueueDriver& queue, const void* in, void* out, void* work, bool inverse) = 0;

    std::size_t work_bytes = 0;
  };

  virtual ~FftLibrary() = default;

  /// Null if the library cannot do it on this device, which then runs Kiln's own kernels.
  virtual std::unique_ptr<Plan> plan(DeviceDriver& device, const LibraryFft& transform) = 0;
};

/// Loads the library at the first call. Null if it is not installed. Only some back ends have one.
bool may_have_fft_library(Target target);
FftLibrary* fft_library_for(Target target);

}  // namespace kiln::runtime

// Matrix products by a device's own BLAS, where one can be loaded.
#pragma once

#include <cstdint>

#include "kiln/runtime/footprint.hpp"
#include "kiln/runtime/queue.hpp"

namespace kiln::detail {

enum class BlasType : std::uint8_t { float32, float64, complex64, complex128 };

/// A column-major matrix, or the transpose of one.
struct BlasMatrix {
  void* data;
  int leading;
  bool transposed;
};

/// `c = alpha * a * b + beta * c`, where `c` is `m` by `n`, is not transposed, and overlaps neither factor.
struct BlasProduct {
  BlasType type;
  int m, n, k;
  /// In the host's memory.
  const void *alpha, *beta;
  BlasMatrix a, b, c;
};

/// Queues the product. Returns false instead if the device has no library, if KILN_NO_BLAS is 1, or while a
/// graph is being captured.
[[gnu::visibility("default")]] bool multiply_with_library(const Queue& queue, const BlasProduct& product,
                                                          const Footprint& footprint = {});

}  // namespace kiln::detail

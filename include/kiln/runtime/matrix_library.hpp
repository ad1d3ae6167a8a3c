// Matrix products by a device's own BLAS, where one can be loaded.
#pragma once

#include <cstdint>

#include "kiln/runtime/footprint.hpp"
#include "kiln/runtime/queue.hpp"

namespace kiln::detail {

/// The elements of a product's factors. Words are integers of either sign, whose products wrap alike.
enum class FactorType : std::uint8_t {
  // Every BLAS has the first four.
  float32,
  float64,
  complex64,
  complex128,
  float16,
  brain_float16,
  int8,
  uint8,
  int16,
  uint16,
  word32,
  word64,
};

enum class BlasForm : std::uint8_t { plain, transposed, adjoint };

/// Column-major matrices, `step` elements apart.
struct BlasMatrices {
  void* data;
  int leading;
  BlasForm form = BlasForm::plain;
  Index step = 0;
};

/// `c = alpha * a * b + beta * c`, `count` times. `c` is `m` by `n`, is plain, and overlaps neither factor.
struct BlasProduct {
  FactorType type;
  int m, n, k;
  /// In the host's memory. They are floats for factors of 16 bits.
  const void *alpha, *beta;
  BlasMatrices a, b, c;
  int count = 1;
  /// Whether `c` holds floats although the factors have 16 bits.
  bool is_wide = false;
  /// Whether floats may be rounded to TF32.
  bool rounds_factors = false;

  /// Whether it is one of the four routines that every BLAS has.
  bool is_classic() const { return type <= FactorType::complex128 && count == 1 && !rounds_factors; }
};

#pragma GCC visibility push(default)

/// False if the device has no library, if KILN_NO_BLAS is 1, or while a graph is being captured.
bool has_matrix_library(const Queue& queue);

/// Queues the product. Returns false instead if there is no library, or if it lacks this kind of product.
bool multiply_with_library(const Queue& queue, const BlasProduct& product, const Footprint& footprint = {});

#pragma GCC visibility pop

}  // namespace kiln::detail

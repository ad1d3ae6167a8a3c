// A product of stacks of matrices in its simplest form, which the GPU's plan, the CPU body and libraries
// share.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "kiln/detail/algorithms/product/call.hpp"

namespace kiln::detail {

inline constexpr int max_stack_levels = max_rank - 2;

/// One operand. Its strides count elements.
struct Matrices {
  void* data = nullptr;
  Index row_stride = 0, column_stride = 0;
  bool conjugate = false;
  /// Along each level of the stack.
  std::array<Index, max_stack_levels> steps{};
};

/// A value of whichever type a product is summed in.
class AnySum {
 public:
  AnySum() = default;
  AnySum(const void* value, std::size_t bytes) { __builtin_memcpy(bytes_, value, bytes); }
  template <class Sum>
  explicit AnySum(const Sum& value) : AnySum(&value, sizeof value) {}

  template <class Sum>
  Sum as() const {
    return from_bytes<Sum>(bytes_);
  }
  const void* data() const { return bytes_; }

 private:
  /// A library reads a complex double as one aligned vector.
  alignas(16) std::byte bytes_[16] = {};
};

std::size_t element_bytes(FactorType type);
std::size_t sum_bytes(FactorType type);
inline bool is_complex(FactorType type) {
  return type == FactorType::complex64 || type == FactorType::complex128;
}

/// `c = alpha * a * b + beta * c`. The stride of an axis of extent 1 means nothing.
struct Product {
  Product() = default;
  /// Merges the levels of the stack where it can, with each other and with the rows, and transposes the whole
  /// so that the rows of `c` are its denser axis.
  explicit Product(const ProductCall& call);

  /// Becomes the product of the transposes, in the other order, which has the same elements.
  void transpose();
  /// The number of matrices.
  Index count() const;
  /// How many multiplications each takes.
  double work() const {
    return static_cast<double>(rows) * static_cast<double>(columns) * static_cast<double>(terms);
  }

  FactorType type = FactorType::float32;
  Index rows = 0, columns = 0, terms = 0;
  Matrices a, b, c;
  AnySum alpha, beta;
  /// Whether `c` holds sums, and those are wider than the factors.
  bool is_wide = false;
  /// Whether `a` and `b` are the transposes of the call's `b` and `a`.
  bool is_transposed = false;
  /// 1 if the elements above the diagonal may be left as they are, and -1 if those below it may.
  int triangle = 0;
  /// The stack, the fastest level first.
  int levels = 0;
  std::array<Index, max_stack_levels> extents{};
  /// The arrays of a fused expression.
  std::vector<Matrices> others;
};

}  // namespace kiln::detail

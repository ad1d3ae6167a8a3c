// A product of matrices as libkiln gets it, with its types erased.
#pragma once

#include <concepts>
#include <cstdint>
#include <span>
#include <type_traits>

#include "kiln/detail/expression/promotion.hpp"
#include "kiln/runtime/matrix_library.hpp"

namespace kiln::detail {

/// What the products of elements of type `T` are summed in.
template <class T>
using ProductSum =
    std::conditional_t<Integer<T> && sizeof(T) < 4,
                       std::conditional_t<std::is_signed_v<T> || sizeof(T) == 1, std::int32_t, std::uint32_t>,
                       Computed<T>>;

template <class T>
inline constexpr FactorType factor_type = [] {
  using enum FactorType;
  if constexpr (Complex<T>) {
    return sizeof(T) == 8 ? complex64 : complex128;
  } else if constexpr (is_float16<T>) {
    return std::same_as<T, half> ? float16 : brain_float16;
  } else if constexpr (std::floating_point<T>) {
    return sizeof(T) == 4 ? float32 : float64;
  } else if constexpr (sizeof(T) >= 4) {
    return sizeof(T) == 4 ? word32 : word64;
  } else if constexpr (std::is_signed_v<T>) {
    return sizeof(T) == 1 ? int8 : int16;
  } else {
    return sizeof(T) == 1 ? uint8 : uint16;
  }
}();

struct ProductOptions {
  bool conjugate_a = false, conjugate_b = false;
  /// Lets any elements above the result's diagonal keep their old values.
  bool lower_only = false;
};

/// `c = alpha * a * b + beta * c`. The last two axes of each are a matrix, and the others broadcast to those
/// of `c`, which is not empty and shares no element with a factor.
struct ProductCall {
  FactorType type;
  Operand a, b;
  /// Its elements are factors or their sums, unless an expression is fused into it.
  Operand c;
  /// Sums, in the host's memory.
  const void *alpha, *beta;
  ProductOptions options;
  /// Whether floats may be rounded to TF32.
  bool rounds_factors = false;
  /// Whether `alpha` is 0, so that the factors' NaNs must not reach the result.
  bool omits_terms = false;
  /// The arrays of a fused expression, which broadcast to `c`.
  std::span<const Operand> others = {};
};

#pragma GCC visibility push(default)

void check_factors(const char* operation, std::span<const Index> left, std::span<const Index> right);
void check_same_shape(const char* operation, std::span<const Index> a, std::span<const Index> b);

/// Fills in the shape of a product of stacks of matrices. Throws if they do not chain, or do not broadcast.
void find_product_shape(const char* operation, std::span<const Index> left, std::span<const Index> right,
                        std::span<Index> result);

/// Throws unless the factors chain, and their stacks broadcast to that of a result of this shape.
void check_product_shape(const char* operation, std::span<const Index> left, std::span<const Index> right,
                         std::span<const Index> result);
/// Throws unless the arrays of a fused expression broadcast to the result.
void check_fused_shapes(const char* operation, std::span<const Operand> arrays,
                        std::span<const Index> result);

/// Unlike `overlaps`, it tells the blocks of one matrix apart.
bool shares_elements(const Operand& a, const Operand& b);

/// Whether the sums of a fused product should be stored first, for `multiply_without_kernels` to make them.
bool prefers_unfused(const Queue& queue, const ProductCall& call);

/// Queues the product if a vendor's library or the CPU body takes it, and returns whether one did.
bool multiply_without_kernels(const Submission& submission, const ProductCall& call,
                              KernelDescriptor& repacking);

#pragma GCC visibility pop

}  // namespace kiln::detail

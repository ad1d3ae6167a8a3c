// The shapes of matrix products, and the layouts that a BLAS can take.
#include "kiln/detail/algorithms/product.hpp"

#include <algorithm>
#include <climits>
#include <optional>

#include "kernel/describe.hpp"

namespace kiln::detail {
namespace {

/// A smaller product takes far less time than loading a library.
constexpr Index fewest_library_terms = 64 * 64 * 64;

/// The transpose of a matrix, as BLAS sees it; nothing if it has gaps or steps that BLAS cannot express.
std::optional<BlasMatrix> transposed_for_blas(const Operand& matrix) {
  for (const int dense : {1, 0}) {
    const Index length = matrix.shape[dense];
    const Index leading = matrix.shape[1 - dense] == 1 ? length : matrix.strides[1 - dense];
    if ((length == 1 || matrix.strides[dense] == 1) && leading >= length && leading <= INT_MAX) {
      return BlasMatrix{matrix.data, static_cast<int>(leading), dense == 0};
    }
  }
  return std::nullopt;
}

}  // namespace

void check_factors(const char* operation, std::span<const Index> left, std::span<const Index> right) {
  if (left.back() == right.front()) return;
  refuse(operation, "the shapes " + describe(left) + " and " + describe(right) +
                        " do not chain: the last extent of one must be the first of the other");
}

void check_square(const char* operation, std::span<const Index> shape) {
  if (shape[0] != shape[1])
    refuse(operation, "the matrix has shape " + describe(shape) + ", and must be square");
}

void check_same_shape(const char* operation, std::span<const Index> a, std::span<const Index> b) {
  if (!std::ranges::equal(a, b))
    refuse(operation, "the shapes " + describe(a) + " and " + describe(b) + " differ");
}

bool offer_to_library(const Queue& queue, BlasType type, const void* alpha, const Operand& a,
                      const Operand& b, const void* beta, const Operand& c) {
  const Index rows = c.shape[0];
  const Index columns = c.shape[1];
  const Index terms = a.shape[1];
  if (std::min(rows * columns, fewest_library_terms) * std::min(terms, fewest_library_terms) <
          fewest_library_terms ||
      std::max({rows, columns, terms}) > INT_MAX) {
    return false;
  }
  auto left = transposed_for_blas(a);
  auto right = transposed_for_blas(b);
  const auto result = transposed_for_blas(c);
  if (!left || !right || !result) return false;
  // The transpose of the product is the product of the transposes, in the other order.
  BlasProduct product{type,
                      static_cast<int>(columns),
                      static_cast<int>(rows),
                      static_cast<int>(terms),
                      alpha,
                      beta,
                      *right,
                      *left,
                      *result};
  if (result->transposed) {
    std::swap(product.m, product.n);
    std::swap(product.a, product.b);
    for (BlasMatrix* matrix : {&product.a, &product.b, &product.c}) matrix->transposed = !matrix->transposed;
  }
  Footprint footprint;
  footprint.add_source(*a.buffer, a.elements());
  footprint.add_source(*b.buffer, b.elements());
  footprint.add_destination(*c.buffer, c.elements());
  return multiply_with_library(queue, product, footprint);
}

}  // namespace kiln::detail

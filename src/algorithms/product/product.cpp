// Brings a product into its simplest form.
#include "algorithms/product/product.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "algorithms/space.hpp"

namespace kiln::detail {
namespace {

Matrices matrices_of(const Operand& operand, std::size_t rank) {
  return {operand.data, stride_along(operand, rank - 2, rank), stride_along(operand, rank - 1, rank)};
}

/// Calls `visit(matrices, operand)` for each operand of the call.
void for_each_operand(Product& product, const ProductCall& call, const auto& visit) {
  visit(product.a, call.a), visit(product.b, call.b), visit(product.c, call.c);
  for (std::size_t k = 0; k < call.others.size(); ++k) visit(product.others[k], call.others[k]);
}

/// Adds an axis of the stack, which is slower than those before it.
void add_axis(Product& product, const ProductCall& call, std::size_t axis) {
  const Index extent = call.c.shape[axis];
  if (extent == 1) return;
  const auto step_of = [&](const Operand& operand) {
    return stride_along(operand, axis, call.c.shape.size());
  };
  const int last = product.levels - 1;
  // Many matrices times the same one are one tall matrix times that one.
  bool joins_rows = product.triangle == 0 && step_of(call.b) == 0;
  bool joins_level = last >= 0;
  for_each_operand(product, call, [&](const Matrices& each, const Operand& operand) {
    if (&each != &product.b && product.rows != 1)
      joins_rows &= step_of(operand) == product.rows * each.row_stride;
    joins_level = joins_level && step_of(operand) == product.extents[last] * each.steps[last];
  });
  for_each_operand(product, call, [&](Matrices& each, const Operand& operand) {
    if (joins_rows && product.rows == 1 && &each != &product.b) each.row_stride = step_of(operand);
    if (!joins_rows && !joins_level) each.steps[last + 1] = step_of(operand);
  });
  if (joins_rows) {
    product.rows *= extent;
  } else if (joins_level) {
    product.extents[last] *= extent;
  } else {
    product.extents[product.levels++] = extent;
  }
}

}  // namespace

std::size_t element_bytes(FactorType type) {
  constexpr std::size_t bytes[] = {4, 8, 8, 16, 2, 2, 1, 1, 2, 2, 4, 8};
  return bytes[static_cast<int>(type)];
}

std::size_t sum_bytes(FactorType type) { return std::max<std::size_t>(element_bytes(type), 4); }

Product::Product(const ProductCall& call)
    : type(call.type),
      rows(call.c.shape[call.c.shape.size() - 2]),
      columns(call.c.shape.back()),
      terms(call.omits_terms ? 0 : call.a.shape.back()),
      alpha(call.alpha, sum_bytes(type)),
      beta(call.beta, sum_bytes(type)),
      is_wide(call.c.element_bytes != element_bytes(type)),
      triangle(call.options.lower_only ? 1 : 0),
      others(call.others.size()) {
  const std::size_t rank = call.c.shape.size();
  for_each_operand(*this, call,
                   [&](Matrices& each, const Operand& operand) { each = matrices_of(operand, rank); });
  a.conjugate = is_complex(type) && call.options.conjugate_a;
  b.conjugate = is_complex(type) && call.options.conjugate_b;
  // Many vectors, each times the same matrix, join up as rows only in the transposed form.
  const bool shares_a = rank > 2 && columns == 1 && stride_along(call.a, rank - 3, rank) == 0;
  ProductCall turned = call;
  if (shares_a) transpose(), std::swap(turned.a, turned.b);
  for (std::size_t axis = rank - 2; axis-- > 0;) add_axis(*this, turned, axis);
  if (rows > 1 && (columns == 1 || std::abs(c.row_stride) < std::abs(c.column_stride))) transpose();
}

void Product::transpose() {
  std::swap(rows, columns);
  std::swap(a, b);
  for (Matrices* each : {&a, &b, &c}) std::swap(each->row_stride, each->column_stride);
  for (Matrices& each : others) std::swap(each.row_stride, each.column_stride);
  triangle = -triangle;
  is_transposed = !is_transposed;
}

Index Product::count() const {
  Index matrices = 1;
  for (int level = 0; level < levels; ++level) matrices *= extents[level];
  return matrices;
}

}  // namespace kiln::detail

// Decides which products a BLAS is faster at, and says them in its terms.
#include "algorithms/product/library.hpp"

#include <algorithm>
#include <climits>
#include <optional>

#include "algorithms/layout.hpp"
#include "kiln/kernel/library.hpp"

namespace kiln::detail {
namespace {

/// A smaller product takes far less time than loading a library.
constexpr double least_work = 64 * 64 * 64;
/// A call of this much hides the cost of making it, and of first copying a factor that has no dense axis.
constexpr double long_work = 1 << 27;
/// A smaller product with a few vectors takes no longer than a launch.
constexpr double least_thin_work = 1 << 22;

/// A library has all threads work on one matrix at a time, and packs both factors whatever their shapes.
bool is_faster_on_cpu(const Product& p) {
  return p.type <= FactorType::complex128 && std::min({p.rows, p.columns, p.terms}) >= 64 &&
         (p.levels == 0 || p.work() >= long_work);
}

/// Libraries have no tiles for tiny matrices, nor for a tiny result of many terms. They are also slower at
/// floats until the device is full.
bool is_faster_on_gpu(const Product& p) {
  const double in_one_call = p.work() * static_cast<double>(p.levels > 0 ? p.extents[0] : 1);
  if (std::max(p.rows, p.columns) <= (p.type == FactorType::float32 ? 32 : 16)) return false;
  double least = least_work;
  if (p.levels > 1 || (p.type == FactorType::float32 && p.levels == 0)) least = long_work;
  if (p.levels <= 1 && std::min(p.rows, p.columns) <= 4) least = least_thin_work;
  return p.type <= FactorType::brain_float16 && in_one_call >= least;
}

bool is_faster(const Queue& queue, const Product& p) {
  return std::max({p.rows, p.columns, p.terms, p.extents[0]}) <= INT_MAX &&
         (wants_cpu_body(queue) ? is_faster_on_cpu(p) : is_faster_on_gpu(p)) && has_matrix_library(queue);
}

/// The transposes of some matrices, as a BLAS sees them; nothing if it cannot express them.
std::optional<BlasMatrices> transposed_for_blas(const Matrices& each, Index rows, Index columns) {
  const auto dense_along = [&](Index length, Index stride, Index lines, Index line_stride,
                               BlasForm form) -> std::optional<BlasMatrices> {
    const Index leading = lines == 1 ? length : line_stride;
    if ((length != 1 && stride != 1) || leading < length || leading > INT_MAX || each.steps[0] < 0)
      return std::nullopt;
    return BlasMatrices{each.data, static_cast<int>(leading), form, each.steps[0]};
  };
  if (!each.conjugate) {
    if (auto plain = dense_along(columns, each.column_stride, rows, each.row_stride, BlasForm::plain))
      return plain;
  }
  return dense_along(rows, each.row_stride, columns, each.column_stride,
                     each.conjugate ? BlasForm::adjoint : BlasForm::transposed);
}

/// Calls the library for the matrices along `level` and the faster levels. If it refuses one call, that is
/// the first, as all are alike.
bool multiply_levels(const Submission& submission, const Product& p, BlasProduct blas, int level) {
  // Only a GPU's library takes a whole level at once.
  if (level < (wants_cpu_body(submission.queue()) ? 0 : 1)) {
    if (level == 0) blas.count = static_cast<int>(p.extents[0]);
    return multiply_with_library(submission.queue(), blas, submission.footprint());
  }
  const auto advance = [&](BlasMatrices& each, const Matrices& whole, std::size_t bytes) {
    each.data = static_cast<std::byte*>(each.data) + whole.steps[level] * static_cast<Index>(bytes);
  };
  for (Index k = 0; k < p.extents[level]; ++k) {
    if (!multiply_levels(submission, p, blas, level - 1)) return false;
    advance(blas.a, p.b, element_bytes(p.type));
    advance(blas.b, p.a, element_bytes(p.type));
    advance(blas.c, p.c, p.is_wide ? sum_bytes(p.type) : element_bytes(p.type));
  }
  return true;
}

bool multiply_as_given(const Submission& submission, const ProductCall& call, const Product& p) {
  const auto a = transposed_for_blas(p.a, p.rows, p.terms);
  const auto b = transposed_for_blas(p.b, p.terms, p.columns);
  const auto c = transposed_for_blas(p.c, p.rows, p.columns);
  if (!a || !b || !c || c->form != BlasForm::plain) return false;
  // The transpose of the product is the product of the transposes, in the other order.
  const BlasProduct blas{.type = p.type,
                         .m = static_cast<int>(p.columns),
                         .n = static_cast<int>(p.rows),
                         .k = static_cast<int>(p.terms),
                         .alpha = p.alpha.data(),
                         .beta = p.beta.data(),
                         .a = *b,
                         .b = *a,
                         .c = *c,
                         .is_wide = p.is_wide,
                         .rounds_factors = call.rounds_factors && !wants_cpu_body(submission.queue())};
  return multiply_levels(submission, p, blas, p.levels - 1);
}

bool has_dense_axis(const Operand& factor) {
  const auto shape = factor.shape.last(2), strides = factor.strides.last(2);
  return transposed_for_blas({factor.data, strides[0], strides[1]}, shape[0], shape[1]).has_value();
}

}  // namespace

bool offer_to_library(const Submission& submission, const ProductCall& call, const Product& product,
                      KernelDescriptor& repacking) {
  const Queue& queue = submission.queue();
  if (!is_faster(queue, product)) return false;
  if (multiply_as_given(submission, call, product)) return true;
  const bool repays_copies = product.work() >= long_work && std::min(product.rows, product.columns) >= 256;
  if (!repays_copies || wants_cpu_body(queue) || (has_dense_axis(call.a) && has_dense_axis(call.b)))
    return false;
  ProductCall dense = call;
  StandIn copies[2];
  for (Operand* factor : {&dense.a, &dense.b}) {
    if (has_dense_axis(*factor)) continue;
    const Operand copy = copies[factor == &dense.b].allocate(queue.device(), *factor, factor->shape);
    repack(submission.operation(), queue, repacking, copy, *factor);
    *factor = copy;
  }
  return multiply_as_given(submission, dense, Product(dense));
}

bool repays_storing_sums(const Queue& queue, const Product& product) {
  constexpr Index fewest_terms = 512;
  return product.terms >= fewest_terms && is_faster(queue, product);
}

}  // namespace kiln::detail

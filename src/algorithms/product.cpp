// Checks the shapes of a product, and gives it to a vendor's library or to the CPU body.
#include <algorithm>

#include "algorithms/product/cpu.hpp"
#include "algorithms/product/library.hpp"
#include "kernel/describe.hpp"
#include "kiln/kernel/library.hpp"
#include "runtime/memory/area.hpp"
#include "runtime/process/float_environment.hpp"
#include "runtime/queue/host_work.hpp"

namespace kiln::detail {
namespace {

void submit_on_host(const Submission& submission, const Product& product) {
  const void* const reads[] = {product.a.data, product.b.data};
  const void* const writes[] = {product.c.data};
  runtime::Repeat repeat;
  if (runtime::is_observed()) {
    repeat = [product, name = submission.operation()](const Queue& queue, const runtime::Relocation& moved) {
      Product again = product;
      for (Matrices* matrices : {&again.a, &again.b, &again.c}) matrices->data = moved(matrices->data);
      submit_on_host({name, &queue}, again);
    };
  }
  runtime::submit_host_work(
      submission.operation(), submission.queue(), reads, writes, submission.footprint(),
      [product] { multiply_on_host(product, /*threaded=*/true); }, repeat);
}

bool stretches_to(std::span<const Index> shape, std::span<const Index> target) {
  return std::ranges::equal(shape, target.last(shape.size()),
                            [](Index own, Index wanted) { return own == wanted || own == 1; });
}

}  // namespace

void check_factors(const char* operation, std::span<const Index> left, std::span<const Index> right) {
  if (left.back() == right.front()) return;
  refuse(operation, "the shapes " + describe(left) + " and " + describe(right) +
                        " do not chain: one must have as many columns as the other has rows");
}

void check_same_shape(const char* operation, std::span<const Index> a, std::span<const Index> b) {
  if (!std::ranges::equal(a, b))
    refuse(operation, "the shapes " + describe(a) + " and " + describe(b) + " differ");
}

void find_product_shape(const char* operation, std::span<const Index> left, std::span<const Index> right,
                        std::span<Index> result) {
  check_factors(operation, left.last(2), right.last(2));
  const std::span<Index> stack = result.first(result.size() - 2);
  broadcast_shapes(operation, stack, 0, left.first(left.size() - 2));
  broadcast_shapes(operation, stack, static_cast<int>(left.size()) - 2, right.first(right.size() - 2));
  result[stack.size()] = left[left.size() - 2];
  result.back() = right.back();
}

void check_product_shape(const char* operation, std::span<const Index> left, std::span<const Index> right,
                         std::span<const Index> result) {
  Index extents[max_rank];
  const std::span<Index> own(extents, std::max(left.size(), right.size()));
  find_product_shape(operation, left, right, own);
  if (!stretches_to(own, result) || !std::ranges::equal(own.last(2), result.last(2)))
    check_shape(operation, result, own);
}

void check_fused_shapes(const char* operation, std::span<const Operand> arrays,
                        std::span<const Index> result) {
  for (const Operand& array : arrays) {
    if (!stretches_to(array.shape, result)) {
      refuse(operation, "an operand of then(..) has shape " + describe(array.shape) +
                            ", which does not broadcast to the product's " + describe(result));
    }
  }
}

bool shares_elements(const Operand& a, const Operand& b) {
  return overlaps(a, {&b, 1}) && runtime::Area(a.elements()).overlaps(runtime::Area(b.elements()));
}

bool prefers_unfused(const Queue& queue, const ProductCall& call) {
  const runtime::DefaultFloatEnvironment environment;
  return wants_cpu_body(queue) || repays_storing_sums(queue, Product(call));
}

bool multiply_without_kernels(const Submission& submission, const ProductCall& call,
                              KernelDescriptor& repacking) {
  const runtime::DefaultFloatEnvironment environment;
  const Product product(call);
  if (offer_to_library(submission, call, product, repacking)) return true;
  if (!wants_cpu_body(submission.queue())) return false;
  submit_on_host(submission, product);
  return true;
}

}  // namespace kiln::detail

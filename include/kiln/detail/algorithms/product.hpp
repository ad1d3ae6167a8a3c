// Products of stacks of matrices with any strides.
#pragma once

#include "kiln/detail/algorithms/copy.hpp"
#include "kiln/detail/algorithms/product/gpu_blocks.hpp"
#include "kiln/detail/algorithms/product/gpu_tiles.hpp"
#include "kiln/detail/algorithms/product/gpu_vector.hpp"
#include "kiln/detail/expression/repacking.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

template <class Base, UnitShape shape, std::uint32_t targets>
KernelDescriptor& unit_kernel() {
  return descriptor<UnitProduct<Base, shape>, KernelTraits{targets, shape.items, 1, 1, true}>;
}

template <class Base>
ProductKernels vector_kernels() {
  return {&descriptor<VectorProduct<Base>, gpu_body>, &descriptor<ProductTotals<Base>, gpu_body>};
}

/// `c = a * b` on a GPU, where `c` has one row or one column. It compiles only the kernels for that.
template <class T>
void multiply_vector_on_gpu(const Submission& submission, const Operand& a, const Operand& b,
                            const Operand& c) {
  using Sum = ProductSum<T>;
  using Base = GpuProduct<T, Scaling<Sum, Computed<T>>>;
  Base closure{{Sum(1), Sum{}}, static_cast<Computed<T>*>(c.data)};
  const ProductCall call{factor_type<T>, a, b, c, &closure.finish.alpha, &closure.finish.beta, {}};
  if (!multiply_without_kernels(submission, call, repacking_kernel<T>()))
    start_gpu_product(submission, call, detail::vector_kernels<Base>(), &closure, closure.to_fill());
}

/// `finish` stands in for the call's `alpha` and `beta`.
template <class T, bool rounds_factors, class Finish>
void multiply_on_gpu(const Submission& submission, const ProductCall& call, const Finish& finish) {
  static_assert(Number<T> && !std::same_as<T, bool> && sizeof(Real<T>) <= 8,
                "kiln: the elements of a matrix product are numbers");
  using Base = GpuProduct<T, Finish>;
  ProductKernels kernels = detail::vector_kernels<Base>();
  kernels.direct = &descriptor<DirectProduct<Base>, gpu_body>;
  kernels.small_blocks = &descriptor<BlockProduct<Base, small_block(sizeof(T))>, gpu_body>;
  kernels.small = small_block(sizeof(T)), kernels.large = large_block;
  kernels.small_unit = small_unit(sizeof(T)), kernels.large_unit = large_unit(sizeof(T));
  if constexpr (sizeof(T) == 4) kernels.large_blocks = &descriptor<BlockProduct<Base, large_block>, gpu_body>;
  constexpr bool suits_units = is_float16<T> || std::same_as<T, double> || sizeof(T) == 1 ||
                               (rounds_factors && std::same_as<T, float>);
  if constexpr (suits_units && (build_targets & small_unit_targets) != 0) {
    kernels.small_units = &detail::unit_kernel<Base, small_unit(sizeof(T)), small_unit_targets>();
    constexpr std::uint32_t large_targets = sizeof(T) == 8 ? small_unit_targets : large_unit_targets;
    if constexpr ((build_targets & large_targets) != 0)
      kernels.large_units = &detail::unit_kernel<Base, large_unit(sizeof(T)), large_targets>();
    if constexpr (sizeof(T) < 8) kernels.copy = &detail::copy_elements<Bits<T>>;
  }
  Base closure{finish, static_cast<typename Base::Out*>(call.c.data)};
  start_gpu_product(submission, call, kernels, &closure, closure.to_fill());
}

/// What a `ProductCall` describes, for operands that the submission has been told of. `Out` is `T` or its
/// sum.
template <class T, class Out = T, bool rounds_factors = false>
void multiply_matrices(const Submission& submission, const ProductSum<T>& alpha, const Operand& a,
                       const Operand& b, const ProductSum<T>& beta, const Operand& c,
                       const ProductOptions& options = {}) {
  const ProductCall call{
      factor_type<T>,          a, b, c, &alpha, &beta, options, rounds_factors && std::same_as<T, float>,
      alpha == ProductSum<T>{}};
  if (!multiply_without_kernels(submission, call, repacking_kernel<T>()))
    detail::multiply_on_gpu<T, rounds_factors>(submission, call, Scaling<ProductSum<T>, Out>{alpha, beta});
}

}  // namespace kiln::detail::inline KILN_DETAIL_MODE

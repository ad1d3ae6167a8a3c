// Products of stacks of matrices with any strides.
#pragma once

#include "kiln/detail/algorithms/product/gpu_blocks.hpp"
#include "kiln/detail/expression/repacking.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

/// `finish` stands in for the call's `alpha` and `beta`.
template <class T, bool rounds_factors, class Finish>
void multiply_on_gpu(const Submission& submission, const ProductCall& call, const Finish& finish) {
  static_assert(Number<T> && !std::same_as<T, bool> && sizeof(Real<T>) <= 8,
                "kiln: the elements of a matrix product are numbers");
  using Base = GpuProduct<T, Finish>;
  ProductKernels kernels{&descriptor<DirectProduct<Base>, gpu_body>,
                         &descriptor<ProductTotals<Base>, gpu_body>,
                         &descriptor<BlockProduct<Base, small_block(sizeof(T))>, gpu_body>,
                         nullptr,
                         small_block(sizeof(T)),
                         large_block};
  if constexpr (sizeof(T) == 4) kernels.large_blocks = &descriptor<BlockProduct<Base, large_block>, gpu_body>;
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

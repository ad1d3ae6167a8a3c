// Which products go to a vendor's library.
#pragma once

#include "algorithms/product/product.hpp"

namespace kiln::detail {

/// Queues `product`, which is `call` simplified, if a library is there and is the faster. Returns whether it
/// did.
bool offer_to_library(const Submission& submission, const ProductCall& call, const Product& product,
                      KernelDescriptor& repacking);

/// Whether a library is faster even though a fused expression then needs a pass of its own.
bool repays_storing_sums(const Queue& queue, const Product& product);

}  // namespace kiln::detail

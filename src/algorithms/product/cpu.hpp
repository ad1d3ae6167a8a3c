// The CPU body of a product. The library holds it for every type, so programs do not compile it.
#pragma once

#include "algorithms/product/product.hpp"

namespace kiln::detail {

/// Computes the product at once: with the pool's threads, or else on the calling one, whose arena it uses.
void multiply_on_host(const Product& product, bool threaded);

}  // namespace kiln::detail

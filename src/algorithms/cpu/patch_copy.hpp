// Copies a small rectangle of elements between any two layouts, on the calling thread.
#pragma once

#include <cstddef>

#include "kiln/detail/abi/records.hpp"

namespace kiln::detail {

/// Rows of elements in memory. The strides count bytes, and may be 0 in a source.
struct Plane {
  std::byte* data;
  Index row_stride, stride;
};

void copy_patch(Plane to, Plane from, Index rows, Index count, Index element_bytes);

/// Sends the elements of `pairs` pairs alternately to `evens` and to `odds`.
void split_pairs(std::byte* evens, std::byte* odds, const std::byte* from, Index pairs, Index element_bytes);

}  // namespace kiln::detail

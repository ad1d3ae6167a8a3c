// How an algorithm that works along one axis sees an array.
#pragma once

#include <span>

#include "kiln/detail/abi/records.hpp"

namespace kiln::detail {

/// A row-major array seen as `outer` by `length` by `inner`. A line runs along the middle axis.
struct Lines {
  Index outer = 1;
  Index length = 0;
  Index inner = 1;

  Index count() const { return outer * inner; }
};

/// Throws unless the shape has that axis.
[[gnu::visibility("default")]] Lines lines_along(const char* operation, std::span<const Index> shape,
                                                 Index axis);

}  // namespace kiln::detail

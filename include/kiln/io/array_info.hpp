// What a file says about an array, for a program that does not know beforehand.
#pragma once

#include <string>
#include <vector>

#include "kiln/kernel/shape.hpp"

namespace kiln {

/// The element type and the shape of a stored array.
struct ArrayInfo {
  /// NumPy's name for the type, such as "float32", or else words for what it is, such as "strings".
  std::string type;
  /// One extent for each axis.
  std::vector<Index> shape;

  bool operator==(const ArrayInfo&) const = default;
};

}  // namespace kiln

// The words in which errors speak of shapes.
#pragma once

#include <span>
#include <string>

#include "kiln/detail/abi/records.hpp"
#include "kiln/runtime/error.hpp"

namespace kiln::detail {

/// Such as "3 x 4".
inline std::string describe(std::span<const Index> shape) {
  std::string text;
  for (const Index extent : shape) text += (text.empty() ? "" : " x ") + std::to_string(extent);
  return text.empty() ? "()" : text;
}

[[noreturn]] inline void refuse(const char* operation, const std::string& cause) {
  throw Error(std::string(operation) + ": " + cause);
}

}  // namespace kiln::detail

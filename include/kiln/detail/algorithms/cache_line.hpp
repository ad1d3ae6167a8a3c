// Aligning a GPU's stores. A subgroup that writes parts of two cache lines takes almost twice as long as one
// that writes a whole line, so kernels turn their items round to where a line starts.
#pragma once

#include <cstdint>

#include "kiln/detail/abi/records.hpp"

namespace kiln::detail {

inline constexpr std::uint32_t cache_line_bytes = 128;

/// How many elements after `data[offset]` the next cache line starts.
template <class T>
std::uint32_t elements_to_line(const T* data, Index offset) {
  const auto address =
      static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(data) + offset * sizeof(T));
  return (0 - address) % cache_line_bytes / sizeof(T);
}

}  // namespace kiln::detail

// Reads the host's memory through pointers that may be null or dangling.
#pragma once

#include <cstddef>

namespace kiln::runtime {

/// Copies the bytes that lie in readable pages, and leaves the rest of `to` as it is. Returns whether there
/// were any.
bool read_host_memory(void* to, const void* from, std::size_t bytes);

inline bool is_host_memory(const void* address) {
  std::byte first{};
  return read_host_memory(&first, address, 1);
}

}  // namespace kiln::runtime

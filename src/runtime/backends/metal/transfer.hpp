// Copies and fills of any size and alignment.
#pragma once

#include <mutex>

#include "runtime/backends/metal/stream.hpp"

namespace kiln::runtime::metal {

/// A blit does the bulk where it can. On macOS it takes only whole words, and fills only with one byte value,
/// so a small kernel does the rest.
class Transfers {
 public:
  explicit Transfers(const Gpu& gpu) : gpu_(gpu) {}

  void copy(Stream& stream, Location to, Location from, std::size_t bytes);
  /// Each byte gets the one of `word` that has the same place within its word.
  void fill(Stream& stream, Location to, std::size_t bytes, std::uint32_t word);

 private:
  /// Copies, or fills if `from` has no buffer.
  void run_kernel(Stream& stream, Location to, Location from, std::size_t bytes, std::uint32_t word);

  const Gpu& gpu_;
  std::mutex mutex_;
  Object pipeline_;
};

}  // namespace kiln::runtime::metal

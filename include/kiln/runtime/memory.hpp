// Kinds of memory, the cache that they come from, and page-locking.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kiln/runtime/device.hpp"
#include "kiln/runtime/handle.hpp"

#pragma GCC visibility push(default)

namespace kiln {

/// Where an array's elements lie, and who can reach them.
enum class MemoryKind : std::uint8_t {
  /// The device's own memory: the fastest for kernels.
  device,
  /// Memory that both the host and the device can use, and that moves to whichever does.
  unified,
  /// Page-locked host memory. Kernels can use it in place, and copies to and from it do not wait.
  pinned,
};

/// The memory that Kiln holds for one device, of all kinds.
struct MemoryStatistics {
  std::size_t used_bytes = 0;
  /// The most that `used_bytes` has been.
  std::size_t peak_bytes = 0;
  /// Released by the program, and kept for its next requests.
  std::size_t cached_bytes = 0;
  /// Requests served, and how many of them had to ask the driver.
  std::uint64_t allocations = 0;
  std::uint64_t driver_allocations = 0;
};

/// The present figures for a device.
MemoryStatistics memory_statistics(Device device = current_device());

/// Returns a device's cached memory to its driver, after the work that may still use it.
void trim_memory(Device device = current_device());

/// Keeps host memory page-locked, which speeds up a GPU's copies. Copies share the lock; dropping the last
/// one waits for the device and unlocks.
class PageLock {
 public:
  PageLock() = default;
  /// Locks `bytes` bytes from `data` on, for the copies and kernels of `device`.
  PageLock(const void* data, std::size_t bytes, Device device = current_device());

  /// False on a device that has no use for page-locking.
  bool locked() const noexcept { return static_cast<bool>(state_); }

 private:
  detail::Handle<detail::Counted> state_;
};

}  // namespace kiln

#pragma GCC visibility pop

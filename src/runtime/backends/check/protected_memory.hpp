// Device and unified memory of the `check` devices, in pages that the host can touch only when a GPU would
// let it.
//
// Device memory is accessible only while an operation uses it. Unified memory that unfinished work has
// written is inaccessible, and what it has only read is read-only. A right program therefore never faults, so
// system calls, debuggers and the program's own signal handlers work as usual. A wrong access faults, is let
// through, and becomes an error at the next wait.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "runtime/backend.hpp"
#include "runtime/backends/check/queue_order.hpp"
#include "runtime/host/faults.hpp"
#include "runtime/process/recursive_mutex.hpp"

namespace kiln::runtime {

/// One serves all `check` devices.
class ProtectedMemory {
 public:
  /// Pages that are protected together: one allocation, or a slab of small ones in device memory.
  struct Mapping {
    std::byte* start;
    std::size_t bytes;
    MemoryKind kind;
    detail::DeviceState* device;
    /// The `PROT_` flags that its pages have now.
    int protection;
    /// How many running operations use it, and how many wrapped arrays share it with other code.
    int users = 0;
    int loans = 0;
    /// The work on unified memory that the host has not waited for.
    QueueClock readers, writers;

    bool holds(const void* address) const {
      return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(start) < bytes;
    }
  };

  ProtectedMemory();

  /// Null if memory is exhausted.
  void* allocate(detail::DeviceState& device, std::size_t bytes, MemoryKind kind);
  void free(void* address, std::size_t bytes) noexcept;

  /// Makes the mapping that holds `address` accessible until `close`. Null for other memory.
  Mapping* open(const void* address);
  void close(Mapping& mapping, OperationId operation, bool written) noexcept;
  /// Gives the host back the unified memory whose work it has waited for.
  void note_host_wait(const QueueClock& finished);

  /// Whether `address` is in memory that the host may never touch.
  bool is_device_memory(const void* address);
  /// Keeps any mapping that holds `address` accessible until `end_loan`, for other libraries to use.
  void start_loan(const void* address);
  void end_loan(const void* address) noexcept;
  /// Makes all memory accessible for good, for kernels that do not say what they access.
  void disable();

 private:
  using SlabKind = std::pair<const detail::DeviceState*, std::size_t>;

  static bool on_fault(const Fault& fault);

  Mapping* map(detail::DeviceState& device, std::size_t bytes, MemoryKind kind);
  Mapping* find(const void* address);
  /// Gives the pages the protection that their state calls for. False if the system refuses.
  bool protect(Mapping& mapping) const;

  /// Recursive, so that a crash in this class still gets past `on_fault`.
  RecursiveMutex mutex_;
  std::map<const void*, Mapping> mappings_;
  std::map<SlabKind, std::vector<std::byte*>> free_slots_;
  /// The mappings that have readers or writers.
  std::set<Mapping*> in_use_;
  QueueClock finished_;
  bool disabled_ = false;
};

}  // namespace kiln::runtime

// A GPU's buffers, all of which are kept resident.
//
// Kernels reach memory by device address, and may load further addresses from it, so any launch may touch
// any buffer.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "runtime/backend.hpp"
#include "runtime/backends/metal/gpu.hpp"

namespace kiln::runtime::metal {

/// `MTLResourceOptions`.
enum class Storage : UInteger { shared = 0, gpu_only = 0x20 };

/// A place in an `MTLBuffer`.
struct Location {
  Id buffer;
  UInteger offset;

  Location operator+(std::size_t bytes) const { return {buffer, offset + bytes}; }
};

Location locate(Place place);

class Heap {
 public:
  using Buffers = std::shared_ptr<const std::vector<Object>>;

  explicit Heap(const Gpu& gpu);

  std::optional<Memory> allocate(std::size_t bytes, MemoryKind kind);
  /// Takes host memory, or a device address within one of the buffers.
  Memory adopt(void* address, std::size_t bytes);
  /// Ends an `allocate` or an `adopt`.
  void release(const Memory& memory);

  /// Where host memory lies in a buffer that `allocate` made, if it does.
  std::optional<Location> find_host(const void* address, std::size_t bytes) const;

  /// Gives a queue the residency set, on a system that has them.
  void attach_to(Id queue) const;
  /// Commits a command buffer. That reads the set, which is not safe beside a change to it.
  void commit(Id commands) const;
  /// The buffers that each encoder must declare if there is no set. The pointer changes whenever they do.
  Buffers buffers_to_declare() const;

 private:
  struct Entry {
    Object buffer;
    Memory whole;
    int users;
  };

  /// These three expect the lock to be held.
  Entry& add(Object buffer, MemoryKind kind);
  Entry& wrap_pages(const void* address, std::size_t bytes);
  const Memory* allocation_at_host(const void* address, std::size_t bytes) const;

  Id device_;
  Object residency_set_;
  mutable std::mutex mutex_;
  std::map<void*, Entry> entries_;
  std::map<const void*, const Memory*> by_host_address_;
  mutable Buffers declared_;
};

}  // namespace kiln::runtime::metal

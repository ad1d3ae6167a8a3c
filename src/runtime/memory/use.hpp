// The memory that one operation uses, by which it is ordered with others, and makes expressions stale.
#pragma once

#include <vector>

#include "runtime/device/device_state.hpp"
#include "runtime/memory/area.hpp"

namespace kiln::runtime {

enum class Write : std::uint8_t {
  no,
  /// Only the elements themselves can tell, as after a kernel built without the plugin.
  maybe,
  yes,
};

struct Use {
  Allocation* allocation;
  Area area;
  bool reads;
  Write write;
  bool unordered = false;

  bool may_write() const { return write != Write::no; }
  bool operator==(const Use&) const = default;
};

/// What one operation uses. A use is left out if it concerns nobody: no other queue, no expression, and no
/// graph that is being captured. So a program with one queue pays next to nothing.
struct Uses {
  std::vector<Use> list;
  /// Whether a kernel also follows pointers that it loads from memory, which may lead to any array whose
  /// address the program has seen.
  bool indirect_reads = false, indirect_writes = false;
  /// Whether some of the memory can be used by another queue, and whether some cannot.
  bool is_shared = false, is_partial = false;
  /// Whether some of it is that of a `kiln::Allocator`, and whether a kernel writes to plain host memory.
  bool has_containers = false, writes_host = false;
  /// Keeps the allocations of `list` in existence, where nothing else is known to.
  std::vector<detail::Buffer> holders;

  /// Notes a use, and returns whether it belongs in `list`.
  bool wants(Allocation& allocation, bool may_write);
  void add(const detail::Buffer& buffer, const Area& area, bool reads, Write write);
  /// Adds the recorded uses of another operation.
  void merge(const Uses& other);
  /// Those recorded uses that concern anybody now.
  Uses tracked() const;
};

/// `uses`, and a use of each array of `device` that its indirect reads and writes may reach.
Uses with_indirect_uses(detail::DeviceState& device, const Uses& uses);

}  // namespace kiln::runtime

class kiln::detail::FootprintState final : public Counted {
 public:
  std::vector<runtime::Use> uses;
};

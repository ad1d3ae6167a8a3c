// What an address in a running kernel points into.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "runtime/backends/check/operation.hpp"
#include "runtime/host/group.hpp"
#include "runtime/memory/allocator.hpp"

namespace kiln::runtime {

struct Region {
  enum class Kind : std::uint8_t {
    none,
    freed,
    array,
    /// An array over memory that Kiln did not allocate. Such arrays may touch and overlap.
    wrapped,
    local,
    /// The item's stack, the arguments, the status block or the program's constants.
    unshared,
  };

  Kind kind = Kind::none;
  std::uintptr_t start = 0;
  std::size_t bytes = 0;

  bool holds(std::uintptr_t address, std::size_t count) const {
    return address - start <= bytes && count <= bytes - (address - start);
  }
};

/// Lasts for one launch.
class Regions {
 public:
  Regions(Allocator& allocator, Operation& operation) : allocator_(allocator), operation_(operation) {}

  /// The region that an access is meant for, judged first by the `base` that its address was computed from.
  /// It need not hold the access. An array that is returned is accessible.
  Region find(Group& group, std::uintptr_t address, std::uintptr_t base, std::size_t bytes);

 private:
  /// An address just past a region counts as within it.
  Region find_shared(Group& group, std::uintptr_t address);
  Region find_constant(std::uintptr_t address);
  Region remember(Region region) { return recent_[next_++ % recent_.size()] = region; }

  Allocator& allocator_;
  Operation& operation_;
  std::array<Region, 16> recent_;
  std::size_t next_ = 0;
  std::uintptr_t constant_page_ = 0;
};

}  // namespace kiln::runtime

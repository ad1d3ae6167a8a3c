// Finds the pointers among a kernel's arguments, and whether the kernel reads or writes through each. The
// runtime orders launches and notices stale expressions by this.
//
// Pointers are found by their use, since IR types hide them inside unions and byte buffers: each address is
// traced back, through registers and through private and local memory, to the arguments that it came from.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <vector>

#include <llvm/IR/Function.h>

#include "kiln/detail/abi/records.hpp"

namespace kiln::compiler {

/// For each element size, the lengths of the arrays of such elements that are indexed at run time.
using ArrayLengths = std::map<std::uint64_t, std::set<std::uint64_t>>;

/// Requires a kernel that is flattened but not simplified: simplifying drops the array types.
ArrayLengths indexed_arrays(const llvm::Function& kernel);

struct PointerSlots {
  /// In the order of their offsets.
  std::vector<detail::PointerSlot> slots;
  /// `Feature::indirect_reads` and `Feature::indirect_writes`, as a sum.
  std::uint32_t features = 0;
};

/// Requires a simplified kernel.
PointerSlots find_pointer_slots(llvm::Function& kernel, const ArrayLengths& arrays);

}  // namespace kiln::compiler

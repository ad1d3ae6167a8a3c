// Finds the pointers and strides among a kernel's arguments by how it uses them, since IR types hide both
// inside unions and byte buffers.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include <llvm/IR/Function.h>

namespace kiln::compiler {

/// The offset that `value` is loaded from, if it is a load from a fixed place in the arguments.
std::optional<std::uint32_t> slot_of(const llvm::Value& value);

/// For each element size, the length of the shortest array of such elements that is indexed at run time.
using ArrayLengths = std::map<std::uint64_t, std::uint64_t>;

/// Requires a kernel that is flattened but not simplified: simplifying drops the array types.
ArrayLengths indexed_arrays(const llvm::Function& kernel);

/// The offsets of the pointers that a simplified kernel follows, in order.
std::vector<std::uint32_t> find_pointer_slots(const llvm::Function& kernel, const ArrayLengths& arrays);

/// The offsets of the strides that reach `kiln_last_stride`, in order. Removes those calls.
std::vector<std::uint32_t> take_stride_slots(llvm::Function& kernel);

void assume_unit_strides(llvm::Function& kernel, llvm::ArrayRef<std::uint32_t> stride_slots);

}  // namespace kiln::compiler

// Finds the strides among a kernel's arguments that its dense variant takes to be 1.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <llvm/IR/Function.h>

namespace kiln::compiler {

/// The offset that `value` is loaded from, if it is a load from a fixed place in the arguments.
std::optional<std::uint32_t> slot_of(const llvm::Value& value);

/// The offsets of the strides that reach `kiln_last_stride`, in order. Removes those calls.
std::vector<std::uint32_t> take_stride_slots(llvm::Function& kernel);

void assume_unit_strides(llvm::Function& kernel, llvm::ArrayRef<std::uint32_t> stride_slots);

}  // namespace kiln::compiler

// Adds up what many iterations or items owe one element of a shadow, so that one addition reaches it.
#pragma once

#include "compiler/derivative/memory.hpp"
#include "compiler/lowering.hpp"

namespace kiln::compiler::derivative {

/// Moves each `Mark::add` out of the loops in which its address does not change.
void sum_in_loops(llvm::Function& kernel, llvm::ArrayRef<detail::OperandFacts> operands);

/// Leaves each `Mark::add` whose address is the same in the whole group to one item: of the group on the CPU,
/// and of each subgroup elsewhere.
void sum_in_groups(Kernel& kernel, llvm::ArrayRef<detail::OperandFacts> operands, bool on_cpu);

/// Whether the address is made only of what is the same for all items that differ in their last index.
bool is_common_to_row(llvm::Value& address, unsigned rank);

}  // namespace kiln::compiler::derivative

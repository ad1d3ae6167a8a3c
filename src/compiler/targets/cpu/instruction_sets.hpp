// The instruction sets that a kernel is compiled for.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/IR/Function.h>
#include <llvm/TargetParser/Triple.h>

namespace kiln::compiler::cpu {

struct InstructionSet {
  /// The image's architecture, by which the back end knows what the processor must have.
  llvm::StringRef name;
  llvm::StringRef cpu;
  llvm::StringRef features;
  unsigned vector_bits;
  /// Whether a multiply-add rounds only once.
  bool has_fma;
  /// Whether masked loads and stores cost no more than whole ones.
  bool has_masks = false;
  /// Whether so few processors stop at this set that its code is kept short.
  bool is_rare = false;
};

/// From the one that every such processor has, upward. Empty for an architecture that Kiln does not know.
llvm::ArrayRef<InstructionSet> instruction_sets(const llvm::Triple& triple);

void set_instruction_set(llvm::Function& function, const InstructionSet& set);

}  // namespace kiln::compiler::cpu

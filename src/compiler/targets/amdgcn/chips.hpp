// The AMD chips that kernels are compiled for.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <llvm/Support/Error.h>
#include <llvm/Target/TargetMachine.h>

namespace kiln::compiler::amdgcn {

struct Chip {
  std::string name;
  llvm::TargetMachine* machine;
  /// Lanes in a wavefront.
  unsigned lanes;
  /// The most local memory that one group can have.
  std::uint32_t local_bytes;
};

/// The chips in a list of names with commas between, each once.
llvm::Expected<std::vector<Chip>> find_chips(llvm::StringRef list);

}  // namespace kiln::compiler::amdgcn

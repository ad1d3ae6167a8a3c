// Rebuilds a legalized kernel as a module that holds only what LLVM's SPIR-V back end is known to get right.
#pragma once

#include <cstdint>
#include <memory>

#include <llvm/IR/Module.h>
#include <llvm/Support/Error.h>

#include "compiler/lowering.hpp"

namespace kiln::compiler::spirv {

struct Options {
  /// Whether the width of a subgroup matters.
  bool subgroups = false;
  /// Whether the kernel takes its `spirv_abi::group_shape`.
  bool flat_groups = false;
  bool soft_double = false;
};

struct Translation {
  std::unique_ptr<llvm::Module> module;
  std::uint32_t local_bytes = 0;
};

llvm::Expected<Translation> translate(const Kernel& kernel, const Options& options);

}  // namespace kiln::compiler::spirv

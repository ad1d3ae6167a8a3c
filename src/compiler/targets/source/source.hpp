// The lowerings that emit source text for a driver to compile. kiln/detail/abi/source.hpp says how it is
// called.
#pragma once

#include <vector>

#include <llvm/Support/Error.h>

#include "compiler/lowering.hpp"
#include "compiler/targets/source/dialect.hpp"

namespace kiln::compiler {

std::vector<LoweredImage> lower_for_metal(Kernel kernel);

/// Gives further images to a kernel that computes with `double` or has subgroups, for devices with and
/// without.
std::vector<LoweredImage> lower_for_opencl(Kernel kernel);

// The steps before printing, for any target that has no generic pointers.
namespace source {

/// Lowers the primitives that need no dialect, and does what needs the alias facts and hints that source
/// loses.
void optimize(const Kernel& kernel, unsigned subgroup_width);
/// Runs the passes of legalize/legalize.hpp.
llvm::Error legalize(llvm::Module& module, const Dialect& dialect);
/// False under `-kiln-no-soft-double`.
bool soft_double_allowed();

}  // namespace source

}  // namespace kiln::compiler

#include "compiler/targets/lowerings.hpp"

#include "compiler/targets/amdgcn/amdgcn.hpp"
#include "compiler/targets/check/check.hpp"
#include "compiler/targets/cpu/cpu.hpp"
#include "compiler/targets/ptx/ptx.hpp"
#include "compiler/targets/source/source.hpp"
#include "compiler/targets/spirv/spirv.hpp"

namespace kiln::compiler {

llvm::ArrayRef<Lowering> lowerings() {
  static const std::vector<Lowering> table = {
      {Target::cpu, "cpu", "ll", lower_for_cpu},          {Target::check, "check", "ll", lower_for_check},
      {Target::cuda, "cuda", "ptx", lower_for_cuda},      {Target::metal, "metal", "metal", lower_for_metal},
      {Target::opencl, "opencl", "cl", lower_for_opencl}, {Target::hip, "hip", "hsaco", lower_for_hip},
      {Target::spirv, "spirv", "spv", lower_for_spirv},
  };
  return table;
}

}  // namespace kiln::compiler

// The tables here match what src/runtime/backends/cpu/instruction_set.cpp asks of the processor.
#include "compiler/targets/cpu/instruction_sets.hpp"

#include <string>

#include <llvm/IR/Module.h>

namespace kiln::compiler::cpu {

llvm::ArrayRef<InstructionSet> instruction_sets(const llvm::Triple& triple) {
  static constexpr InstructionSet x86_64[] = {
      {"baseline", "x86-64", "+sse2", 128, /*has_fma=*/false, /*has_masks=*/false, /*is_rare=*/true},
      {"avx2", "x86-64-v3", "+avx2", 256, /*has_fma=*/true},
      {"avx512", "x86-64-v4", "+avx512f", 512, /*has_fma=*/true, /*has_masks=*/true},
  };
  static constexpr InstructionSet apple_arm64[] = {{"neon", "apple-m1", "+neon", 128, /*has_fma=*/true}};
  static constexpr InstructionSet arm64[] = {
      {"neon", "generic", "+neon,+outline-atomics", 128, /*has_fma=*/true}};
  if (triple.getArch() == llvm::Triple::x86_64) return x86_64;
  if (triple.getArch() != llvm::Triple::aarch64) return {};
  return triple.isMacOSX() ? apple_arm64 : arm64;
}

void set_instruction_set(llvm::Function& function, const InstructionSet& set) {
  function.addFnAttr("target-cpu", set.cpu);
  function.addFnAttr("tune-cpu", set.cpu);
  function.addFnAttr("target-features", set.features);
  function.addFnAttr("prefer-vector-width", std::to_string(set.vector_bits));
  function.addFnAttr("min-legal-vector-width", std::to_string(set.vector_bits));
  // Apple's ABI wants a frame record in every function that calls another.
  if (function.getParent()->getTargetTriple().isOSDarwin()) function.addFnAttr("frame-pointer", "non-leaf");
}

}  // namespace kiln::compiler::cpu

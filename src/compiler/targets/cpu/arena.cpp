// Group memory is global while the lowering works on it, allocas while LLVM does, and the arena in the end.
#include "compiler/targets/cpu/arena.hpp"

#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/ReplaceConstant.h>

#include "compiler/primitives.hpp"
#include "kiln/detail/abi/cpu.hpp"

namespace kiln::compiler::cpu {
namespace {

using namespace llvm;

constexpr Align cache_line = Align::Constant<64>();
/// Anything smaller stays on the stack.
constexpr std::uint64_t smallest_moved = 1024;

}  // namespace

std::uint64_t declared_local_bytes(const Module& module) {
  std::uint64_t bytes = 0;
  for (const GlobalVariable& global : module.globals()) {
    if (!is_local_memory(global)) continue;
    bytes = alignTo(bytes, global.getAlign().valueOrOne()) +
            module.getDataLayout().getTypeAllocSize(global.getValueType());
  }
  return bytes;
}

void adopt_group_memory(Function& function) {
  for (GlobalVariable& global : make_early_inc_range(function.getParent()->globals())) {
    if (!global.isDeclaration()) continue;
    convertUsersOfConstantsToInstructions({&global});
    AllocaInst* memory = IRBuilder<>(&function.getEntryBlock().front()).CreateAlloca(global.getValueType());
    memory->setAlignment(std::max(global.getAlign().valueOrOne(), cache_line));
    global.replaceAllUsesWith(memory);
    global.eraseFromParent();
  }
}

std::uint64_t move_to_arena(Function& function, Value& arena) {
  SmallVector<AllocaInst*> allocas;
  for (Instruction& instruction : function.getEntryBlock()) {
    if (auto* memory = dyn_cast<AllocaInst>(&instruction)) allocas.push_back(memory);
  }
  std::uint64_t end = 0;
  for (AllocaInst* memory : allocas) {
    const std::uint64_t bytes = *memory->getAllocationSize(function.getDataLayout());
    if (bytes < smallest_moved || memory->getAlign() > detail::cpu_arena_alignment) continue;
    for (User* user : make_early_inc_range(memory->users())) {
      if (auto* marker = dyn_cast<LifetimeIntrinsic>(user)) marker->eraseFromParent();
    }
    // The gap keeps arrays whose size is a power of two from competing for the same cache sets.
    const std::uint64_t start =
        end == 0 ? 0 : alignTo(end + cache_line.value(), std::max(memory->getAlign(), cache_line));
    IRBuilder<> builder(memory);
    memory->replaceAllUsesWith(builder.CreateInBoundsPtrAdd(&arena, builder.getInt64(start)));
    memory->eraseFromParent();
    end = start + bytes;
  }
  return end;
}

}  // namespace kiln::compiler::cpu

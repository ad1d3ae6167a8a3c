#include "compiler/targets/check/stack.hpp"

#include <algorithm>

#include <llvm/Support/FormatVariadic.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/passes/exceptions.hpp"
#include "compiler/rewrite.hpp"
#include "compiler/source_location.hpp"
#include "kiln/detail/abi/check.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

constexpr StringLiteral variable_mark = "kiln.variable";
constexpr std::uint64_t large_bytes = 1024;

std::uint64_t bytes_of(const AllocaInst* variable) {
  return *variable->getAllocationSize(variable->getDataLayout());
}

std::uint64_t frame_bytes(Function& kernel) {
  std::uint64_t total = 0;
  for (const AllocaInst* variable : instructions_of<AllocaInst>(kernel)) total += bytes_of(variable);
  return total;
}

/// A loop's body may be inlined many times. Without recursion no two of those calls run at once, so each of
/// its variables needs room only once.
void merge_inlined_copies(Function& kernel) {
  DenseMap<const MDNode*, AllocaInst*> first_copies;
  for (AllocaInst* variable : instructions_of<AllocaInst>(kernel)) {
    const MDNode* mark = variable->getMetadata(variable_mark);
    if (mark == nullptr) continue;
    const auto [first, is_first] = first_copies.try_emplace(mark, variable);
    if (!is_first) replace(*variable, first->second);
  }
}

/// An alloca has no source location, but the start of its lifetime has, or else its first use.
DebugLoc location_of(AllocaInst& variable) {
  for (const Instruction& instruction : instructions(*variable.getFunction())) {
    if (is_contained(instruction.operand_values(), &variable) &&
        user_frame(instruction.getDebugLoc().get()) != nullptr) {
      return instruction.getDebugLoc();
    }
  }
  return {};
}

}  // namespace

void mark_large_variables(Function& function) {
  for (AllocaInst* variable : instructions_of<AllocaInst>(function)) {
    if (variable->isStaticAlloca() && bytes_of(variable) >= large_bytes) {
      variable->setMetadata(variable_mark, MDNode::getDistinct(function.getContext(), {}));
    }
  }
}

void guard_stack(Function& kernel) {
  if (frame_bytes(kernel) > detail::check_private_bytes) merge_inlined_copies(kernel);
  const std::uint64_t total = frame_bytes(kernel);
  if (total <= detail::check_private_bytes) return;

  const SmallVector<AllocaInst*> variables = instructions_of<AllocaInst>(kernel);
  AllocaInst* largest = *std::ranges::max_element(variables, {}, bytes_of);
  IRBuilder<> builder(BasicBlock::Create(kernel.getContext(), "overflow", &kernel, &kernel.getEntryBlock()));
  builder.SetCurrentDebugLocation(location_of(*largest));
  create_failure(builder,
                 formatv("stack overflow: an item's private variables take {0} bytes, {1} of them here, "
                         "and the limit is {2}; keep large data in an Array",
                         total, bytes_of(largest), detail::check_private_bytes)
                     .str());
  builder.CreateUnreachable();
  removeUnreachableBlocks(kernel);
}

}  // namespace kiln::compiler

#include "compiler/passes/long_body.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/optimize.hpp"
#include "compiler/passes/host_paths.hpp"
#include "compiler/primitives.hpp"
#include "kiln/detail/abi/records.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

/// Costs are roughly in instructions, but an access to an array counts for the registers that it ties up.
constexpr std::uint64_t long_cost = 160;
constexpr std::uint64_t access_cost = 8;
constexpr std::uint64_t call_cost = 24;
constexpr std::uint64_t division_cost = 12;

std::uint64_t cost_of(const Instruction& instruction) {
  if (follows_host_path(instruction)) return 0;
  if (const Value* address = getLoadStorePointerOperand(&instruction)) {
    return isa<Argument, AllocaInst>(getUnderlyingObject(address, 0)) ? 0 : access_cost;
  }
  if (const auto* call = dyn_cast<CallInst>(&instruction); call != nullptr && !isa<IntrinsicInst>(call)) {
    // Only a long routine is not inlined. The declarations are math functions.
    if (const Function* callee = call->getCalledFunction(); callee != nullptr && !callee->isDeclaration())
      return long_cost;
    return primitive_called(instruction) ? 0 : call_cost;
  }
  if (instruction.isIntDivRem() || instruction.getOpcode() == Instruction::FDiv) return division_cost;
  return isa<BinaryOperator, CmpInst, SelectInst, IntrinsicInst>(instruction) ? 1 : 0;
}

/// Of one iteration, and at most `long_cost`, which an inner loop of unknown length reaches.
std::uint64_t cost_of(const Loop& loop, const LoopInfo& loops, ScalarEvolution& evolution) {
  std::uint64_t cost = 0;
  for (const BasicBlock* block : loop.blocks()) {
    if (loops.getLoopFor(block) != &loop) continue;
    for (const Instruction& instruction : *block) cost += cost_of(instruction);
  }
  for (const Loop* inner : loop) {
    const unsigned trips = evolution.getSmallConstantMaxTripCount(inner);
    cost += trips == 0 ? long_cost : trips * cost_of(*inner, loops, evolution);
  }
  return std::min(cost, long_cost);
}

bool has_long_body(Function& kernel) {
  Optimizer optimizer(*kernel.getParent());
  const LoopInfo& loops = optimizer.analyze<LoopAnalysis>(kernel);
  const Loop* outermost = nullptr;
  for (const CallInst* marker : calls_to(*kernel.getParent(), Primitive::independent_iterations)) {
    const Loop* loop = marker->getFunction() == &kernel ? loops.getLoopFor(marker->getParent()) : nullptr;
    if (loop != nullptr && (outermost == nullptr || loop->getLoopDepth() < outermost->getLoopDepth()))
      outermost = loop;
  }
  return outermost != nullptr &&
         cost_of(*outermost, loops, optimizer.analyze<ScalarEvolutionAnalysis>(kernel)) == long_cost;
}

}  // namespace

std::uint32_t decide_long_body(Function& kernel) {
  Module& module = *kernel.getParent();
  if (calls_to(module, Primitive::long_body).empty()) return 0;
  const bool is_long = has_long_body(kernel);
  fold_calls(module, Primitive::long_body, is_long ? 1 : 0);
  // The code for several iterations goes at once, and with it half of the work of every later pass.
  if (is_long) clean_up(module);
  return is_long ? bit(detail::Feature::long_body) : 0;
}

}  // namespace kiln::compiler

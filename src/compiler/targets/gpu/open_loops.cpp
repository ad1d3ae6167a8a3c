#include "compiler/targets/gpu/open_loops.hpp"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/OptimizationRemarkEmitter.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/UnrollLoop.h>

namespace kiln::compiler {
namespace {

using namespace llvm;

constexpr const char* reserved = "llvm.loop.unroll.runtime.disable";
/// A body of up to so many instructions gets eight copies, and one of up to so many gets four.
constexpr std::size_t tiny_body = 12, small_body = 40;
/// LLVM's own limit on the work of finding a loop's length.
constexpr unsigned expansion_budget = 4;

/// How many copies of its body the loop should have.
unsigned copies_for(const Loop& loop, ScalarEvolution& evolution) {
  if (!loop.isInnermost() || !getBooleanLoopAttribute(&loop, reserved) ||
      evolution.getSmallConstantTripCount(&loop) != 0 || hasUnrollTransformation(&loop) != TM_Unspecified ||
      !loop.isSafeToClone()) {
    return 1;
  }
  std::size_t size = 0;
  for (const BasicBlock* block : loop.blocks()) {
    for (const Instruction& instruction : *block) {
      const auto* call = dyn_cast<CallBase>(&instruction);
      if (call != nullptr && call->isConvergent()) return 1;
      if (!isa<PHINode, GetElementPtrInst, CastInst>(instruction)) ++size;
    }
  }
  return size <= tiny_body ? 8 : size <= small_body ? 4 : 1;
}

}  // namespace

void reserve_open_loops(Function& entry) {
  const DominatorTree dominators(entry);
  const LoopInfo loops(dominators);
  for (Loop* loop : loops.getLoopsInPreorder()) {
    if (hasUnrollTransformation(loop) == TM_Unspecified) addStringMetadataToLoop(loop, reserved, 1);
  }
}

void unroll_open_loops(Function& entry, Optimizer& optimizer) {
  LoopInfo& loops = optimizer.analyze<LoopAnalysis>(entry);
  ScalarEvolution& evolution = optimizer.analyze<ScalarEvolutionAnalysis>(entry);
  SmallVector<std::pair<Loop*, unsigned>> chosen;
  for (Loop* loop : loops.getLoopsInPreorder()) {
    if (const unsigned copies = copies_for(*loop, evolution); copies > 1) chosen.emplace_back(loop, copies);
  }

  if (chosen.empty()) return;

  DominatorTree& dominators = optimizer.analyze<DominatorTreeAnalysis>(entry);
  AssumptionCache& assumptions = optimizer.analyze<AssumptionAnalysis>(entry);
  for (Loop* loop : loops) {
    formLCSSARecursively(*loop, dominators, &loops, &evolution);
  }
  UnrollLoopOptions options{};
  options.Runtime = options.UnrollRemainder = true;
  options.SCEVExpansionBudget = expansion_budget;
  for (const auto [loop, copies] : chosen) {
    simplifyLoop(loop, &dominators, &loops, &evolution, &assumptions, nullptr, /*PreserveLCSSA=*/true);
    options.Count = copies;
    const LoopUnrollResult result =
        UnrollLoop(loop, options, &loops, &evolution, &dominators, &assumptions,
                   &optimizer.analyze<TargetIRAnalysis>(entry),
                   &optimizer.analyze<OptimizationRemarkEmitterAnalysis>(entry), /*PreserveLCSSA=*/true);
    // An assembler that unrolled it again would add more tests to each short run than it saved.
    if (result == LoopUnrollResult::PartiallyUnrolled) loop->setLoopAlreadyUnrolled();
  }
  FunctionPassManager tidy =
      optimizer.function_passes("instcombine<no-verify-fixpoint>,loop-mssa(licm),instsimplify,simplifycfg");
  optimizer.run(entry, tidy);
}

}  // namespace kiln::compiler

#include "compiler/passes/simplify.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Scalar/LoopPassManager.h>
#include <llvm/Transforms/Scalar/LoopUnrollPass.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "compiler/optimize.hpp"
#include "compiler/primitives.hpp"
#include "kiln/detail/abi/records.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

// A loop over the axes of a view tests its condition once more than it runs.
constexpr unsigned max_unrolled_trips = max_rank + 1;
constexpr unsigned max_unrolled_instructions = 2048;
constexpr int max_unrolled_depth = 4;

/// Whether the loop is short and indexes a private array or the arguments, as a loop over axes does.
bool is_worth_unrolling(const Loop& loop, ScalarEvolution& evolution) {
  const unsigned trips = evolution.getSmallConstantMaxTripCount(&loop);
  if (trips == 0 || trips > max_unrolled_trips || !loop.isInnermost()) {
    return false;
  }
  bool indexes_an_aggregate = false;
  unsigned size = 0;
  for (const BasicBlock* block : loop.blocks()) {
    for (const Instruction& instruction : *block) {
      if (primitive_called(instruction) == Primitive::independent_iterations) {
        return false;
      }
      const Value* address = getLoadStorePointerOperand(&instruction);
      indexes_an_aggregate |= address != nullptr && !loop.isLoopInvariant(address) &&
                              isa<AllocaInst, Argument>(getUnderlyingObject(address));
      ++size;
    }
  }
  return indexes_an_aggregate && size * trips <= max_unrolled_instructions;
}

bool unroll_short_loops(Function& kernel) {
  Optimizer optimizer(*kernel.getParent());
  bool found = false;
  for (Loop* loop : optimizer.analyze<LoopAnalysis>(kernel).getLoopsInPreorder()) {
    if (hasUnrollTransformation(loop) != TM_SuppressedByUser &&
        is_worth_unrolling(*loop, optimizer.analyze<ScalarEvolutionAnalysis>(kernel))) {
      addStringMetadataToLoop(loop, "llvm.loop.unroll.enable", 1);
      found = true;
    }
  }
  if (found) {
    FunctionPassManager passes;
    passes.addPass(createFunctionToLoopPassAdaptor(LoopFullUnrollPass(2, /*OnlyWhenForced=*/true)));
    optimizer.run(kernel, passes);
  }
  return found;
}

/// arm64 passes small structs as integers, and a struct copied as bytes may become integers on any host.
bool load_pointers_as_pointers(Function& kernel) {
  bool changed = false;
  for (Instruction& instruction : instructions(kernel)) {
    auto* load = isa<IntToPtrInst>(instruction) ? dyn_cast<LoadInst>(instruction.getOperand(0)) : nullptr;
    if (load != nullptr && load->isSimple() && load->getType()->isIntegerTy(64)) {
      IRBuilder<> builder(load);
      instruction.replaceAllUsesWith(
          builder.CreateAlignedLoad(instruction.getType(), load->getPointerOperand(), load->getAlign()));
      changed = true;
    }
  }
  return changed;
}

void make_dimensions_constant(Module& module) {
  for (const Primitive primitive : {Primitive::local_id, Primitive::local_size, Primitive::group_id}) {
    for (CallInst* call : calls_to(module, primitive)) {
      Value* dimension = call->getArgOperand(0);
      if (const auto* constant = dyn_cast<ConstantInt>(dimension); constant && constant->getZExtValue() < 3) {
        continue;
      }
      IRBuilder<> builder(call);
      Value* value = builder.CreateCall(call->getCalledFunction(), builder.getInt32(0));
      for (const unsigned other : {1, 2}) {
        Value* is_other = builder.CreateICmpEQ(dimension, builder.getInt32(other));
        value = builder.CreateSelect(
            is_other, builder.CreateCall(call->getCalledFunction(), builder.getInt32(other)), value);
      }
      call->replaceAllUsesWith(value);
      call->eraseFromParent();
    }
  }
}

}  // namespace

void simplify(Function& kernel) {
  Module& module = *kernel.getParent();
  run_passes(module, "function(lower-constant-intrinsics)");
  clean_up(module);
  for (int depth = 0; depth < max_unrolled_depth && unroll_short_loops(kernel); ++depth) {
    run_passes(module, "function(instsimplify,simplifycfg)");
    clean_up(module);
  }
  make_dimensions_constant(module);
  if (load_pointers_as_pointers(kernel)) {
    clean_up(module);
  }
}

}  // namespace kiln::compiler

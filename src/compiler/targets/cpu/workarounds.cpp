// Four bugs of LLVM 22.1, each with a test in tests/cpu/lowering_test.cpp:
//  - Strided accesses, such as those to the fields of a struct, are merged by moving them past whatever lies
//    between. In a loop marked parallel that happens even if they alias. Such a loop loses its mark, and is
//    checked at run time instead.
//  - A division under a condition, whose result is the same in all lanes and feeds an address, is done only
//    if the first lane meets the condition. Freezing the result hides that it is the same.
//  - To learn whether a value is the same in all lanes, the vectorizer walks each path through its operands,
//  which
//    takes exponential time in a chain whose steps use their input twice. The walk ends at a freeze.
//  - With AVX-512, a masked store of one lane of a truncated vector writes the lane's whole former width
//    (LLVM issue 179489). It becomes a plain store.
#include "compiler/targets/cpu/workarounds.hpp"

#include <cstdlib>

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/LoopAccessAnalysis.h>
#include <llvm/Analysis/LoopIterator.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/optimize.hpp"
#include "compiler/targets/cpu/loop_hints.hpp"

namespace kiln::compiler::cpu {
namespace {

using namespace llvm;

struct Access {
  Instruction* instruction;
  /// Null unless it moves by a constant of two or more elements in each iteration.
  const SCEV* strided_address;
};

class Accesses {
 public:
  Accesses(Loop& loop, Optimizer& optimizer, Function& function)
      : aliases_(optimizer.analyze<AAManager>(function)),
        evolution_(optimizer.analyze<ScalarEvolutionAnalysis>(function), loop) {
    const DominatorTree& dominators = optimizer.analyze<DominatorTreeAnalysis>(function);
    LoopBlocksRPO blocks(&loop);
    blocks.perform(&optimizer.analyze<LoopAnalysis>(function));
    for (BasicBlock* block : blocks) {
      for (Instruction& access : *block) {
        Value* address = getLoadStorePointerOperand(&access);
        if (address == nullptr) continue;
        // The same question that the vectorizer asks.
        const auto stride = getPtrStride(evolution_, getLoadStoreType(&access), address, &loop, dominators,
                                         DenseMap<Value*, const SCEV*>(),
                                         /*Assume=*/true, /*ShouldCheckWrap=*/false);
        accesses_.push_back(
            {&access, std::abs(stride.value_or(0)) > 1 ? evolution_.getSCEV(address) : nullptr});
      }
    }
  }

  bool has_hazard() {
    for (std::size_t first = 0; first < accesses_.size(); ++first) {
      if (accesses_[first].strided_address == nullptr) continue;
      for (std::size_t last = first + 2; last < accesses_.size(); ++last) {
        if (can_merge(accesses_[first], accesses_[last]) && is_blocked(first, last)) return true;
      }
    }
    return false;
  }

 private:
  bool can_merge(const Access& first, const Access& last) {
    return last.strided_address != nullptr &&
           first.instruction->getOpcode() == last.instruction->getOpcode() &&
           isa<SCEVConstant>(evolution_.getSE()->getMinusSCEV(first.strided_address, last.strided_address));
  }

  /// Merged loads move up to the first of them, and merged stores down to the last.
  bool is_blocked(std::size_t first, std::size_t last) {
    const bool is_store = isa<StoreInst>(accesses_[first].instruction);
    const MemoryLocation moved = MemoryLocation::get(accesses_[is_store ? first : last].instruction);
    return any_of(ArrayRef(accesses_).slice(first + 1, last - first - 1), [&](const Access& between) {
      return (is_store || isa<StoreInst>(between.instruction)) &&
             !aliases_.isNoAlias(moved, MemoryLocation::get(between.instruction));
    });
  }

  AAResults& aliases_;
  PredicatedScalarEvolution evolution_;
  SmallVector<Access> accesses_;
};

Value* freeze(Instruction& value) {
  Value* frozen = IRBuilder<>(value.getNextNode()).CreateFreeze(&value);
  value.replaceUsesWithIf(frozen, [&](Use& use) { return use.getUser() != frozen; });
  return frozen;
}

void freeze_divisions(const Loop& loop) {
  for (BasicBlock* block : loop.blocks()) {
    for (Instruction& division : make_early_inc_range(*block)) {
      if (!division.isIntDivRem() || isSafeToSpeculativelyExecute(&division)) continue;
      freeze(division);
    }
  }
}

void cut_uniform_chains(Loop& loop, const LoopInfo& loops) {
  constexpr std::uint64_t most_paths = 256;
  // For each value that is the same in all iterations, the number of paths that lead to it.
  DenseMap<const Value*, std::uint64_t> paths;
  const auto is_uniform = [&](const Value* value) {
    return paths.contains(value) || loop.isLoopInvariant(value);
  };
  LoopBlocksRPO blocks(&loop);
  blocks.perform(&loops);
  for (BasicBlock* block : blocks) {
    for (Instruction& step : make_early_inc_range(*block)) {
      if (step.getType()->isVoidTy() || !all_of(step.operand_values(), is_uniform)) continue;
      std::uint64_t count = 1;
      for (const Value* operand : step.operand_values()) count += paths.lookup(operand);
      paths[&step] = count;
      if (count > most_paths && !isa<PHINode>(step)) paths[freeze(step)] = 1;
    }
  }
}

/// The lane that a constant mask picks, if it picks just one.
std::optional<unsigned> only_lane(const Value& mask) {
  const auto* bits = dyn_cast<Constant>(&mask);
  if (bits == nullptr) return std::nullopt;
  SmallVector<unsigned> lanes;
  for (const unsigned lane : seq(cast<FixedVectorType>(mask.getType())->getNumElements())) {
    if (const Constant* bit = bits->getAggregateElement(lane); bit != nullptr && bit->isOneValue())
      lanes.push_back(lane);
  }
  return lanes.size() == 1 ? std::optional(lanes.front()) : std::nullopt;
}

}  // namespace

void avoid_vectorizer_bugs(Function& function) {
  Optimizer optimizer(*function.getParent());
  for (Loop* loop : optimizer.analyze<LoopAnalysis>(function).getLoopsInPreorder()) {
    if (!loop->isInnermost()) continue;
    if (loop->isAnnotatedParallel() && Accesses(*loop, optimizer, function).has_hazard())
      unmark_parallel(*loop);
    freeze_divisions(*loop);
    cut_uniform_chains(*loop, optimizer.analyze<LoopAnalysis>(function));
  }
}

void avoid_code_generator_bugs(Function& function) {
  using namespace PatternMatch;
  Optimizer optimizer(*function.getParent());
  const LoopInfo& loops = optimizer.analyze<LoopAnalysis>(function);
  for (Instruction& store : make_early_inc_range(instructions(function))) {
    Value* vector = nullptr;
    Value* address = nullptr;
    Value* mask = nullptr;
    if (!match(&store, m_MaskedStore(m_Value(vector), m_Value(address), m_Value(mask)))) continue;
    if (const std::optional<unsigned> lane = only_lane(*mask)) {
      IRBuilder<> builder(&store);
      Value* element = builder.CreateExtractElement(vector, *lane);
      builder.CreateAlignedStore(element, builder.CreateConstGEP1_64(element->getType(), address, *lane),
                                 Align());
      store.eraseFromParent();
    } else if (Loop* loop = loops.getLoopFor(store.getParent()); loop != nullptr && !isa<Constant>(mask)) {
      // Unrolled at link time, the loop could have constant masks again.
      loop->setLoopAlreadyUnrolled();
    }
  }
}

}  // namespace kiln::compiler::cpu

// With a barrier on each side, it does not matter which item runs an iteration, as long as the iteration uses
// nothing of the item's own. The only such things allowed are the counter, and totals that go to a fold.
#include "compiler/targets/cpu/shared_loops.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/targets/cpu/folds.hpp"
#include "compiler/uniformity.hpp"
#include "kiln/detail/abi/records.hpp"

namespace kiln::compiler::cpu {
namespace {

using namespace llvm;
using namespace PatternMatch;

/// One item's sum of `float`s starts afresh after so many terms, which keeps it as accurate as the group's
/// was.
constexpr std::uint64_t terms_in_a_row = 4096;

/// Whether `value` is that primitive along x, in an integer of 32 bits or more.
bool is_along_x(const Value* value, Primitive primitive) {
  while (isa<ZExtInst, SExtInst, TruncInst>(value) && value->getType()->getScalarSizeInBits() >= 32)
    value = cast<Instruction>(value)->getOperand(0);
  return primitive_called(*value) == primitive && dimension_of(*cast<CallInst>(value)) == 0;
}

struct SharedLoop {
  Loop* loop;
  PHINode* counter;
  /// What the counter grows by.
  Value* step;
  SmallVector<std::pair<PHINode*, Fold>, 2> totals;
  /// How the end is tested, and so in which sense the counter does not wrap.
  bool is_signed = true;
};

class Finder {
 public:
  explicit Finder(Function& function)
      : uniformity_(function),
        loops_(DominatorTree(function)),
        folds_(folds_in(function, Primitive::group_fold)) {}

  /// The first loop that would be shared if its step were the size of the group, and whose step `fits`.
  std::optional<SharedLoop> find(function_ref<bool(Value&)> fits) {
    for (Loop* loop : loops_.getLoopsInPreorder()) {
      if (std::optional<SharedLoop> shared = examine(*loop); shared && fits(*shared->step)) return shared;
    }
    return std::nullopt;
  }

 private:
  std::optional<SharedLoop> examine(Loop& loop) {
    BasicBlock* header = loop.getHeader();
    BasicBlock* before = loop.getLoopPredecessor();
    if (!loop.isInnermost() || before == nullptr || loop.getLoopLatch() == nullptr ||
        loop.getExitingBlock() != header || uniformity_.diverges(*before) ||
        uniformity_.varies(*before->getTerminator()) ||
        any_of(*header, [](const Instruction& each) { return each.mayHaveSideEffects(); })) {
      return std::nullopt;
    }
    SharedLoop shared{&loop, nullptr, nullptr, {}};
    for (PHINode& phi : header->phis()) {
      const auto* fold = find_if(folds_, [&](const Fold& each) { return each.total_of(loop) == &phi; });
      if (fold != folds_.end()) {
        shared.totals.emplace_back(&phi, *fold);
      } else if (shared.counter != nullptr || !match(phi.getIncomingValueForBlock(loop.getLoopLatch()),
                                                     m_c_Add(m_Specific(&phi), m_Value(shared.step)))) {
        return std::nullopt;
      } else {
        shared.counter = &phi;
      }
    }
    if (shared.counter == nullptr || !counts_from_own_id(shared) || !is_anonymous(shared) ||
        !can_vectorize(loop))
      return std::nullopt;
    return shared;
  }

  /// Whether `value` is the same for all items along x, and in all rounds of `loop`.
  bool is_fixed(const Value& value, const Loop& loop, int depth = 12) const {
    const auto* instruction = dyn_cast<Instruction>(&value);
    if (instruction == nullptr || (!loop.contains(instruction) && !uniformity_.varies(value))) return true;
    if (const auto primitive = primitive_called(value)) {
      if (primitive == Primitive::local_id) return dimension_of(cast<CallInst>(value)) != 0;
      if (primitive == Primitive::local_size || primitive == Primitive::group_id) return true;
    }
    const auto* load = dyn_cast<LoadInst>(instruction);
    const bool is_pure =
        isa<BinaryOperator, CastInst, CmpInst, GetElementPtrInst, SelectInst, MinMaxIntrinsic>(value);
    return depth > 0 && (is_pure || (load != nullptr && load->isSimple())) &&
           all_of(instruction->operand_values(),
                  [&](const Value* each) { return is_fixed(*each, loop, depth - 1); });
  }

  /// Whether `value` is what `is_source` accepts, plus something fixed.
  bool follows(Value& value, const Loop& loop, function_ref<bool(const Value*)> is_source) const {
    if (is_source(&value)) return true;
    Value* left = nullptr;
    Value* right = nullptr;
    if (match(&value, m_CombineOr(m_SExtLike(m_Value(left)), m_Trunc(m_Value(left)))))
      return value.getType()->getIntegerBitWidth() >= 32 && left->getType()->getIntegerBitWidth() >= 32 &&
             follows(*left, loop, is_source);
    if (!match(&value, m_AddLike(m_Value(left), m_Value(right)))) return false;
    return (is_fixed(*right, loop) && follows(*left, loop, is_source)) ||
           (is_fixed(*left, loop) && follows(*right, loop, is_source));
  }

  /// Whether the items start at consecutive values, and each goes on until it reaches one fixed end. A signed
  /// counter that wrapped would run wild in the loop as it is written. An unsigned one might just be skipped.
  bool counts_from_own_id(SharedLoop& shared) const {
    const Loop& loop = *shared.loop;
    Value* first = shared.counter->getIncomingValueForBlock(loop.getLoopPredecessor());
    CmpPredicate predicate;
    Value* moving = nullptr;
    Value* end = nullptr;
    BasicBlock* taken = nullptr;
    if (shared.counter->getType()->getIntegerBitWidth() < 32 ||
        !follows(*first, loop, [](const Value* each) { return is_along_x(each, Primitive::local_id); }) ||
        !match(loop.getHeader()->getTerminator(),
               m_Br(m_ICmp(predicate, m_Value(moving), m_Value(end)), m_BasicBlock(taken), m_BasicBlock()))) {
      return false;
    }
    CmpInst::Predicate goes_on =
        loop.contains(taken) ? CmpInst::Predicate{predicate} : CmpInst::getInversePredicate(predicate);
    if (!is_fixed(*end, loop)) {
      std::swap(moving, end);
      goes_on = CmpInst::getSwappedPredicate(goes_on);
    }
    if (!is_fixed(*end, loop) || (!ICmpInst::isLT(goes_on) && !ICmpInst::isLE(goes_on))) return false;
    if (CmpInst::isSigned(goes_on) || predicate.hasSameSign())
      return follows(*moving, loop, [&](const Value* each) { return each == shared.counter; });
    shared.is_signed = isa<SExtInst>(moving);
    return match(moving, m_ZExtOrSExtOrSelf(m_Specific(shared.counter))) &&
           (is_along_x(first, Primitive::local_id) ||
            isKnownNonNegative(first, shared.counter->getDataLayout()));
  }

  /// Whether nothing else passes into or out of the loop that tells one item from another.
  bool is_anonymous(const SharedLoop& shared) const {
    const Loop& loop = *shared.loop;
    for (BasicBlock* block : loop.blocks()) {
      for (Instruction& instruction : *block) {
        const bool is_total =
            any_of(shared.totals, [&](const auto& total) { return total.first == &instruction; });
        if (is_total) continue;
        if (any_of(instruction.users(), [&](User* user) { return !loop.contains(cast<Instruction>(user)); }))
          return false;
        if (&instruction == shared.counter) continue;
        if (const auto* call = dyn_cast<CallInst>(&instruction);
            call != nullptr && call->isConvergent() && !call->doesNotAccessMemory())
          return false;
        if (is_along_x(&instruction, Primitive::local_id)) return false;
        for (const Value* operand : instruction.operand_values()) {
          if (loop.isLoopInvariant(operand) && !is_fixed(*operand, loop)) return false;
        }
      }
    }
    return true;
  }

  /// The vectorizer must check for itself that the iterations are independent, which it can only for evenly
  /// spaced addresses. Other loops do better in lockstep, unless an atomic keeps them scalar anyway.
  static bool can_vectorize(const Loop& loop) {
    bool stores = false;
    bool is_even = true;
    for (const BasicBlock* block : loop.blocks()) {
      for (const Instruction& instruction : *block) {
        if (instruction.isAtomic()) return true;
        stores |= isa<StoreInst>(instruction);
        if (const Value* address = getLoadStorePointerOperand(&instruction))
          is_even &= is_evenly_spaced(*address, loop);
      }
    }
    return !stores || is_even;
  }

  static bool is_evenly_spaced(const Value& value, const Loop& loop, int depth = 12) {
    const auto* step = dyn_cast<Instruction>(&value);
    if (step == nullptr || !loop.contains(step) || isa<PHINode, CallInst>(step)) return true;
    if (const auto* load = dyn_cast<LoadInst>(step))
      return isa<Argument>(getUnderlyingObject(load->getPointerOperand()));
    const bool is_linear =
        isa<CastInst, GetElementPtrInst>(step) ||
        is_contained({Instruction::Add, Instruction::Sub, Instruction::Mul, Instruction::Shl},
                     step->getOpcode());
    return depth > 0 && is_linear && all_of(step->operand_values(), [&](const Value* each) {
             return is_evenly_spaced(*each, loop, depth - 1);
           });
  }

  Uniformity uniformity_;
  LoopInfo loops_;
  SmallVector<Fold> folds_;
};

/// Leaves the loop after every `terms_in_a_row` rounds, and enters it again at `entry`, from which it is
/// reached. `leaving` is where it goes when it ends, and there its totals are handed in.
void run_in_stretches(const SharedLoop& shared, BasicBlock& entry, BasicBlock& leaving) {
  BasicBlock* header = shared.loop->getHeader();
  PHINode& counter = *shared.counter;
  IRBuilder<> builder(&entry, entry.begin());
  PHINode* first = builder.CreatePHI(counter.getType(), 2);
  first->addIncoming(counter.getIncomingValueForBlock(&entry), entry.getSinglePredecessor());
  first->addIncoming(&counter, &leaving);
  counter.setIncomingValueForBlock(&entry, first);
  Value* end = builder.CreateAdd(first, ConstantInt::get(counter.getType(), terms_in_a_row));

  auto* branch = cast<BranchInst>(header->getTerminator());
  builder.SetInsertPoint(branch);
  Value* goes_on = branch->getCondition();
  if (branch->getSuccessor(0) == &leaving) {
    goes_on = builder.CreateNot(goes_on);
    branch->swapSuccessors();
  }
  branch->setCondition(builder.CreateAnd(goes_on, builder.CreateICmpNE(&counter, end)));
  Instruction* onward = leaving.getTerminator();
  IRBuilder<>(onward).CreateCondBr(goes_on, &entry, onward->getSuccessor(0));
  onward->eraseFromParent();
}

void give_to_first(SharedLoop& shared) {
  const Loop& loop = *shared.loop;
  BasicBlock* header = loop.getHeader();
  for (auto& [total, fold] : shared.totals) fold.allow_any_order(*total, loop);
  IRBuilder<> builder(loop.getLoopLatch()->getTerminator());
  Value* one = ConstantInt::get(shared.counter->getType(), 1);
  shared.counter->setIncomingValueForBlock(
      loop.getLoopLatch(), builder.CreateAdd(shared.counter, one, "", !shared.is_signed, shared.is_signed));

  BasicBlock* exit = loop.getExitBlock();
  BasicBlock* guard = SplitEdge(loop.getLoopPredecessor(), header);
  BasicBlock* entry = guard->splitBasicBlock(guard->getTerminator());
  BasicBlock* leaving = BasicBlock::Create(header->getContext(), "leaving", header->getParent());
  BasicBlock* join = BasicBlock::Create(header->getContext(), "join", header->getParent());
  header->getTerminator()->replaceSuccessorWith(exit, leaving);
  exit->replacePhiUsesWith(header, join);

  guard->getTerminator()->eraseFromParent();
  builder.SetInsertPoint(guard);
  for (auto& [total, fold] : shared.totals) fold.start(builder);
  add_barrier(builder);
  Value* id = builder.CreateCall(&declare(*header->getModule(), Primitive::local_id), builder.getInt32(0));
  builder.CreateCondBr(builder.CreateIsNull(id), entry, join);

  builder.SetInsertPoint(leaving);
  for (auto& [total, fold] : shared.totals) fold.add(builder, *total);
  builder.CreateBr(join);

  builder.SetInsertPoint(join);
  add_barrier(builder);
  for (auto& [total, fold] : shared.totals) {
    // The casts on the way to the call would use the total where the other items have none.
    Value* bits = fold.call().getArgOperand(0);
    fold.replace_with(*fold.read(builder));
    while (bits != total) {
      auto* cast = llvm::cast<Instruction>(bits);
      bits = cast->getOperand(0);
      cast->eraseFromParent();
    }
  }
  if (!shared.totals.empty()) add_barrier(builder);
  builder.CreateBr(exit);
  if (any_of(shared.totals, [](const auto& total) { return total.second.is_float_sum(); }))
    run_in_stretches(shared, *entry, *leaving);
}

}  // namespace

void give_loops_to_first(Function& function, std::uint32_t width) {
  const auto is_size = [&](Value& step) {
    return is_along_x(&step, Primitive::local_size) || (width != 0 && match(&step, m_SpecificInt(width)));
  };
  for (;;) {
    Finder finder(function);
    std::optional<SharedLoop> shared = finder.find(is_size);
    if (!shared) return;
    give_to_first(*shared);
  }
}

std::uint32_t step_of_shared_loops(Function& function) {
  const auto is_likely_size = [](Value& step) {
    const auto* constant = dyn_cast<ConstantInt>(&step);
    return constant != nullptr && constant->getValue().ugt(1) &&
           constant->getValue().ule(detail::max_group_items);
  };
  const std::optional<SharedLoop> shared = Finder(function).find(is_likely_size);
  return shared ? cast<ConstantInt>(shared->step)->getZExtValue() : 0;
}

}  // namespace kiln::compiler::cpu

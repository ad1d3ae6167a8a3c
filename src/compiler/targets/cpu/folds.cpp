#include "compiler/targets/cpu/folds.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/primitives.hpp"
#include "compiler/rewrite.hpp"

namespace kiln::compiler::cpu {
namespace {

using namespace llvm;
using namespace PatternMatch;
using detail::FoldOp;
using detail::FoldType;

using Chain = SmallSetVector<Instruction*, 8>;

/// `total`, and all in the loop that depends on it.
Chain chain_of(PHINode& total, const Loop& loop) {
  Chain chain;
  chain.insert(&total);
  for (std::size_t next = 0; next < chain.size(); ++next) {
    for (User* user : chain[next]->users()) {
      if (loop.contains(cast<Instruction>(user))) chain.insert(cast<Instruction>(user));
    }
  }
  return chain;
}

/// Whether `step` passes on a value of the chain, perhaps with a term added that is not of it.
bool only_adds(const Instruction& step, const Chain& chain) {
  const auto in_chain = [&](const Value* value) {
    return isa<Instruction>(value) && chain.contains(const_cast<Instruction*>(cast<Instruction>(value)));
  };
  const auto is = [&](unsigned operand) { return in_chain(step.getOperand(operand)); };
  if (isa<PHINode>(step)) return all_of(step.operand_values(), in_chain);
  if (isa<SelectInst>(step)) return !is(0) && is(1) && is(2);
  if (match(&step, m_Intrinsic<Intrinsic::fmuladd>())) return !is(0) && !is(1);
  if (step.getOpcode() == Instruction::Sub || step.getOpcode() == Instruction::FSub) return !is(1);
  return (step.getOpcode() == Instruction::Add || step.getOpcode() == Instruction::FAdd) && is(0) != is(1);
}

}  // namespace

void add_barrier(IRBuilder<>& builder) {
  builder.CreateCall(&declare(*builder.GetInsertBlock()->getModule(), Primitive::barrier))
      ->setCannotDuplicate();
}

SmallVector<Fold> folds_in(Function& function, Primitive primitive) {
  SmallVector<Fold> folds;
  for (CallInst* call : calls_to(*function.getParent(), primitive)) {
    if (call->getFunction() == &function) folds.emplace_back(*call);
  }
  return folds;
}

Fold::Fold(CallInst& call) : call_(&call) {
  const auto constant = [&](unsigned argument) {
    return cast<ConstantInt>(call.getArgOperand(argument))->getZExtValue();
  };
  op_ = static_cast<FoldOp>(constant(1));
  const auto type = static_cast<FoldType>(constant(2));
  LLVMContext& context = call.getContext();
  const bool is_wide =
      type == FoldType::float64 || type == FoldType::signed64 || type == FoldType::unsigned64;
  type_ = IntegerType::get(context, is_wide ? 64 : 32);
  if (type == FoldType::float32 || type == FoldType::float64)
    type_ = is_wide ? Type::getDoubleTy(context) : Type::getFloatTy(context);
  is_signed_ = type == FoldType::signed32 || type == FoldType::signed64;
}

Intrinsic::ID Fold::extremum() const {
  const bool greater = op_ == FoldOp::maximum;
  if (type_->isFloatingPointTy()) return greater ? Intrinsic::maximum : Intrinsic::minimum;
  if (is_signed_) return greater ? Intrinsic::smax : Intrinsic::smin;
  return greater ? Intrinsic::umax : Intrinsic::umin;
}

PHINode* Fold::total_of(const Loop& loop) const {
  Instruction* user = call_;
  Value* value = call_->getArgOperand(0);
  while (isa<ZExtInst, BitCastInst>(value) && value->hasOneUse()) {
    user = cast<Instruction>(value);
    value = user->getOperand(0);
  }
  auto* total = dyn_cast<PHINode>(value);
  if (total == nullptr || total->getParent() != loop.getHeader() || total->getType() != type_ ||
      loop.contains(call_) || loop.getLoopLatch() == nullptr || loop.getLoopPredecessor() == nullptr) {
    return nullptr;
  }
  for (Instruction* step : chain_of(*total, loop)) {
    const auto is_expected = [&](User* each) {
      return each == user || loop.contains(cast<Instruction>(each));
    };
    if (!all_of(step->users(), is_expected)) return nullptr;
  }
  bool keeps_nan = false;
  return (op_ == FoldOp::plus ? is_sum(*total, loop) : extremum_term(*total, loop, keeps_nan) != nullptr)
             ? total
             : nullptr;
}

bool Fold::is_sum(PHINode& total, const Loop& loop) const {
  const auto* first = dyn_cast<Constant>(total.getIncomingValueForBlock(loop.getLoopPredecessor()));
  auto* next = dyn_cast<Instruction>(total.getIncomingValueForBlock(loop.getLoopLatch()));
  const Chain chain = chain_of(total, loop);
  return first != nullptr && first->isZeroValue() && chain.contains(next) &&
         all_of(drop_begin(chain), [&](const Instruction* step) { return only_adds(*step, chain); });
}

Value* Fold::extremum_term(PHINode& total, const Loop& loop, bool& keeps_nan) const {
  // Every item starts from this value, which it does no harm to count more than once.
  Value* first = total.getIncomingValueForBlock(loop.getLoopPredecessor());
  if (!isa<ConstantInt>(first) && !match(first, m_NonNaN())) return nullptr;
  Value* next = total.getIncomingValueForBlock(loop.getLoopLatch());
  const std::size_t steps = chain_of(total, loop).size();
  const bool greater = op_ == FoldOp::maximum;
  Value* term = nullptr;
  if (const auto* call = dyn_cast<IntrinsicInst>(next); call != nullptr && steps == 2) {
    keeps_nan = call->getIntrinsicID() == extremum();
    if (!keeps_nan && call->getIntrinsicID() != (greater ? Intrinsic::maxnum : Intrinsic::minnum))
      return nullptr;
    term = call->getArgOperand(call->getArgOperand(0) == &total ? 1 : 0);
    return term != &total && is_contained(call->args(), &total) ? term : nullptr;
  }

  Value* test = nullptr;
  Value* comparison = nullptr;
  CmpPredicate predicate;
  const bool takes_if_true = match(next, m_Select(m_Value(test), m_Value(term), m_Specific(&total)));
  if (!takes_if_true && !match(next, m_Select(m_Value(test), m_Specific(&total), m_Value(term))))
    return nullptr;
  const auto is_nan = m_SpecificFCmp(CmpInst::FCMP_UNO, m_Specific(term), m_NonNaN());
  keeps_nan = takes_if_true && match(test, m_c_LogicalOr(m_Value(comparison), is_nan));
  if (!keeps_nan) comparison = test;
  if (term == &total || steps != (keeps_nan ? 4 : 3)) return nullptr;
  if (!match(comparison, m_FCmp(predicate, m_Specific(term), m_Specific(&total)))) {
    if (!match(comparison, m_FCmp(predicate, m_Specific(&total), m_Specific(term)))) return nullptr;
    predicate = CmpInst::getSwappedPredicate(predicate);
  }
  const CmpInst::Predicate takes =
      takes_if_true ? CmpInst::Predicate{predicate} : CmpInst::getInversePredicate(predicate);
  const bool is_right = greater ? takes == CmpInst::FCMP_OGT || takes == CmpInst::FCMP_OGE
                                : takes == CmpInst::FCMP_OLT || takes == CmpInst::FCMP_OLE;
  return is_right ? term : nullptr;
}

void Fold::allow_any_order(PHINode& total, const Loop& loop) const {
  if (op_ == FoldOp::plus) {
    for (Instruction* step : chain_of(total, loop)) {
      if (isa<FPMathOperator>(step)) step->setHasAllowReassoc(true);
      // In another order, a sum of integers may overflow on the way.
      if (isa<OverflowingBinaryOperator>(step)) step->dropPoisonGeneratingFlags();
    }
    return;
  }
  if (!type_->isFloatingPointTy()) return;
  bool keeps_nan = false;
  Value* term = extremum_term(total, loop, keeps_nan);
  IRBuilder<> builder(cast<Instruction>(total.getIncomingValueForBlock(loop.getLoopLatch())));
  if (!keeps_nan) {
    // A NaN becomes the first value, which changes nothing. A select would be merged with the step below.
    term =
        builder.CreateBinaryIntrinsic(op_ == FoldOp::maximum ? Intrinsic::maximumnum : Intrinsic::minimumnum,
                                      term, total.getIncomingValueForBlock(loop.getLoopPredecessor()));
    FastMathFlags flags;
    flags.setNoNaNs();
    flags.setNoSignedZeros();
    builder.setFastMathFlags(flags);
  }
  const Intrinsic::ID ignoring_nan = op_ == FoldOp::maximum ? Intrinsic::maxnum : Intrinsic::minnum;
  total.setIncomingValueForBlock(
      loop.getLoopLatch(),
      builder.CreateBinaryIntrinsic(keeps_nan ? extremum() : ignoring_nan, &total, term));
}

void Fold::start(IRBuilder<>& builder) {
  shared_ =
      new GlobalVariable(*call_->getModule(), type_, false, GlobalValue::ExternalLinkage, nullptr, "fold");
  Constant* identity = nullptr;
  if (op_ == FoldOp::plus) {
    identity =
        ConstantExpr::getBinOpIdentity(type_->isIntegerTy() ? Instruction::Add : Instruction::FAdd, type_);
  } else {
    identity = type_->isIntegerTy() ? ConstantExpr::getIntrinsicIdentity(extremum(), type_)
                                    : ConstantFP::getInfinity(type_, op_ == FoldOp::maximum);
  }
  builder.CreateStore(identity, shared_);
}

void Fold::add(IRBuilder<>& builder, Value& value) const {
  Value* total = read(builder);
  if (op_ != FoldOp::plus) {
    total = builder.CreateBinaryIntrinsic(extremum(), total, &value);
  } else if (type_->isIntegerTy()) {
    total = builder.CreateAdd(total, &value);
  } else {
    total = builder.CreateFAdd(total, &value);
    cast<Instruction>(total)->setHasAllowReassoc(true);
  }
  builder.CreateStore(total, shared_);
}

Value* Fold::read(IRBuilder<>& builder) const { return builder.CreateLoad(type_, shared_); }

void Fold::replace_with(Value& total) const {
  IRBuilder<> builder(call_);
  add_barrier(builder);
  Value* bits = builder.CreateBitCast(&total, builder.getIntNTy(type_->getPrimitiveSizeInBits()));
  replace(*call_, builder.CreateZExt(bits, call_->getType()));
}

void Fold::lower() {
  IRBuilder<> builder(call_);
  start(builder);
  add_barrier(builder);
  Value* bits =
      builder.CreateTrunc(call_->getArgOperand(0), builder.getIntNTy(type_->getPrimitiveSizeInBits()));
  add(builder, *builder.CreateBitCast(bits, type_));
  add_barrier(builder);
  replace_with(*read(builder));
}

void lower_subgroup_folds(Function& function) {
  const SmallVector<Fold> folds = folds_in(function, Primitive::subgroup_fold);
  if (folds.empty()) return;
  const LoopInfo loops((DominatorTree(function)));
  for (const Fold& fold : folds) {
    for (const Loop* loop : loops.getLoopsInPreorder()) {
      if (PHINode* total = fold.total_of(*loop)) fold.allow_any_order(*total, *loop);
    }
    replace(fold.call(), fold.call().getArgOperand(0));
  }
}

void lower_group_folds(Function& function) {
  for (Fold& fold : folds_in(function, Primitive::group_fold)) fold.lower();
}

}  // namespace kiln::compiler::cpu

#include "compiler/derivative/edges.hpp"

#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/derivative/needs.hpp"
#include "compiler/optimize.hpp"
#include "compiler/rewrite.hpp"

namespace kiln::compiler::derivative {
namespace {

using namespace llvm;
using namespace PatternMatch;

/// A constant up to this is taken for the start of an axis, and any other bound for its end.
constexpr std::int64_t near_start = 8;

/// The sign of the one index in the polynomial; 0 unless that is just added or subtracted.
std::int64_t direction_of(const Polynomial& value) {
  std::int64_t direction = 0;
  for (const auto& [factors, coefficient] : value.terms) {
    if (!factors.unknowns.empty()) return 0;
    if (factors.axis == Factors::no_axis) continue;
    if (direction != 0 || !factors.words.empty() || std::abs(coefficient) != 1) return 0;
    direction = coefficient;
  }
  return direction;
}

class Trimmer {
 public:
  Trimmer(Function& iteration, Assumptions& assumptions)
      : joins_(iteration), controllers_(find_controllers(iteration, joins_)), assumptions_(assumptions) {}

  bool has_changed() const { return has_changed_; }

  /// Simplifies what an address is computed from.
  void trim(Value* value) {
    auto* instruction = dyn_cast<Instruction>(value);
    if (instruction == nullptr || !value->getType()->isIntOrPtrTy() || !seen_.insert(value).second) return;
    if (auto* phi = dyn_cast<PHINode>(value)) {
      for (BasicBlock* from : phi->blocks()) trim_branches(*from, phi->getParent());
    }
    // A load from a table of flags has an address too.
    for (unsigned k = 0; k < instruction->getNumOperands(); ++k) trim(instruction->getOperand(k));
    evaluator_.ranges.clear();
    evaluator_.forget();
    if (Value* simpler = simplified(*instruction)) {
      instruction->replaceAllUsesWith(simpler);
      assumptions_.not_negative.merge(evaluator_.ranges);
      has_changed_ = true;
    }
  }

  /// Decides the branches that a block depends on, but for those that `join` depends on too.
  void trim_branches(BasicBlock& block, BasicBlock* join = nullptr) {
    for (Instruction* branch : controllers_.lookup(&block)) {
      if (is_contained(controllers_.lookup(join), branch) || !seen_.insert(branch).second) continue;
      trim(branch->getOperand(0));
      trim_branches(*branch->getParent(), join);
    }
  }

 private:
  Value* simplified(Instruction& instruction) {
    if (!instruction.getType()->isIntegerTy() || instruction.getNumOperands() < 2) return nullptr;
    Value* a = instruction.getOperand(0);
    Value* b = instruction.getOperand(1);
    if (auto* test = dyn_cast<ICmpInst>(&instruction)) {
      const std::optional<bool> holds = decide(test->getPredicate(), a, b);
      return holds ? ConstantInt::getBool(test->getType(), *holds) : nullptr;
    }
    if (auto* extremum = dyn_cast<MinMaxIntrinsic>(&instruction)) {
      const std::optional<bool> holds = decide(extremum->getPredicate(), a, b, /*may_tie=*/true);
      return !holds ? nullptr : *holds ? a : b;
    }
    if (match(&instruction, m_Intrinsic<Intrinsic::abs>())) {
      const std::optional<bool> holds =
          decide(ICmpInst::ICMP_SGT, a, Constant::getNullValue(a->getType()), true);
      return !holds ? nullptr : *holds ? a : IRBuilder<>(&instruction).CreateNeg(a);
    }
    if (match(&instruction, m_IRem(m_Value(), m_Value()))) return unwrapped(instruction, a, b, 0);
    if (instruction.getOpcode() != Instruction::And || instruction.getType()->isIntegerTy(1)) return nullptr;
    Value* first = unwrapped(instruction, a, b, 1);
    return first != nullptr ? first : unwrapped(instruction, b, a, 1);
  }

  std::optional<bool> decide(ICmpInst::Predicate predicate, Value* a, Value* b, bool may_tie = false) {
    if (!a->getType()->isIntegerTy()) return std::nullopt;
    const std::optional<Polynomial> left = evaluator_.exactly(a, !ICmpInst::isUnsigned(predicate));
    const std::optional<Polynomial> right = evaluator_.exactly(b, !ICmpInst::isUnsigned(predicate));
    const std::int64_t direction = left && right ? direction_of(*left - *right) : 0;
    if (direction == 0) return std::nullopt;
    const Polynomial difference = *left - *right;
    const std::optional<std::int64_t> bound = (difference.part(Factors::no_axis) * -direction).as_constant();
    const std::int64_t sign = bound && *bound <= near_start ? direction : -direction;
    const auto holds_at = [&](std::int64_t at) {
      return ICmpInst::compare(APInt(8, 1 + at), APInt(8, 1), predicate);
    };
    const bool includes_zero = may_tie || holds_at(0) == holds_at(sign);
    assumptions_.not_negative.insert(difference * sign - Polynomial::constant(includes_zero ? 0 : 1));
    return holds_at(sign);
  }

  /// `index` modulo a period, which is `bound` plus `more`.
  Value* unwrapped(Instruction& operation, Value* index, Value* bound, std::int64_t more) {
    const bool is_signed = operation.getOpcode() != Instruction::URem;
    const std::optional<Polynomial> whole = evaluator_.exactly(index, is_signed);
    std::optional<Polynomial> period = evaluator_.exactly(bound, is_signed);
    if (!whole || !period || period->has_index() || direction_of(*whole) != 1) return nullptr;
    period = *period + Polynomial::constant(more);
    const std::optional<std::int64_t> fixed = period->as_constant();
    // A short period picks a colour, and the longest is a cast.
    if (fixed && (*fixed <= near_start || *fixed > INT32_MAX)) return nullptr;
    const auto& [factors, coefficient] = *period->terms.rbegin();
    const std::int64_t turns = (whole->coefficient(factors) + (fixed ? *fixed / 2 : 0)) / coefficient;
    if (turns < 0) return nullptr;
    const Polynomial rest = *whole - *period * turns;
    assumptions_.not_negative.insert({rest, *period - rest - Polynomial::constant(1)});
    if (more != 0) assumptions_.powers_of_two.insert(*period);
    IRBuilder<> builder(&operation);
    Value* length = builder.CreateAdd(bound, ConstantInt::get(bound->getType(), more));
    return builder.CreateSub(index, builder.CreateMul(length, ConstantInt::get(bound->getType(), turns)));
  }

  PostDominatorTree joins_;
  Controllers controllers_;
  Assumptions& assumptions_;
  Evaluator evaluator_;
  SmallPtrSet<Value*, 32> seen_;
  bool has_changed_ = false;
};

/// Returns whether it has changed anything.
bool trim_once(Function& iteration, unsigned rank, ArrayRef<detail::OperandFacts> operands,
               Assumptions& assumptions) {
  Memory memory(iteration, operands);
  Trimmer trimmer(iteration, assumptions);
  SmallVector<Instruction*> accesses = instructions_of(iteration);
  erase_if(accesses, [&](Instruction* each) {
    return !isa<LoadInst, StoreInst>(each) || !is_real(each->getAccessType()) ||
           !Memory::any_is(memory.regions_of(address_of(*each)), Region::Kind::operand);
  });
  for (Instruction* access : accesses) trimmer.trim(address_of(*access));
  if (trimmer.has_changed()) return true;

  // Where an operand is mostly indexed evenly, its other accesses are likely to be for a boundary.
  Evaluator evaluator;
  SmallPtrSet<const Region*, 8> even;
  SmallVector<std::pair<Instruction*, const Region*>> uneven;
  for (Instruction* access : accesses) {
    const std::optional<Address> address = evaluator.address_of(address_of(*access), memory);
    if (address && is_regular(address->bytes, rank)) {
      even.insert(address->operand);
    } else if (address && address->bytes.is_known()) {
      uneven.emplace_back(access, address->operand);
    }
  }
  for (const auto& [access, operand] : uneven) {
    if (even.contains(operand)) trimmer.trim_branches(*access->getParent());
  }
  return trimmer.has_changed();
}

}  // namespace

bool is_regular(const Polynomial& address, unsigned rank) {
  return address.is_known() && all_of(seq<int>(static_cast<int>(rank)),
                                      [&](int axis) { return !address.part(axis).terms.empty(); });
}

void leave_out_edges(Kernel& iteration, unsigned rank, ArrayRef<detail::OperandFacts> operands,
                     Assumptions& assumptions) {
  constexpr int most_rounds = 6;
  for (int round = 0; round < most_rounds && trim_once(iteration.entry(), rank, operands, assumptions);
       ++round)
    clean_up(*iteration.module);
}

}  // namespace kiln::compiler::derivative

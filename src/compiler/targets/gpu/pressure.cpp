#include "compiler/targets/gpu/pressure.hpp"

#include <vector>

#include <llvm/ADT/DenseSet.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Instructions.h>

namespace kiln::compiler {
namespace {

using namespace llvm;
using Order = std::vector<Instruction*>;

/// Below this, loads that start early are worth their registers.
constexpr std::uint64_t crowded_registers = 96;

std::uint64_t registers_of(const Instruction& value) {
  return value.getType()->isSized()
             ? divideCeil(value.getDataLayout().getTypeStoreSize(value.getType()).getFixedValue(), 4)
             : 0;
}

/// The most that the block's own values take at once.
std::uint64_t peak_registers(const Order& order) {
  const BasicBlock* block = order.front()->getParent();
  DenseSet<const Instruction*> alive;
  std::uint64_t registers = 0, peak = 0;
  const auto keep = [&](const Value* value) {
    const auto* own = dyn_cast<Instruction>(value);
    if (own != nullptr && own->getParent() == block && alive.insert(own).second)
      registers += registers_of(*own);
  };
  for (const Instruction* instruction : order) {
    if (instruction->isUsedOutsideOfBlock(block)) keep(instruction);
  }
  for (const Instruction* instruction : reverse(order)) {
    if (alive.erase(instruction)) registers -= registers_of(*instruction);
    for (const Value* operand : instruction->operand_values()) keep(operand);
    peak = std::max(peak, registers);
  }
  return peak;
}

bool may_wait(const Instruction& instruction) {
  const auto* call = dyn_cast<CallBase>(&instruction);
  return !instruction.mayHaveSideEffects() && !instruction.isAtomic() && !instruction.isTerminator() &&
         !isa<AllocaInst>(instruction) && (call == nullptr || !call->isConvergent());
}

class LateOrder {
 public:
  explicit LateOrder(const Order& given) {
    for (Instruction* instruction : given) {
      if (may_wait(*instruction)) {
        std::size_t depth = 0;
        for (Value* operand : instruction->operand_values()) {
          depth = std::max(depth, waiting_.lookup(dyn_cast<Instruction>(operand)));
        }
        waiting_[instruction] = depth + 1;
        if (instruction->mayReadFromMemory() && !instruction->hasMetadata(LLVMContext::MD_invariant_load))
          reads_.push_back(instruction);
        continue;
      }
      put_operands(*instruction);
      for (Instruction* earlier : instruction->isTerminator() ? given : std::exchange(reads_, {}))
        put(*earlier);
      order.push_back(instruction);
    }
  }

  Order order;

 private:
  void put(Instruction& instruction) {
    if (!waiting_.erase(&instruction)) return;
    put_operands(instruction);
    order.push_back(&instruction);
  }

  void put_operands(Instruction& user) {
    SmallVector<std::pair<std::size_t, Instruction*>, 4> operands;
    for (Value* operand : user.operand_values()) {
      const auto found = waiting_.find(dyn_cast<Instruction>(operand));
      if (found != waiting_.end()) operands.emplace_back(found->second, found->first);
    }
    // The longest chain first, so that nothing is held while it runs (Sethi and Ullman, 1970).
    std::sort(operands.begin(), operands.end(),
              [](const auto& a, const auto& b) { return a.first > b.first; });
    for (Instruction* operand : make_second_range(operands)) put(*operand);
  }

  /// With the length of the longest chain that each one ends.
  DenseMap<Instruction*, std::size_t> waiting_;
  Order reads_;
};

}  // namespace

void relieve_register_pressure(Function& entry, Optimizer& optimizer) {
  const LoopInfo& loops = optimizer.analyze<LoopAnalysis>(entry);
  for (BasicBlock& block : entry) {
    if (loops.getLoopFor(&block) != nullptr) continue;
    Order given;
    for (Instruction& instruction : make_range(block.getFirstNonPHIIt(), block.end()))
      given.push_back(&instruction);
    const std::uint64_t peak = peak_registers(given);
    if (peak < crowded_registers) continue;
    const LateOrder late(given);
    if (peak_registers(late.order) >= peak) continue;
    for (Instruction* instruction : drop_end(late.order))
      instruction->moveBefore(block.getTerminator()->getIterator());
  }
}

}  // namespace kiln::compiler

#include "compiler/targets/ptx/class_tests.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/rewrite.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

/// One sector of memory, which the load of the vtable mostly brings anyway.
constexpr std::int64_t most_early_bytes = 32;

bool is_load_of_argument(const Value* value) {
  const auto* load = dyn_cast<LoadInst>(value->stripPointerCasts());
  return load != nullptr && isa<Argument>(getUnderlyingObject(load->getPointerOperand(), 0));
}

bool is_load_from_memory(const Value* value) { return isa<LoadInst>(value) && !is_load_of_argument(value); }

/// Whether it loads a pointer only to compare it with host addresses, which are among the arguments.
bool is_class_test(const LoadInst& load) {
  return load.getType()->isPointerTy() && all_of(load.users(), [](const User* user) {
           return isa<ICmpInst>(user) && any_of(user->operand_values(), is_load_of_argument);
         });
}

/// What the block does to find the address, back to the loads that it needs.
SetVector<Instruction*> steps_to(LoadInst& load) {
  SetVector<Instruction*> steps;
  const auto add_operands = [&](Instruction& user) {
    for (Value* operand : user.operand_values()) {
      auto* step = dyn_cast<Instruction>(operand);
      if (step != nullptr && step->getParent() == load.getParent() && !isa<PHINode>(step)) steps.insert(step);
    }
  };
  add_operands(load);
  for (std::size_t next = 0; next < steps.size(); ++next) {
    if (!isa<LoadInst, CallInst>(steps[next])) add_operands(*steps[next]);
  }
  return steps;
}

/// Puts the load, and the arithmetic on its pointer, behind an instruction that ptxas moves nothing across.
void hold_back(LoadInst& load, const SetVector<Instruction*>& steps, ArrayRef<Instruction*> earlier) {
  Instruction* first = &load;
  const auto is_ahead = [&](User* user) {
    return cast<Instruction>(user)->getParent() == first->getParent() &&
           cast<Instruction>(user)->comesBefore(first);
  };
  for (Instruction* step : reverse(earlier)) {
    if (steps.contains(step) && isa<GetElementPtrInst, CastInst, BinaryOperator>(step) &&
        none_of(step->users(), is_ahead)) {
      step->moveBefore(first->getIterator());
      first = step;
    }
  }
  // It only counts an event for profilers.
  IRBuilder<> builder(first);
  builder.CreateCall(InlineAsm::get(FunctionType::get(builder.getVoidTy(), false), "pmevent 0;", "~{memory}",
                                    /*hasSideEffects=*/true));
}

/// A report starts by claiming the queue's record: see passes/failures.cpp.
bool reports_failure(const BasicBlock& start) {
  const BasicBlock* block = &start;
  for (int hops = 0; hops < 4 && block != nullptr; ++hops, block = block->getSingleSuccessor()) {
    if (any_of(*block, IsaPred<AtomicCmpXchgInst>)) return true;
  }
  return false;
}

/// The first block of each class's code, if the vtable's block ends with the tests, they alone lead there,
/// and any other class is a failure.
SmallVector<BasicBlock*> branches_on(LoadInst& vtable) {
  using namespace PatternMatch;
  SmallVector<BasicBlock*> branches;
  BasicBlock* matched = nullptr;
  BasicBlock* other = nullptr;
  for (BasicBlock* test = vtable.getParent();
       match(test->getTerminator(),
             m_Br(m_c_SpecificICmp(ICmpInst::ICMP_EQ, m_Specific(&vtable), m_Value()), matched, other));
       test = other) {
    const auto after = test == vtable.getParent() ? std::next(vtable.getIterator()) : test->begin();
    if (matched->getSinglePredecessor() != test ||
        (!branches.empty() && test->getSinglePredecessor() == nullptr) ||
        std::any_of(after, test->end(), std::mem_fn(&Instruction::mayWriteToMemory))) {
      return {};
    }
    branches.push_back(matched);
  }
  return !branches.empty() && reports_failure(*other) ? branches : SmallVector<BasicBlock*>();
}

/// Loads the members that objects of all the classes have together with the vtable, and not after it.
void load_members_early(LoadInst& vtable) {
  const MDNode* type = vtable.getMetadata(LLVMContext::MD_tbaa);
  if (type == nullptr || !type->isTBAAVtableAccess()) return;
  const DataLayout& layout = vtable.getDataLayout();
  std::int64_t start = 0;
  const Value* object = GetPointerBaseWithConstantOffset(vtable.getPointerOperand(), start, layout);
  const auto end_of = [&](LoadInst* member, std::int64_t offset) {
    return offset + static_cast<std::int64_t>(layout.getTypeStoreSize(member->getType()));
  };
  SmallVector<std::pair<LoadInst*, std::int64_t>> members;
  std::int64_t common_bytes = most_early_bytes;
  for (BasicBlock* branch : branches_on(vtable)) {
    std::int64_t bytes = 0;
    for (Instruction& instruction : *branch) {
      if (instruction.mayHaveSideEffects()) break;
      std::int64_t offset = 0;
      auto* member = dyn_cast<LoadInst>(&instruction);
      if (member != nullptr &&
          GetPointerBaseWithConstantOffset(member->getPointerOperand(), offset, layout) == object &&
          offset > start) {
        members.emplace_back(member, offset - start);
        bytes = std::max(bytes, end_of(member, offset - start));
      }
    }
    common_bytes = std::min(common_bytes, bytes);
  }
  IRBuilder<> builder(vtable.getNextNode());
  DenseMap<std::pair<std::int64_t, Type*>, Value*> early;
  for (const auto& [member, offset] : members) {
    if (end_of(member, offset) > common_bytes) continue;
    Value*& value = early[{offset, member->getType()}];
    if (value == nullptr) {
      // Another class may be less aligned than this one.
      value = builder.CreateAlignedLoad(
          member->getType(), builder.CreatePtrAdd(vtable.getPointerOperand(), builder.getInt64(offset)),
          std::min(member->getAlign(), commonAlignment(vtable.getAlign(), offset)));
    }
    replace(*member, value);
  }
}

}  // namespace

void order_class_tests(Function& entry) {
  SmallVector<WeakVH> tests;
  for (LoadInst* load : instructions_of<LoadInst>(entry)) {
    if (is_class_test(*load)) tests.emplace_back(load);
  }
  for (Value* test : tests) {
    auto* load = cast_or_null<LoadInst>(test);
    if (load == nullptr) continue;
    load_members_early(*load);
    const SetVector<Instruction*> steps = steps_to(*load);
    const SmallVector<Instruction*> earlier(
        make_pointer_range(make_range(load->getParent()->begin(), load->getIterator())));
    const auto could_wait = [&](Instruction* other) {
      return is_load_from_memory(other) && !steps.contains(other);
    };
    if (any_of(steps, is_load_from_memory) && any_of(earlier, could_wait)) hold_back(*load, steps, earlier);
  }
}

}  // namespace kiln::compiler

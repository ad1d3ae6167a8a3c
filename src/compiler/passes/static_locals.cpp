#include "compiler/passes/static_locals.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/passes/exceptions.hpp"
#include "compiler/rewrite.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

/// The front end's test of whether a static local variable has its value.
struct GuardTest {
  LoadInst* load;
  BranchInst* branch;

  std::string initializer_name() const {
    return (initializer_prefix + load->getPointerOperand()->getName()).str();
  }
  BasicBlock* initializing() const { return branch->getSuccessor(0); }
  BasicBlock* done() const { return branch->getSuccessor(1); }
};

SmallVector<GuardTest> guard_tests(Module& module) {
  using namespace PatternMatch;
  SmallVector<GuardTest> tests;
  for (GlobalVariable& guard : module.globals()) {
    if (!guard.getName().starts_with("_ZGVZ") || guard.isThreadLocal()) continue;
    for (User* user : guard.users()) {
      auto* load = dyn_cast<LoadInst>(user);
      auto* branch = load != nullptr ? dyn_cast<BranchInst>(load->getParent()->getTerminator()) : nullptr;
      if (branch != nullptr && branch->isConditional() &&
          match(branch->getCondition(), m_SpecificICmp(ICmpInst::ICMP_EQ, m_Value(), m_Zero())))
        tests.push_back({load, branch});
    }
  }
  return tests;
}

SetVector<const Constant*> reached_from(ArrayRef<Function*> entries) {
  SetVector<const Constant*> reached(entries.begin(), entries.end());
  const auto add_operands = [&](const User& user) {
    for (const Value* operand : user.operand_values()) {
      if (isa_and_present<Constant>(operand) && !isa<ConstantData>(operand))
        reached.insert(cast<Constant>(operand));
    }
  };
  for (std::size_t next = 0; next < reached.size(); ++next) {
    add_operands(*reached[next]);
    if (const auto* function = dyn_cast<Function>(reached[next]))
      for_each(instructions(*function), add_operands);
  }
  return reached;
}

/// The blocks that initialize the variable, unless something throws.
SetVector<BasicBlock*> blocks_of(const GuardTest& test) {
  SetVector<BasicBlock*> blocks;
  blocks.insert(test.initializing());
  for (std::size_t next = 0; next < blocks.size(); ++next) {
    for (BasicBlock* successor : successors(blocks[next])) {
      if (successor != test.done() && !successor->isLandingPad()) blocks.insert(successor);
    }
  }
  return blocks;
}

/// Whether the blocks use a parameter, or a variable or a value from the rest of their function.
bool need_their_function(const SetVector<BasicBlock*>& blocks, const DominatorTree& dominators) {
  const auto is_inside = [&](User* user) {
    return dominators.dominates(blocks.front(), cast<Instruction>(user)->getParent());
  };
  const auto is_foreign = [&](Value* operand) {
    if (isa<AllocaInst>(operand)) return !all_of(operand->users(), is_inside);
    return isa<Argument>(operand) || (isa<Instruction>(operand) && !is_inside(cast<Instruction>(operand)));
  };
  return any_of(blocks, [&](BasicBlock* block) {
    return any_of(*block, [&](Instruction& each) { return any_of(each.operand_values(), is_foreign); });
  });
}

/// Where an exception goes. It leaves the variable for the next launch to try again.
BasicBlock* make_landing_pad(Function& function, Value& guard) {
  IRBuilder<> builder(BasicBlock::Create(function.getContext(), "", &function));
  LandingPadInst* exception =
      builder.CreateLandingPad(StructType::get(builder.getPtrTy(), builder.getInt32Ty()), 0);
  exception->setCleanup(true);
  if (Function* abort = function.getParent()->getFunction("__cxa_guard_abort"))
    builder.CreateCall(abort, &guard);
  builder.CreateResume(exception);
  return builder.GetInsertBlock();
}

/// Whether the variable is one that kernels are unlikely to read, such as a container or a singleton.
bool owns_memory(const SetVector<BasicBlock*>& blocks) {
  return any_of(blocks, [](const BasicBlock* block) {
    return any_of(*block, [](const Instruction& each) {
      const auto* call = dyn_cast<CallBase>(&each);
      const StringRef name = call != nullptr ? call->getCalledOperand()->getName() : "";
      return name == "__cxa_atexit" || name.starts_with("_Znw") || name.starts_with("_Zna");
    });
  });
}

void outline(const GuardTest& test, bool is_reached) {
  Function& source = *test.load->getFunction();
  const SetVector<BasicBlock*> blocks = blocks_of(test);
  if ((!is_reached && owns_memory(blocks)) || need_their_function(blocks, DominatorTree(source))) return;
  Function& function =
      *Function::Create(FunctionType::get(Type::getVoidTy(source.getContext()), false),
                        GlobalValue::InternalLinkage, test.initializer_name(), source.getParent());
  for (const Attribute& attribute : source.getAttributes().getFnAttrs()) {
    if (attribute.isStringAttribute()) function.addFnAttr(attribute);
  }
  function.setUWTableKind(UWTableKind::Default);
  if (source.hasPersonalityFn()) function.setPersonalityFn(source.getPersonalityFn());

  ValueToValueMapTy copies;
  IRBuilder<> builder(BasicBlock::Create(source.getContext(), "", &function));
  for (AllocaInst* variable : instructions_of<AllocaInst>(source)) {
    if (variable->isStaticAlloca()) copies[variable] = builder.Insert(variable->clone());
  }
  SmallVector<BasicBlock*> copied;
  for (BasicBlock* block : blocks)
    copies[block] = copied.emplace_back(CloneBasicBlock(block, copies, "", &function));
  BasicBlock* done = BasicBlock::Create(source.getContext(), "", &function);
  ReturnInst::Create(source.getContext(), done);
  copies[test.done()] = done;
  Value* has_value = builder.CreateTrunc(builder.Insert(test.load->clone()), builder.getInt1Ty());
  builder.CreateCondBr(has_value, done, copied.front());
  for (Instruction& instruction : instructions(function)) {
    instruction.dropDbgRecords();
    instruction.dropUnknownNonDebugMetadata();
    instruction.setMetadata(LLVMContext::MD_DIAssignID, nullptr);
    instruction.setDebugLoc({});
  }
  for (InvokeInst* call : instructions_of<InvokeInst>(function))
    copies[call->getUnwindDest()] = make_landing_pad(function, *test.load->getPointerOperand());
  remapInstructionsInBlocks(copied, copies);
  // More of the enclosing function may have come along, which makes no sense by itself.
  if (verifyFunction(function) || count_if(instructions(function), IsaPred<ReturnInst>) != 1)
    function.eraseFromParent();
}

}  // namespace

void outline_initializers(Module& host, ArrayRef<Function*> entries) {
  const SmallVector<GuardTest> tests = guard_tests(host);
  if (tests.empty()) return;
  const SetVector<const Constant*> reached = reached_from(entries);
  for (const GuardTest& test : tests) {
    if (host.getFunction(test.initializer_name()) == nullptr)
      outline(test, reached.contains(test.load->getFunction()));
  }
}

void remove_initializations(Module& module, const Module& host) {
  SetVector<Function*> changed;
  for (const GuardTest& test : guard_tests(module)) {
    changed.insert(test.load->getFunction());
    IRBuilder<> builder(test.branch);
    if (host.getFunction(test.initializer_name()) != nullptr) {
      // This call only keeps the name, for as long as the code around it survives.
      FunctionCallee marker = module.getOrInsertFunction(test.initializer_name(), builder.getVoidTy());
      cast<Function>(marker.getCallee())->setOnlyAccessesInaccessibleMemory();
      cast<Function>(marker.getCallee())->setDoesNotThrow();
      builder.CreateCall(marker);
      replace(*test.load, ConstantInt::get(test.load->getType(), 1));
      test.branch->setCondition(builder.getFalse());
    } else {
      test.load->setAtomic(AtomicOrdering::NotAtomic);
      BasicBlock* failure = BasicBlock::Create(module.getContext(), "", changed.back());
      test.initializing()->removePredecessor(test.branch->getParent());
      test.branch->setSuccessor(0, failure);
      builder.SetInsertPoint(failure);
      create_failure(builder, "a static local variable has no value yet; call its function once on the host");
      builder.CreateUnreachable();
    }
  }
  for (Function* function : changed) removeUnreachableBlocks(*function);
}

std::vector<std::string> take_initializers(Module& module) {
  std::vector<std::string> names;
  for (Function& marker : make_early_inc_range(module)) {
    if (!marker.getName().starts_with(initializer_prefix)) continue;
    if (!marker.use_empty()) names.emplace_back(marker.getName());
    for (User* call : make_early_inc_range(marker.users())) cast<Instruction>(call)->eraseFromParent();
    marker.eraseFromParent();
  }
  return names;
}

}  // namespace kiln::compiler

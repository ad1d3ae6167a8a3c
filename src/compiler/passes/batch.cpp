#include "compiler/passes/batch.hpp"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Scalar/LoopPassManager.h>
#include <llvm/Transforms/Scalar/LoopUnrollPass.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "compiler/primitives.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

constexpr unsigned max_trips = 16;
// Past this, one iteration keeps enough loads in flight alone, and copies of it would only take registers.
constexpr unsigned max_batched_accesses = 48;
constexpr unsigned max_batched_instructions = 1024;

/// Whether `address` surely comes from the arguments, or from a piece that may be read in place. Such a read
/// chooses between its place and a constant; see host_copies.cpp.
bool is_global(const Value* address) {
  SmallVector<const Value*> objects;
  getUnderlyingObjects(address, objects, nullptr, 0);
  return !objects.empty() && all_of(objects, [&](const Value* object) {
    if (const auto* constant = dyn_cast<GlobalVariable>(object))
      return constant->isConstant() && objects.size() > 1;
    const auto* pointer = dyn_cast<LoadInst>(object);
    if (pointer == nullptr) return false;
    const Value* source = getUnderlyingObject(pointer->getPointerOperand(), 0);
    const auto* choice = dyn_cast<SelectInst>(source);
    return isa<Argument>(source) ||
           (choice != nullptr && any_of(choice->operands(), IsaPred<GlobalVariable>));
  });
}

/// Private and local memory may be shared by the iterations, whatever the loop promises.
bool accesses_global_memory(const Instruction& instruction) {
  const Value* address = getLoadStorePointerOperand(&instruction);
  return address != nullptr && !instruction.isAtomic() && !instruction.isVolatile() && is_global(address);
}

bool is_worth_batching(const Loop& loop, unsigned trips) {
  const BasicBlock& body = *loop.getHeader();
  return trips > 1 && trips <= max_trips && loop.getNumBlocks() == 1 &&
         count_if(body, accesses_global_memory) * trips <= max_batched_accesses &&
         body.size() * trips <= max_batched_instructions;
}

/// Declares one scope for the loop's accesses. Unrolling copies it, which gives each iteration its own.
void give_scope(Loop& loop, MDNode* domain) {
  BasicBlock& body = *loop.getHeader();
  MDNode* scope =
      MDNode::get(body.getContext(), MDBuilder(body.getContext()).createAnonymousAliasScope(domain));
  for (Instruction& access : make_filter_range(body, accesses_global_memory)) {
    access.setMetadata(LLVMContext::MD_alias_scope,
                       MDNode::concatenate(access.getMetadata(LLVMContext::MD_alias_scope), scope));
  }
  IRBuilder<>(&body, body.getFirstInsertionPt()).CreateNoAliasScopeDeclaration(scope);
}

void separate_iterations(Function& entry, const MDNode* domain) {
  SmallVector<Metadata*> scopes;
  for (const Instruction& instruction : instructions(entry)) {
    if (const auto* declaration = dyn_cast<NoAliasScopeDeclInst>(&instruction)) {
      auto* scope = cast<MDNode>(declaration->getScopeList()->getOperand(0));
      if (AliasScopeNode(scope).getDomain() == domain) {
        scopes.push_back(scope);
      }
    }
  }
  for (Instruction& access : instructions(entry)) {
    const MDNode* own = access.getMetadata(LLVMContext::MD_alias_scope);
    if (own == nullptr) {
      continue;
    }
    SmallVector<Metadata*> others;
    copy_if(scopes, std::back_inserter(others),
            [&](Metadata* scope) { return !is_contained(own->operands(), scope); });
    if (others.size() < scopes.size()) {
      access.setMetadata(LLVMContext::MD_noalias,
                         MDNode::concatenate(access.getMetadata(LLVMContext::MD_noalias),
                                             MDNode::get(entry.getContext(), others)));
    }
  }
}

/// The last load that `store` can move past, or null.
Instruction* last_passable_load(StoreInst& store, BatchAAResults& aliases) {
  Instruction* last = nullptr;
  for (Instruction* next = store.getNextNode(); !next->isTerminator(); next = next->getNextNode()) {
    const auto* call = dyn_cast<CallInst>(next);
    if (next->isAtomic() || (call != nullptr && call->isConvergent()) || !next->willReturn() ||
        isModOrRefSet(aliases.getModRefInfo(next, MemoryLocation::get(&store)))) {
      break;
    }
    last = isa<LoadInst>(next) ? next : last;
  }
  return last;
}

}  // namespace

void batch_independent_iterations(Function& entry, Optimizer& optimizer) {
  Module& module = *entry.getParent();
  if (calls_to(module, Primitive::independent_iterations).empty()) {
    return;
  }
  optimizer.run(
      module, "function(early-cse,loop-mssa(licm,loop-rotate),simplifycfg,instcombine<no-verify-fixpoint>)");
  const LoopInfo& loops = optimizer.analyze<LoopAnalysis>(entry);
  SmallVector<MDNode*> domains;
  for (const CallInst* marker : calls_to(module, Primitive::independent_iterations)) {
    Loop* loop = loops.getLoopFor(marker->getParent());
    if (loop == nullptr) {
      continue;
    }
    if (is_worth_batching(
            *loop, optimizer.analyze<ScalarEvolutionAnalysis>(entry).getSmallConstantTripCount(loop))) {
      domains.push_back(MDBuilder(entry.getContext()).createAnonymousAliasScopeDomain("kiln.iterations"));
      give_scope(*loop, domains.back());
      addStringMetadataToLoop(loop, "llvm.loop.unroll.enable", 1);
    } else if (hasUnrollTransformation(loop) != TM_ForcedByUser) {
      loop->setLoopAlreadyUnrolled();
    }
  }
  erase_calls(module, Primitive::independent_iterations);

  FunctionPassManager unroll;
  unroll.addPass(createFunctionToLoopPassAdaptor(LoopFullUnrollPass(2, /*OnlyWhenForced=*/true)));
  optimizer.run(entry, unroll);
  for (const MDNode* domain : domains) {
    separate_iterations(entry, domain);
  }
}

void sink_batched_stores(Function& entry, Optimizer& optimizer) {
  BatchAAResults aliases(optimizer.analyze<AAManager>(entry));
  for (BasicBlock& block : entry) {
    // From the last store to the first, so that they keep their order.
    for (Instruction& instruction : make_early_inc_range(reverse(block))) {
      auto* store = dyn_cast<StoreInst>(&instruction);
      if (store != nullptr && store->isSimple() && store->hasMetadata(LLVMContext::MD_noalias)) {
        if (Instruction* load = last_passable_load(*store, aliases)) {
          store->moveAfter(load);
        }
      }
    }
  }
}

}  // namespace kiln::compiler

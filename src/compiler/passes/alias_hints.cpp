#include "compiler/passes/alias_hints.hpp"

#include <map>
#include <set>

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/MDBuilder.h>

#include "compiler/passes/slots.hpp"
#include "compiler/primitives.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

using Slots = std::set<std::uint32_t>;

/// The arguments that `hint` wraps. A hint on other memory, such as a `Local`, is dropped.
Slots take_hinted_slots(Module& module, Primitive hint) {
  Slots slots;
  for (const CallInst* call : calls_to(module, hint)) {
    if (const std::optional<std::uint32_t> slot = slot_of(*getUnderlyingObject(call->getArgOperand(0)))) {
      slots.insert(*slot);
    }
  }
  erase_calls(module, hint);
  return slots;
}

void add_scope(Instruction& access, unsigned kind, MDNode* scope) {
  access.setMetadata(kind,
                     MDNode::concatenate(access.getMetadata(kind), MDNode::get(access.getContext(), scope)));
}

}  // namespace

void apply_alias_hints(Function& kernel) {
  const Slots read_only = take_hinted_slots(*kernel.getParent(), Primitive::read_only);
  const Slots no_alias = take_hinted_slots(*kernel.getParent(), Primitive::no_alias);
  if (read_only.empty() && no_alias.empty()) {
    return;
  }

  MDBuilder metadata(kernel.getContext());
  MDNode* domain = metadata.createAnonymousAliasScopeDomain("kiln.no_alias");
  std::map<std::uint32_t, MDNode*> scopes;
  for (const std::uint32_t slot : no_alias) {
    scopes[slot] = metadata.createAnonymousAliasScope(domain);
  }

  for (Instruction& access : instructions(kernel)) {
    const Value* address = getLoadStorePointerOperand(&access);
    const auto slot = address != nullptr ? slot_of(*getUnderlyingObject(address, 0)) : std::nullopt;
    if (!slot || access.isAtomic()) {
      continue;
    }
    if (isa<LoadInst>(access) && read_only.contains(*slot)) {
      access.setMetadata(LLVMContext::MD_invariant_load, MDNode::get(kernel.getContext(), {}));
    }
    for (const auto& [owner, scope] : scopes) {
      add_scope(access, owner == *slot ? LLVMContext::MD_alias_scope : LLVMContext::MD_noalias, scope);
    }
  }
}

}  // namespace kiln::compiler

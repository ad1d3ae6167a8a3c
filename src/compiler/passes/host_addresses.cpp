#include "compiler/passes/host_addresses.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/ReplaceConstant.h>

#include "compiler/passes/host_paths.hpp"
#include "compiler/primitives.hpp"
#include "compiler/rewrite.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

bool is_host_symbol(const GlobalObject& global) {
  if (!global.isDeclaration() || global.isThreadLocal()) return false;
  const auto* variable = dyn_cast<GlobalVariable>(&global);
  return variable != nullptr ? !is_local_memory(*variable) && variable->getName() != "__dso_handle"
                             : global.getName().starts_with(host_prefix);
}

StringRef host_name(const GlobalObject& global) {
  StringRef name = global.getName();
  name.consume_front(host_prefix);
  return name;
}

void add_symbols(Constant& constant, SetVector<GlobalObject*>& symbols) {
  if (auto* global = dyn_cast<GlobalObject>(&constant)) {
    if (is_host_symbol(*global)) symbols.insert(global);
  } else {
    for (Value* operand : constant.operand_values()) {
      if (auto* part = dyn_cast<Constant>(operand)) add_symbols(*part, symbols);
    }
  }
}

SetVector<GlobalObject*> symbols_in(Function& kernel) {
  SetVector<GlobalObject*> symbols;
  for (Instruction& instruction : instructions(kernel)) {
    for (Value* operand : instruction.operand_values()) {
      if (auto* constant = dyn_cast<Constant>(operand)) add_symbols(*constant, symbols);
    }
  }
  return symbols;
}

}  // namespace

void mark_as_kernel_copy(Module& module) {
  Function* question = module.getFunction("kiln_is_kernel_copy");
  if (question == nullptr) return;
  for (User* call : make_early_inc_range(question->users()))
    replace(*cast<Instruction>(call), ConstantInt::getTrue(module.getContext()));
}

std::vector<std::string> host_symbols_of(Function& kernel) {
  std::vector<std::string> names;
  for (const GlobalObject* symbol : symbols_in(kernel)) names.emplace_back(host_name(*symbol));
  return names;
}

void load_host_addresses(Kernel& kernel, ArrayRef<std::string> symbols, std::uint32_t offset) {
  if (symbols.empty()) return;
  Function& entry = kernel.entry();
  for (GlobalObject* symbol : symbols_in(entry)) {
    const auto* found = find(symbols, host_name(*symbol));
    if (found == symbols.end()) continue;
    convertUsersOfConstantsToInstructions({symbol}, &entry);
    IRBuilder<> builder(entry.getContext());
    builder.SetInsertPointPastAllocas(&entry);
    Value* word = builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), entry.getArg(0),
                                                     offset + (found - symbols.begin()) * sizeof(void*));
    LoadInst* address = builder.CreateAlignedLoad(symbol->getType(), word, Align(sizeof(void*)));
    if (isa<GlobalVariable>(symbol) && symbol->getValueType()->isSized())
      mark_variable(*address, entry.getDataLayout().getTypeAllocSize(symbol->getValueType()));
    symbol->replaceUsesWithIf(address, [&](const Use& use) {
      const auto* user = dyn_cast<Instruction>(use.getUser());
      return user != nullptr && user->getFunction() == &entry;
    });
    symbol->removeDeadConstantUsers();
    if (symbol->use_empty()) symbol->eraseFromParent();
  }
}

}  // namespace kiln::compiler

#include "compiler/passes/code_addresses.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/ReplaceConstant.h>

#include "compiler/optimize.hpp"
#include "compiler/passes/host_addresses.hpp"
#include "compiler/passes/indirect_calls.hpp"
#include "compiler/passes/math.hpp"
#include "compiler/passes/tables.hpp"
#include "compiler/passes/vtables.hpp"
#include "compiler/rewrite.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

/// The constants that hold one of `addresses`, or point to a constant that does.
SetVector<GlobalVariable*> tables_holding(ArrayRef<GlobalVariable*> addresses) {
  SetVector<Constant*> holders(addresses.begin(), addresses.end());
  SetVector<GlobalVariable*> tables;
  for (std::size_t next = 0; next < holders.size(); ++next) {
    for (User* user : holders[next]->users()) {
      if (auto* constant = dyn_cast<Constant>(user)) holders.insert(constant);
      if (auto* table = dyn_cast<GlobalVariable>(user)) tables.insert(table);
    }
  }
  return tables;
}

/// A host address is known only at the launch, so each item fills in a table that holds one for itself.
void copy_tables(Function& kernel, ArrayRef<GlobalVariable*> tables) {
  IRBuilder<> builder(&kernel.getEntryBlock().front());
  SmallVector<AllocaInst*> copies;
  for (GlobalVariable* table : tables) {
    copies.push_back(builder.CreateAlloca(table->getValueType()));
    copies.back()->setAlignment(std::max(copies.back()->getAlign(), table->getAlign().valueOrOne()));
  }
  for (const auto [table, copy] : zip(tables, copies)) builder.CreateStore(table->getInitializer(), copy);
  for (const auto [table, copy] : zip(tables, copies)) {
    convertUsersOfConstantsToInstructions(table, &kernel, /*RemoveDeadConstants=*/false);
    table->replaceUsesWithIf(copy, [&](const Use& use) {
      const auto* user = dyn_cast<Instruction>(use.getUser());
      return user != nullptr && user->getFunction() == &kernel;
    });
  }
}

/// Turns each read of a short table that points to the host's variables into a choice among its entries. The
/// launch then sees which variables are read, as it would not through a copy.
void choose_among_variables(Function& kernel) {
  constexpr std::size_t most_entries = 64;
  SmallVector<GlobalVariable*> variables;
  for (GlobalVariable& variable : kernel.getParent()->globals()) {
    if (variable.isDeclaration() && !variable.getName().starts_with(host_prefix))
      variables.push_back(&variable);
  }
  const SetVector<GlobalVariable*> tables = tables_holding(variables);
  if (tables.empty()) return;
  for (LoadInst* load : instructions_of<LoadInst>(kernel)) {
    if (!tables.contains(table_of(*load))) continue;
    const TableRead read = analyze_read(*load);
    if (read.entries.size() > most_entries || is_contained(make_second_range(read.entries), nullptr))
      continue;
    IRBuilder<> builder(load);
    Value* choice = nullptr;
    for (const auto& [offset, entry] : read.entries) {
      choice = choice == nullptr
                   ? entry
                   : builder.CreateSelect(builder.CreateICmpEQ(read.offset, builder.getInt64(offset)), entry,
                                          choice);
    }
    if (choice != nullptr) replace(*load, choice);
  }
  clean_up(*kernel.getParent());
}

}  // namespace

void name_code_addresses(Module& module) {
  const auto replace_with_host = [&](GlobalObject& global) {
    global.removeDeadConstantUsers();
    if (none_of(global.uses(), is_address)) return false;
    StringRef name = global.getName();
    name.consume_front(math_prefix);
    global.replaceUsesWithIf(
        module.getOrInsertGlobal((host_prefix + name).str(), Type::getInt8Ty(module.getContext())),
        is_address);
    return true;
  };
  // These go first, and take along the functions that only they mention.
  bool has_changed = false;
  for (GlobalVariable& variable : module.globals())
    has_changed |= is_vtable(variable) && replace_with_host(variable);
  if (has_changed) run_passes(module, "globaldce");
  has_changed = false;
  for (Function& function : module) has_changed |= replace_with_host(function);
  if (has_changed) run_passes(module, "globaldce");
}

void use_host_code_addresses(Function& kernel) {
  Module& module = *kernel.getParent();
  name_code_addresses(module);
  choose_among_variables(kernel);
  SmallVector<GlobalVariable*> addresses;
  for (GlobalVariable& variable : module.globals()) {
    if (variable.getName().starts_with(host_prefix)) addresses.push_back(&variable);
  }
  if (addresses.empty()) return;
  copy_tables(kernel, tables_holding(addresses).getArrayRef());
  clean_up(module);
}

}  // namespace kiln::compiler

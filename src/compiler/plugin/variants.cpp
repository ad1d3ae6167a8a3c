#include "compiler/plugin/variants.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Instruction.h>
#include <llvm/IR/Module.h>

namespace kiln::compiler {
namespace {

using namespace llvm;

/// The descriptor, and the functions of this file through which it is reached. Another variable, such as a
/// table of virtual functions, ends the search, since the program must have only one of it.
SetVector<Value*> leading_to(GlobalVariable& descriptor) {
  SetVector<Value*> found;
  found.insert(&descriptor);
  for (std::size_t next = 0; next < found.size(); ++next) {
    const auto* function = dyn_cast<Function>(found[next]);
    if (function != nullptr && function->hasExternalLinkage()) continue;
    for (User* user : found[next]->users()) {
      if (auto* instruction = dyn_cast<Instruction>(user)) {
        found.insert(instruction->getFunction());
      } else if (const auto* global = dyn_cast<GlobalValue>(user); !global || global->hasLocalLinkage()) {
        found.insert(user);
      }
    }
  }
  return found;
}

/// Other files may count on a function that is marked as used, so that keeps its name.
bool may_rename(const GlobalObject& global, ArrayRef<GlobalValue*> used) {
  const bool leads_comdat = !global.hasComdat() || global.getComdat()->getName() == global.getName();
  return global.hasLinkOnceODRLinkage() && leads_comdat && !is_contained(used, &global);
}

void rename(GlobalObject& global, std::uint64_t hash) {
  global.setName(global.getName() + ".kiln." + utostr(hash));
  if (const Comdat* old = global.getComdat()) {
    Comdat* renamed = global.getParent()->getOrInsertComdat(global.getName());
    for (GlobalObject* member : to_vector(old->getUsers())) member->setComdat(renamed);
  }
}

}  // namespace

void name_variants(const MapVector<GlobalVariable*, std::uint64_t>& kernels) {
  if (kernels.empty()) return;
  MapVector<GlobalObject*, std::uint64_t> hashes;
  for (const auto& [descriptor, hash] : kernels) {
    for (Value* value : leading_to(*descriptor)) {
      // A sum, because the order of the kernels differs from file to file.
      if (auto* global = dyn_cast<GlobalObject>(value)) hashes[global] += hash;
    }
  }
  SmallVector<GlobalValue*> used;
  for (const bool by_compiler : {false, true}) {
    collectUsedGlobalVariables(*kernels.front().first->getParent(), used, by_compiler);
  }
  for (const auto& [global, hash] : hashes) {
    if (may_rename(*global, used)) rename(*global, hash);
  }
}

}  // namespace kiln::compiler

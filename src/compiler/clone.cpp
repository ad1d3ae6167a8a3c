#include "compiler/clone.hpp"

#include <llvm/IR/DebugInfo.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace kiln::compiler {

using namespace llvm;

namespace {

constexpr RemapFlags share_metadata = RemapFlags(RF_NoModuleLevelChanges + RF_IgnoreMissingLocals);

}  // namespace

Function& Cloner::clone(Function& source) {
  auto& result = *cast<Function>(MapValue(&source, copies_, share_metadata, nullptr, this));
  while (!unfilled_.empty()) {
    const auto [original, copy] = unfilled_.back();
    unfilled_.pop_back();
    if (auto* function = dyn_cast<Function>(original)) {
      copy_body(*function, *cast<Function>(copy));
    } else {
      const Constant* initializer = cast<GlobalVariable>(original)->getInitializer();
      cast<GlobalVariable>(copy)->setInitializer(
          MapValue(initializer, copies_, share_metadata, nullptr, this));
    }
  }
  return result;
}

GlobalObject* Cloner::definition_of(GlobalObject& global) {
  if (global.isMaterializable()) {
    cantFail(global.materialize());
  }
  return global.isDeclaration() ? nullptr : &global;
}

Value* Cloner::materialize(Value* value) {
  auto* global = dyn_cast<GlobalValue>(value);
  if (global == nullptr) {
    return nullptr;
  }
  if (isa<GlobalIFunc>(global)) {
    return destination_.getOrInsertFunction(global->getName(), cast<FunctionType>(global->getValueType()))
        .getCallee();
  }
  GlobalObject& named = *global->getAliaseeObject();
  GlobalObject* definition = definition_of(named);
  if (definition == nullptr) {
    GlobalValue* existing = destination_.getNamedValue(named.getName());
    return existing != nullptr ? existing : create_like(named, GlobalValue::ExternalLinkage);
  }
  WeakTrackingVH& copy = copies_[definition];
  if (copy == nullptr) {
    GlobalObject* created = create_like(*definition, GlobalValue::InternalLinkage);
    unfilled_.emplace_back(definition, created);
    copy = created;
  }
  return copy;
}

GlobalObject* Cloner::create_like(GlobalObject& source, GlobalValue::LinkageTypes linkage) {
  if (auto* function = dyn_cast<Function>(&source)) {
    Function* copy =
        Function::Create(function->getFunctionType(), linkage, function->getName(), destination_);
    copy->setAttributes(function->getAttributes());
    copy->setCallingConv(function->getCallingConv());
    copy->setAlignment(function->getAlign());
    return copy;
  }
  auto& variable = cast<GlobalVariable>(source);
  auto* copy = new GlobalVariable(destination_, variable.getValueType(), variable.isConstant(), linkage,
                                  nullptr, variable.getName(), nullptr, variable.getThreadLocalMode(),
                                  variable.getAddressSpace());
  copy->setAlignment(variable.getAlign());
  copy->setUnnamedAddr(variable.getUnnamedAddr());
  return copy;
}

void Cloner::copy_body(Function& source, Function& copy) {
  copy.setSubprogram(source.getSubprogram());
  for (auto [parameter, copied] : zip(source.args(), copy.args())) {
    copied.setName(parameter.getName());
    copies_[&parameter] = &copied;
  }
  for (BasicBlock& block : source) {
    copies_[&block] = CloneBasicBlock(&block, copies_, "", &copy);
  }
  ValueMapper mapper(copies_, share_metadata, nullptr, this);
  // With shared ids, optimizing the copy would delete the descriptions of the source's variables.
  DenseMap<DIAssignID*, DIAssignID*> assignments;
  for (BasicBlock& block : copy) {
    for (Instruction& instruction : block) {
      mapper.remapInstruction(instruction);
      mapper.remapDbgRecordRange(&destination_, instruction.getDbgRecordRange());
      at::remapAssignID(assignments, instruction);
    }
  }
}

std::unique_ptr<Module> module_like(const Module& model) {
  auto module = std::make_unique<Module>("kiln", model.getContext());
  module->setTargetTriple(model.getTargetTriple());
  module->setDataLayout(model.getDataLayout());
  return module;
}

Function& external_definition(Module& module) {
  return *find_if(module, [](const Function& function) {
    return !function.isDeclaration() && !function.hasLocalLinkage();
  });
}

std::unique_ptr<Module> isolate(Function& function, StringRef name) {
  std::unique_ptr<Module> module = module_like(*function.getParent());
  Function& copy = Cloner(*module).clone(function);
  copy.setName(name);
  copy.setLinkage(GlobalValue::ExternalLinkage);
  return module;
}

}  // namespace kiln::compiler

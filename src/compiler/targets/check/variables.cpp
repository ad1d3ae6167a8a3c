#include "compiler/targets/check/variables.hpp"

#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IRBuilder.h>

#include "compiler/rewrite.hpp"
#include "compiler/source_location.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

constexpr StringLiteral pin_name = "kiln.pin";

/// When optimizing, clang describes a variable by its assignments instead of by its address.
void declare_variables(Function& function) {
  for (AllocaInst* storage : instructions_of<AllocaInst>(function)) {
    for (const DbgVariableRecord* marker : at::getDVRAssignmentMarkers(storage)) {
      storage->getParent()->insertDbgRecordAfter(
          DbgVariableRecord::createDVRDeclare(storage, marker->getVariable(), marker->getExpression(),
                                              marker->getDebugLoc()),
          storage);
    }
  }
  at::deleteAll(&function);
}

/// A string that is printed, or is a failure's cause, must still be known to be a literal.
bool is_string(const DIType* type) {
  bool is_pointer = false;
  while (const auto* derived = dyn_cast_or_null<DIDerivedType>(type)) {
    is_pointer |= derived->getTag() == dwarf::DW_TAG_pointer_type;
    type = derived->getBaseType();
  }
  return is_pointer && type != nullptr && type->getName() == "char";
}

/// Otherwise a read would take the value that was last stored, and not the one that a debugger has set.
void reread(Value& variable) {
  for (User* user : variable.users()) {
    if (auto* load = dyn_cast<LoadInst>(user)) load->setVolatile(true);
  }
}

}  // namespace

bool describes_variables(const Module& module) {
  return any_of(module.debug_compile_units(), [](const DICompileUnit* unit) {
    return unit->getEmissionKind() == DICompileUnit::FullDebug;
  });
}

void pin_variables(Module& module) {
  IRBuilder<> builder(module.getContext());
  const FunctionCallee pin = module.getOrInsertFunction(pin_name, builder.getVoidTy(), builder.getPtrTy());
  for (Function& function : module) {
    if (function.getSubprogram() == nullptr || is_library_file(file_of(*function.getSubprogram()))) continue;
    declare_variables(function);
    SmallVector<DbgVariableRecord*> variables;
    for (Instruction& instruction : instructions(function)) {
      for (DbgVariableRecord& record : filterDbgVars(instruction.getDbgRecordRange())) {
        if (record.isDbgDeclare() && !is_string(record.getVariable()->getType()))
          variables.push_back(&record);
      }
    }
    for (const DbgVariableRecord* variable : variables) {
      Value* address = variable->getVariableLocationOp(0);
      if (!isa_and_nonnull<AllocaInst, Argument>(address)) continue;
      auto* storage = dyn_cast<AllocaInst>(address);
      builder.SetInsertPointPastAllocas(&function);
      if (storage == nullptr ||
          (storage->isStaticAlloca() && storage->comesBefore(&*builder.GetInsertPoint()))) {
        builder.CreateCall(pin, address);
        reread(*address);
      }
    }
  }
}

void unpin_variables(Module& module) {
  if (Function* pin = module.getFunction(pin_name)) {
    for (User* call : make_early_inc_range(pin->users())) cast<Instruction>(call)->eraseFromParent();
    pin->eraseFromParent();
  }
}

}  // namespace kiln::compiler

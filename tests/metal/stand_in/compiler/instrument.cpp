// Rewrites a module so that it behaves on the host as it would on an Apple GPU, or fails where MSL is
// undefined.
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

#include "compiler/stages.hpp"

namespace stand_in {
namespace {

using namespace llvm;

Value* call(IRBuilder<>& builder, StringRef name, Type* result, ArrayRef<Value*> arguments) {
  const auto types = map_to_vector(arguments, [](Value* argument) { return argument->getType(); });
  Module& module = *builder.GetInsertBlock()->getModule();
  return builder.CreateCall(module.getOrInsertFunction(name, FunctionType::get(result, types, false)),
                            arguments);
}

void redirect(Instruction& access, Use& pointer, std::uint64_t bytes, Align alignment, bool writes) {
  const unsigned space = pointer->getType()->getPointerAddressSpace();
  if (space == static_cast<unsigned>(Space::thread)) return;
  IRBuilder<> builder(&access);
  pointer.set(call(builder, "stand_in_access", builder.getPtrTy(),
                   {builder.CreatePtrToInt(pointer, builder.getInt64Ty()), builder.getInt32(space),
                    builder.getInt32(bytes), builder.getInt32(alignment.value()), builder.getInt32(writes)}));
}

/// Division by zero gives some value and does not trap (3.1).
void guard_division(Instruction& division) {
  IRBuilder<> builder(&division);
  Value* left = division.getOperand(0);
  Value* right = division.getOperand(1);
  Type* type = division.getType();
  if (division.getOpcode() == Instruction::SRem && !type->isVectorTy()) {
    call(builder, "stand_in_check_remainder", builder.getVoidTy(),
         {builder.CreateSExt(left, builder.getInt64Ty()), builder.CreateSExt(right, builder.getInt64Ty())});
  }
  Value* traps = builder.CreateIsNull(right);
  if (division.getOpcode() == Instruction::SDiv) {
    Constant* lowest = ConstantInt::get(type, APInt::getSignedMinValue(type->getScalarSizeInBits()));
    traps = builder.CreateOr(traps,
                             builder.CreateAnd(builder.CreateICmpEQ(left, lowest),
                                               builder.CreateICmpEQ(right, Constant::getAllOnesValue(type))));
  }
  division.setOperand(1, builder.CreateSelect(traps, ConstantInt::get(type, 3), right));
}

void rewrite(Instruction& instruction, std::uint32_t& sites) {
  if (isa<LoadInst, StoreInst>(instruction)) {
    const bool writes = isa<StoreInst>(instruction);
    redirect(instruction, instruction.getOperandUse(writes ? 1 : 0),
             instruction.getDataLayout().getTypeStoreSize(getLoadStoreType(&instruction)),
             getLoadStoreAlignment(&instruction), writes);
  } else if (instruction.isIntDivRem()) {
    guard_division(instruction);
  } else if (instruction.isShift()) {
    // Only the low bits of the count matter (3.1).
    instruction.setOperand(
        1, IRBuilder<>(&instruction)
               .CreateAnd(instruction.getOperand(1), instruction.getType()->getScalarSizeInBits() - 1));
  } else if (auto* called = dyn_cast<CallInst>(&instruction)) {
    const StringRef name = called->getCalledOperand()->getName();
    if (name == "stand_in_barrier" || name == "stand_in_simd") {
      called->setArgOperand(0, ConstantInt::get(called->getArgOperand(0)->getType(), ++sites));
    }
  }
}

/// Gives each threadgroup variable its place, and returns the bytes that they take. A library's kernels share
/// them.
std::uint32_t place_local_variables(Module& module) {
  std::uint64_t end = 0;
  for (GlobalVariable& variable : make_early_inc_range(module.globals())) {
    if (variable.getAddressSpace() != static_cast<unsigned>(Space::threadgroup)) continue;
    const std::uint64_t start = alignTo(end, variable.getAlign().valueOrOne());
    end = start + module.getDataLayout().getTypeAllocSize(variable.getValueType());
    Constant* address = ConstantInt::get(Type::getInt64Ty(module.getContext()), local_address(start, end));
    variable.replaceAllUsesWith(ConstantExpr::getIntToPtr(address, variable.getType()));
    variable.eraseFromParent();
  }
  return alignTo(end, 16);
}

void add_entry(Function& kernel, const std::string& name) {
  IRBuilder<> builder(kernel.getContext());
  Function* entry = Function::Create(FunctionType::get(builder.getVoidTy(), builder.getPtrTy(), false),
                                     Function::ExternalLinkage, entry_prefix + name, kernel.getParent());
  builder.SetInsertPoint(BasicBlock::Create(kernel.getContext(), "", entry));
  SmallVector<Value*> arguments;
  for (const llvm::Argument& parameter : kernel.args()) {
    Value* slot = builder.CreateConstGEP1_32(builder.getInt8Ty(), entry->getArg(0),
                                             parameter.getArgNo() * sizeof(stand_in::Argument));
    arguments.push_back(builder.CreateLoad(parameter.getType(), slot));
  }
  builder.CreateCall(&kernel, arguments)->setAttributes(kernel.getAttributes());
  builder.CreateRetVoid();
}

void add_signature(Module& module, const Signature& signature, const std::string& name) {
  Constant* bytes = ConstantDataArray::get(
      module.getContext(), ArrayRef(reinterpret_cast<const std::uint8_t*>(&signature), sizeof signature));
  auto* variable = new GlobalVariable(module, bytes->getType(), true, Function::ExternalLinkage, bytes,
                                      signature_prefix + name);
  variable->setAlignment(Align(alignof(Signature)));
}

}  // namespace

void instrument(Module& module, const std::vector<KernelDeclaration>& kernels) {
  std::uint32_t sites = 0;
  for (Function& function : module) {
    // The target machine's processor decides, so that a multiply and an add fuse wherever the host can.
    function.removeFnAttr("target-features");
    for (Instruction& instruction : instructions(function)) rewrite(instruction, sites);
  }
  const std::uint32_t local_bytes = place_local_variables(module);
  for (const KernelDeclaration& kernel : kernels) {
    Function* function = module.getFunction(kernel.symbol);
    if (function == nullptr) continue;
    Signature signature = kernel.signature;
    signature.local_bytes = local_bytes;
    signature.has_barriers = module.getFunction("stand_in_barrier") != nullptr;
    signature.has_fences = module.getFunction("stand_in_fence") != nullptr;
    add_entry(*function, kernel.name);
    add_signature(module, signature, kernel.name);
  }
}

}  // namespace stand_in

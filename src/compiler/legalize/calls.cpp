// The calls and errors that the legalizing passes make.
#include "compiler/legalize/passes.hpp"
#include "compiler/passes/math.hpp"
#include "compiler/source_location.hpp"

namespace kiln::compiler {

using namespace llvm;

namespace {

CallInst* call_declared(IRBuilderBase& builder, StringRef name, FunctionType* type,
                        ArrayRef<Value*> arguments, Effects effects) {
  auto& callee =
      *cast<Function>(builder.GetInsertBlock()->getModule()->getOrInsertFunction(name, type).getCallee());
  callee.setDoesNotThrow();
  if (effects == Effects::none) {
    callee.setDoesNotAccessMemory();
    callee.setWillReturn();
  }
  return builder.CreateCall(&callee, arguments);
}

FunctionType* type_of_call(Type* result, ArrayRef<Value*> arguments) {
  return FunctionType::get(result, map_to_vector(arguments, [](Value* value) { return value->getType(); }),
                           false);
}

}  // namespace

CallInst* call_library(IRBuilderBase& builder, const Twine& name, Type* result, ArrayRef<Value*> arguments,
                       Effects effects) {
  FunctionType* type = type_of_call(result, arguments);
  std::string unique = name.str();
  raw_string_ostream(unique) << '.' << *type;
  return call_declared(builder, unique, type, arguments, effects);
}

StringRef callee_name(const CallInst& call) { return call.getCalledOperand()->getName().split('.').first; }

Value* call_math(IRBuilderBase& builder, StringRef name, Type* result, ArrayRef<Value*> arguments) {
  const std::string full =
      (math_prefix + name + (arguments.front()->getType()->isFloatTy() ? "f" : "")).str();
  return call_declared(builder, full, type_of_call(result, arguments), arguments, Effects::none);
}

Value* bits_of(IRBuilderBase& builder, Value* value) {
  return builder.CreateBitCast(value, builder.getIntNTy(value->getType()->getPrimitiveSizeInBits()));
}

Error refusal(const Instruction& where, const Twine& why) {
  const DILocation* frame = user_frame(where.getDebugLoc().get());
  return createStringError((frame != nullptr ? describe(*frame) + ": " : "") + why);
}

}  // namespace kiln::compiler

#include "compiler/passes/host_assembly.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>

namespace kiln::compiler {
namespace {

using namespace llvm;

int matching_input(const InlineAsm::ConstraintInfo& output) {
  for (const InlineAsm::SubConstraintInfo& alternative : output.multipleAlternatives) {
    if (alternative.MatchingInput >= 0) {
      return alternative.MatchingInput;
    }
  }
  return output.MatchingInput;
}

struct Operands {
  /// What `$0`, `$1` and so on hold on entry; null for an output that is not also an input.
  SmallVector<Value*> values;
  /// The same for the outputs that the call returns.
  SmallVector<Value*> outputs;
};

Operands operands_of(CallInst& call, const InlineAsm& assembly) {
  const InlineAsm::ConstraintInfoVector constraints = assembly.ParseConstraints();
  Operands operands;
  unsigned next_argument = 0;
  for (const InlineAsm::ConstraintInfo& constraint : constraints) {
    operands.values.push_back(constraint.hasArg() ? call.getArgOperand(next_argument++) : nullptr);
  }
  for (auto [constraint, value] : zip(constraints, operands.values)) {
    if (constraint.Type == InlineAsm::isOutput && !constraint.isIndirect) {
      const int input = matching_input(constraint);
      value = input >= 0 ? operands.values[input] : nullptr;
      operands.outputs.push_back(value);
    }
  }
  return operands;
}

/// For assembly that only comments, prefetches or hides values from the optimizer.
bool forward_inputs(CallInst& call, ArrayRef<Value*> outputs) {
  IRBuilder<> builder(&call);
  const auto* record = dyn_cast<StructType>(call.getType());
  Value* result = nullptr;
  for (const auto [index, output] : enumerate(outputs)) {
    if (output == nullptr ||
        output->getType() != (record != nullptr ? record->getElementType(index) : call.getType())) {
      return false;
    }
    Value* earlier = result != nullptr ? result : PoisonValue::get(call.getType());
    result = record != nullptr ? builder.CreateInsertValue(earlier, output, index) : output;
  }
  if (result != nullptr) {
    call.replaceAllUsesWith(result);
  }
  return true;
}

/// One packed minimum, maximum or fused multiply-add in AT&T order, whose last operand is the result.
Value* x86_instruction(CallInst& call, StringRef text, ArrayRef<Value*> values) {
  auto [mnemonic, rest] = text.split(' ');
  SmallVector<StringRef> names;
  rest.split(names, ',');
  SmallVector<Value*> sources;
  for (StringRef name : names) {
    unsigned index = 0;
    name = name.trim();
    if (!name.consume_front("$") || name.getAsInteger(10, index) || index >= values.size()) {
      return nullptr;
    }
    sources.push_back(values[index]);
  }
  const auto has_sources = [&](std::size_t count) {
    return sources.size() >= count && all_of(ArrayRef(sources).take_front(count), [&](const Value* source) {
             return source != nullptr && source->getType() == call.getType();
           });
  };
  const bool is_packed = mnemonic.consume_back(call.getType()->getScalarType()->isFloatTy() ? "ps" : "pd");
  if (!is_packed || !call.getType()->isFPOrFPVectorTy() || names.back().trim() != "$0" || !has_sources(2)) {
    return nullptr;
  }
  IRBuilder<> builder(&call);
  mnemonic.consume_front("v");
  if (mnemonic == "min" || mnemonic == "max") {
    const auto order = mnemonic == "min" ? CmpInst::FCMP_OLT : CmpInst::FCMP_OGT;
    return builder.CreateSelect(builder.CreateFCmp(order, sources[1], sources[0]), sources[1], sources[0]);
  }
  return mnemonic == "fmadd231" && has_sources(3) ? builder.CreateFMA(sources[0], sources[1], sources[2])
                                                  : nullptr;
}

}  // namespace

bool translate_assembly(CallInst& call) {
  const auto& assembly = *cast<InlineAsm>(call.getCalledOperand());
  const StringRef text = StringRef(assembly.getAsmString()).trim();
  if (text.contains('\n')) {
    return false;
  }
  const Operands operands = operands_of(call, assembly);
  if (text.empty() || text.starts_with("#") || text.starts_with("//") ||
      (text.starts_with("prfm ") && !text.contains(';'))) {
    return forward_inputs(call, operands.outputs);
  }
  Value* result = x86_instruction(call, text, operands.values);
  if (result != nullptr) {
    call.replaceAllUsesWith(result);
  }
  return result != nullptr;
}

}  // namespace kiln::compiler

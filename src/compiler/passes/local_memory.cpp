#include "compiler/passes/local_memory.hpp"

#include "compiler/primitives.hpp"

namespace kiln::compiler {

using namespace llvm;

void assign_local_memory(Module& module) {
  replace_calls(module, Primitive::local_acquire, [&](IRBuilder<>& builder, CallInst& call) {
    const auto constant = [&](unsigned index) {
      return cast<ConstantInt>(call.getArgOperand(index))->getZExtValue();
    };
    // External, so that no analysis concludes that a barrier cannot change it.
    auto* storage = new GlobalVariable(module, ArrayType::get(builder.getInt8Ty(), constant(0)), false,
                                       GlobalValue::ExternalLinkage, nullptr, local_memory_name);
    storage->setAlignment(Align(constant(1)));
    return storage;
  });
}

std::uint32_t local_memory_bytes(const Module& module) {
  std::uint64_t bytes = 0;
  for (const GlobalVariable& global : module.globals()) {
    if (is_local_memory(global) && global.isConstantUsed()) {
      bytes = alignTo(bytes, global.getAlign().valueOrOne()) + global.getValueType()->getArrayNumElements();
    }
  }
  return std::min<std::uint64_t>(bytes, UINT32_MAX);
}

}  // namespace kiln::compiler

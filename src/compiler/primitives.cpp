#include "compiler/primitives.hpp"

#include <array>

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVectorExtras.h>

namespace kiln::compiler {
namespace {

using namespace llvm;

enum class Effect : std::uint8_t {
  pure,
  /// Touches no memory that the kernel can see, but must stay where it is.
  marker,
  /// Waits for other items, and orders memory.
  barrier,
  /// Needs the other lanes present, and orders nothing.
  exchange,
  ends_item,
};

struct Entry {
  StringLiteral name;
  /// The result and then the parameters: v(oid), b(ool), i(32 bits), l(64 bits), p(ointer).
  StringLiteral signature;
  Effect effect;
};

// In the order of `Primitive`.
constexpr std::array entries = {
    Entry{"kiln_local_id", "ii", Effect::pure},
    Entry{"kiln_local_size", "ii", Effect::pure},
    Entry{"kiln_group_id", "li", Effect::pure},
    Entry{"kiln_exact_groups", "b", Effect::pure},
    Entry{"kiln_barrier", "v", Effect::barrier},
    Entry{"kiln_subgroup_width", "i", Effect::pure},
    Entry{"kiln_subgroup_barrier", "v", Effect::barrier},
    Entry{"kiln_subgroup_shuffle", "iii", Effect::exchange},
    Entry{"kiln_subgroup_ballot", "lb", Effect::exchange},
    Entry{"kiln_dynamic_local", "p", Effect::pure},
    Entry{"kiln_status", "p", Effect::pure},
    Entry{"kiln_label", "i", Effect::pure},
    Entry{"kiln_stop", "v", Effect::ends_item},
    Entry{"kiln_independent_iterations", "v", Effect::marker},
    Entry{"kiln_own_copy", "ppll", Effect::marker},
    Entry{"kiln_together", "p", Effect::pure},
    Entry{"kiln_stack_bytes", "lpl", Effect::pure},
    Entry{"kiln_local_acquire", "plll", Effect::exchange},
    Entry{"kiln_local_release", "vp", Effect::marker},
    Entry{"kiln_text", "lp", Effect::pure},
    Entry{"kiln_set_position", "vil", Effect::marker},
    Entry{"kiln_fail", "vppi", Effect::ends_item},
    Entry{"kiln_fail_index", "vll", Effect::ends_item},
    Entry{"kiln_check_index", "vll", Effect::marker},
    Entry{"kiln_may_fail", "b", Effect::pure},
    Entry{"kiln_long_body", "b", Effect::pure},
    Entry{"kiln_flag_failure", "vp", Effect::marker},
    Entry{"kiln_last_stride", "ll", Effect::pure},
    Entry{"kiln_read_only", "pp", Effect::pure},
    Entry{"kiln_no_alias", "pp", Effect::pure},
    Entry{"kiln_request", "vi", Effect::marker},
    Entry{"kiln_scoped", "ppi", Effect::pure},
    Entry{"kiln_fence", "vii", Effect::barrier},
    Entry{"kiln_has_folds", "b", Effect::pure},
    Entry{"kiln_group_fold", "llii", Effect::barrier},
    Entry{"kiln_subgroup_fold", "llii", Effect::exchange},
    Entry{"kiln_matrix_unit", "iii", Effect::pure},
    Entry{"kiln_matrix_step", "vipipp", Effect::barrier},
    Entry{"kiln_matrix_load", "vppb", Effect::barrier},
    Entry{"kiln_matrix_start", "vipipipib", Effect::barrier},
    Entry{"kiln_matrix_wait", "vipii", Effect::barrier},
    Entry{"kiln_matrix_routine", "viplpllplllll", Effect::barrier},
    Entry{"kiln_copy_start", "vppii", Effect::barrier},
    Entry{"kiln_copy_commit", "v", Effect::barrier},
    Entry{"kiln_copy_wait", "vi", Effect::barrier},
    Entry{"kiln_unroll", "vi", Effect::marker},
};
static_assert(entries.size() == static_cast<std::size_t>(Primitive::unroll) + 1);

const Entry& entry_of(Primitive primitive) { return entries[static_cast<std::size_t>(primitive)]; }

Type* type_of(char letter, LLVMContext& context) {
  switch (letter) {
    case 'b':
      return Type::getInt1Ty(context);
    case 'i':
      return Type::getInt32Ty(context);
    case 'l':
      return Type::getInt64Ty(context);
    case 'p':
      return PointerType::getUnqual(context);
    default:
      return Type::getVoidTy(context);
  }
}

void set_effect(Function& function, Effect effect) {
  function.setAttributes({});
  function.setDoesNotThrow();
  function.addFnAttr(effect == Effect::ends_item ? Attribute::NoReturn : Attribute::WillReturn);
  if (effect == Effect::pure) {
    function.setDoesNotAccessMemory();
    function.setSpeculatable();
    return;
  }
  function.addFnAttr(Attribute::NoMerge);
  if (effect == Effect::ends_item) {
    function.addFnAttr(Attribute::Cold);
  }
  if (effect == Effect::marker || effect == Effect::exchange) {
    function.setOnlyAccessesInaccessibleMemory();
  }
  if (effect == Effect::barrier || effect == Effect::exchange) {
    function.setConvergent();
  }
}

}  // namespace

std::optional<Primitive> primitive_of(const Function& function) {
  const StringRef name = function.getName();
  if (!name.starts_with("kiln_")) {
    return std::nullopt;
  }
  const auto* found = find_if(entries, [&](const Entry& entry) { return entry.name == name; });
  if (found == entries.end()) {
    return std::nullopt;
  }
  return static_cast<Primitive>(found - entries.begin());
}

std::optional<Primitive> primitive_called(const Value& value) {
  const auto* call = dyn_cast<CallInst>(&value);
  const Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
  return callee != nullptr ? primitive_of(*callee) : std::nullopt;
}

Function& declare(Module& module, Primitive primitive) {
  const Entry& entry = entry_of(primitive);
  SmallVector<Type*> parameters;
  for (const char letter : entry.signature.drop_front()) {
    parameters.push_back(type_of(letter, module.getContext()));
  }
  auto* type = FunctionType::get(type_of(entry.signature.front(), module.getContext()), parameters, false);
  auto& function = *cast<Function>(module.getOrInsertFunction(entry.name, type).getCallee());
  set_effect(function, entry.effect);
  if (primitive == Primitive::status) {
    // Null means "outside a kernel", so this folds away the code for the host.
    function.addRetAttr(Attribute::NonNull);
  }
  return function;
}

SmallVector<CallInst*> calls_to(Module& module, Primitive primitive) {
  SmallVector<CallInst*> calls;
  if (Function* function = module.getFunction(entry_of(primitive).name)) {
    for (User* user : function->users()) {
      auto* call = dyn_cast<CallInst>(user);
      if (call != nullptr && call->getCalledFunction() == function) {
        calls.push_back(call);
      }
    }
  }
  return calls;
}

void replace_calls(Module& module, Primitive primitive, function_ref<Value*(IRBuilder<>&, CallInst&)> build) {
  for (CallInst* call : calls_to(module, primitive)) {
    IRBuilder<> builder(call);
    if (Value* replacement = build(builder, *call); replacement != nullptr && !call->use_empty()) {
      call->replaceAllUsesWith(replacement);
    }
    call->eraseFromParent();
  }
  if (Function* function = module.getFunction(entry_of(primitive).name); function && function->use_empty()) {
    function->eraseFromParent();
  }
}

void fold_calls(Module& module, Primitive primitive, std::uint64_t value) {
  replace_calls(module, primitive,
                [&](IRBuilder<>&, CallInst& call) { return ConstantInt::get(call.getType(), value); });
}

void erase_calls(Module& module, Primitive primitive) {
  replace_calls(module, primitive, [](IRBuilder<>&, CallInst& call) -> Value* {
    return call.getType()->isVoidTy() ? nullptr : call.getArgOperand(0);
  });
}

CallInst* call_runtime(IRBuilder<>& builder, StringRef name, Type* result, ArrayRef<Value*> arguments) {
  const auto parameters = map_to_vector(arguments, [](const Value* value) { return value->getType(); });
  Module& module = *builder.GetInsertBlock()->getModule();
  CallInst* call = builder.CreateCall(
      module.getOrInsertFunction(name, FunctionType::get(result, parameters, false)), arguments);
  for (const auto& [index, type] : enumerate(parameters)) {
    // The host's calling convention widens a `bool`.
    if (type->isIntegerTy(1)) {
      call->addParamAttr(index, Attribute::ZExt);
    }
  }
  return call;
}

unsigned dimension_of(const CallInst& call) {
  return cast<ConstantInt>(call.getArgOperand(0))->getZExtValue();
}

bool is_local_memory(const GlobalVariable& global) { return global.getName().starts_with(local_memory_name); }

}  // namespace kiln::compiler

#include "compiler/legalize/legalize.hpp"

#include <cstddef>

#include <llvm/IR/InstIterator.h>

#include "compiler/legalize/passes.hpp"
#include "compiler/matrix_unit.hpp"
#include "compiler/optimize.hpp"
#include "compiler/passes/batch.hpp"
#include "compiler/passes/functions.hpp"
#include "compiler/primitives.hpp"
#include "kiln/detail/abi/source.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;
using detail::LaunchState;
namespace source_abi = detail::source_abi;

/// No GPU gives an item more.
constexpr std::uint64_t max_private_bytes = 512 * 1024;

constexpr StringLiteral simple_control_flow =
    "function(lower-switch,unreachableblockelim,fix-irreducible,loop-simplify)";

GlobalVariable* declare_bytes(Module& module, StringRef name, std::uint64_t bytes, Align alignment) {
  auto* array = new GlobalVariable(module, ArrayType::get(Type::getInt8Ty(module.getContext()), bytes), false,
                                   GlobalValue::ExternalLinkage, nullptr, name);
  array->setAlignment(alignment);
  return array;
}

/// Implements the primitives that no target needs to know. The others keep their names, which the library
/// defines.
void lower_primitives(const Kernel& kernel) {
  Module& module = *kernel.module;
  GlobalVariable* block =
      declare_bytes(module, arguments_name, source_abi::block_bytes(kernel.argument_bytes), Align(8));
  block->setConstant(true);
  kernel.entry().getArg(0)->replaceAllUsesWith(block);
  const auto load_state = [&](IRBuilder<>& builder, const CallInst& call, std::uint64_t offset) {
    offset += source_abi::launch_state_offset(kernel.argument_bytes);
    return builder.CreateLoad(call.getType(), builder.CreatePtrAdd(block, builder.getInt64(offset)));
  };
  replace_calls(module, Primitive::status, [&](IRBuilder<>& builder, CallInst& call) {
    return load_state(builder, call, offsetof(LaunchState, status));
  });
  replace_calls(module, Primitive::label, [&](IRBuilder<>& builder, CallInst& call) {
    return load_state(builder, call, offsetof(LaunchState, label));
  });
  replace_calls(module, Primitive::group_id, [&](IRBuilder<>& builder, CallInst& call) {
    Value* first =
        load_state(builder, call, offsetof(LaunchState, first_group) + dimension_of(call) * sizeof(Index));
    return builder.CreateAdd(
        first, call_library(builder, "kiln_hardware_group_id", call.getType(), call.getArgOperand(0)));
  });
  GlobalVariable* dynamic_local = declare_bytes(module, dynamic_local_name, 0, Align(16));
  replace_calls(module, Primitive::dynamic_local, [&](IRBuilder<>&, CallInst&) { return dynamic_local; });
}

/// Lets neighbouring elements of a tile be read together.
void align_local_memory(Module& module) {
  constexpr Align widest_access = Align::Constant<16>();
  for (GlobalVariable& array : make_filter_range(module.globals(), is_local_memory)) {
    if (isAligned(widest_access, array.getValueType()->getArrayNumElements())) {
      array.setAlignment(std::max(array.getAlign().valueOrOne(), widest_access));
    }
  }
}

void fold_subgroups(Module& module, unsigned width) {
  fold_calls(module, Primitive::subgroup_width, width);
  if (width == 1) {
    erase_calls(module, Primitive::subgroup_barrier);
    erase_calls(module, Primitive::subgroup_shuffle);
    replace_calls(module, Primitive::subgroup_ballot, [](IRBuilder<>& builder, CallInst& call) {
      return builder.CreateZExt(call.getArgOperand(0), call.getType());
    });
  }
}

auto definitions(Module& module) {
  return make_filter_range(module, [](const Function& function) { return !function.isDeclaration(); });
}

void expand_operations(Module& module, const Profile& profile, Optimizer& optimizer) {
  for (Function& function : definitions(module)) expand_vector_operations(function);
  optimizer.run(module, "function(scalarizer<load-store>)");
  for (Function& function : definitions(module)) {
    expand_memory_intrinsics(function);
    if (profile.cuts_chains) cut_chains(function);
    if (profile.hides_large_dividends) hide_large_dividends(function);
    expand_intrinsics(function);
    split_aggregates(function);
  }
  optimizer.run(module, "function(adce)");
}

AddressSpace space_of_variable(const GlobalVariable& variable) {
  if (variable.getName() == arguments_name) return AddressSpace::arguments;
  return variable.hasInitializer() ? AddressSpace::constant : AddressSpace::local;
}

}  // namespace

void prepare_to_legalize(const Kernel& kernel, unsigned subgroup_width) {
  Module& module = *kernel.module;
  adopt_matrix_unit(module, {}, subgroup_width);
  inline_all_but_numeric(kernel.entry());
  align_local_memory(module);
  fold_subgroups(module, subgroup_width);
  fold_calls(module, Primitive::exact_groups, 0);
  if (kernel.whole_groups && kernel.group_size[0] != 0) {
    replace_calls(module, Primitive::local_size, [&](IRBuilder<>& builder, CallInst& call) {
      return builder.getInt32(kernel.group_size[dimension_of(call)]);
    });
  }
  Optimizer optimizer(module);
  batch_independent_iterations(kernel.entry(), optimizer);
  lower_primitives(kernel);
  optimizer.run(module,
                "function(instsimplify,simplifycfg,loop-mssa(licm,loop-rotate,licm),"
                "loop(loop-deletion,loop-unroll-full),sroa<modify-cfg>,early-cse<memssa>,"
                "instcombine<no-verify-fixpoint>,simplifycfg,memcpyopt,dse)");
  clean_up(module);
  sink_batched_stores(kernel.entry(), optimizer);
  copy_pointer_tables(kernel.entry());
  optimizer.run(module, simple_control_flow);
  lower_stops(kernel.entry());
}

Error legalize(Module& module, const Profile& profile) {
  Optimizer optimizer(module);
  // The bodies that one round links may call for more.
  for (std::size_t known = 0; known != static_cast<std::size_t>(range_size(definitions(module)));) {
    known = range_size(definitions(module));
    expand_operations(module, profile, optimizer);
    resolve_math(module, profile);
  }
  infer_address_spaces(module, space_of_variable);
  for (Function& function : definitions(module)) {
    if (Error error = lower_atomics(function, profile)) return error;
    // Updates such as a float minimum have brought intrinsics back.
    expand_intrinsics(function);
    split_aggregates(function);
    split_accesses(function);
    split_wide_integers(function);
    soften_floats(function, profile.soft_double);
  }
  resolve_math(module, profile);
  optimizer.run(module, "function(early-cse,adce,load-store-vectorizer)");
  for (Function& function : definitions(module)) limit_vector_accesses(function);
  optimizer.run(module, "function(instsimplify)");
  optimizer.run(module, simple_control_flow);
  for (Function& function : definitions(module)) flatten_addresses(function);
  optimizer.run(module, "function(dce)");
  if (const std::uint64_t bytes = private_bytes(module); bytes > max_private_bytes) {
    return createStringError("an item's private variables take " + Twine(bytes) +
                             " bytes, and the limit is " + Twine(max_private_bytes) +
                             "; keep large data in an Array");
  }
  return Error::success();
}

std::uint64_t private_bytes(const Module& module) {
  std::uint64_t bytes = 0;
  for (const Function& function : module) {
    for (const Instruction& instruction : instructions(function)) {
      if (const auto* variable = dyn_cast<AllocaInst>(&instruction)) {
        bytes += variable->getAllocationSize(module.getDataLayout()).value_or(TypeSize::getZero());
      }
    }
  }
  return bytes;
}

}  // namespace kiln::compiler

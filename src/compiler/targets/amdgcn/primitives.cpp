#include "compiler/targets/amdgcn/primitives.hpp"

#include <array>

#include <llvm/ADT/StringSwitch.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/MDBuilder.h>

#include "compiler/passes/math.hpp"
#include "compiler/primitives.hpp"

namespace kiln::compiler::amdgcn {
namespace {

using namespace llvm;

/// Where code object version 5 keeps the group's size, as three 16-bit words after the kernel's arguments.
constexpr unsigned hidden_group_size_offset = 12;

Value* hardware_group_size(IRBuilderBase& builder, unsigned dimension, std::uint32_t largest) {
  Value* hidden = builder.CreateIntrinsic(Intrinsic::amdgcn_implicitarg_ptr, {});
  LoadInst* size = builder.CreateLoad(
      builder.getInt16Ty(), builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), hidden,
                                                               hidden_group_size_offset + (2 * dimension)));
  size->setMetadata(LLVMContext::MD_invariant_load, MDNode::get(builder.getContext(), {}));
  size->setMetadata(LLVMContext::MD_range,
                    MDBuilder(builder.getContext()).createRange(APInt(16, 1), APInt(16, largest + 1)));
  return builder.CreateZExt(size, builder.getInt32Ty());
}

void lower_position(const Kernel& kernel) {
  const auto largest = [&](unsigned dimension) -> std::uint32_t {
    return kernel.group_size[dimension] != 0 ? kernel.group_size[dimension] : detail::max_group_items;
  };
  replace_calls(*kernel.module, Primitive::local_id, [&](IRBuilder<>& builder, CallInst& call) {
    constexpr std::array<Intrinsic::ID, 3> ids = {
        Intrinsic::amdgcn_workitem_id_x, Intrinsic::amdgcn_workitem_id_y, Intrinsic::amdgcn_workitem_id_z};
    CallInst* id = builder.CreateIntrinsic(ids[dimension_of(call)], {});
    id->addRangeRetAttr(ConstantRange(APInt(32, 0), APInt(32, largest(dimension_of(call)))));
    return id;
  });
  replace_calls(*kernel.module, Primitive::local_size, [&](IRBuilder<>& builder, CallInst& call) -> Value* {
    const unsigned dimension = dimension_of(call);
    if (kernel.whole_groups && kernel.group_size[dimension] != 0) return builder.getInt32(largest(dimension));
    return hardware_group_size(builder, dimension, largest(dimension));
  });
  fold_calls(*kernel.module, Primitive::exact_groups, 0);
}

/// The hardware's barriers do not order memory.
void lower_barriers(Module& module, Primitive primitive, Intrinsic::ID barrier, StringRef scope_name) {
  const SyncScope::ID scope = module.getContext().getOrInsertSyncScopeID(scope_name);
  replace_calls(module, primitive, [&](IRBuilder<>& builder, CallInst&) {
    builder.CreateFence(AtomicOrdering::Release, scope);
    builder.CreateIntrinsic(barrier, {});
    builder.CreateFence(AtomicOrdering::Acquire, scope);
    return nullptr;
  });
}

void lower_cooperation(Module& module, unsigned lanes) {
  lower_barriers(module, Primitive::barrier, Intrinsic::amdgcn_s_barrier, "workgroup");
  lower_barriers(module, Primitive::subgroup_barrier, Intrinsic::amdgcn_wave_barrier, "wavefront");
  replace_calls(module, Primitive::subgroup_shuffle, [&](IRBuilder<>& builder, CallInst& call) {
    Value* byte = builder.CreateShl(builder.CreateAnd(call.getArgOperand(1), lanes - 1), 2);
    return builder.CreateIntrinsic(Intrinsic::amdgcn_ds_bpermute,
                                   {byte, builder.CreateFreeze(call.getArgOperand(0))});
  });
  replace_calls(module, Primitive::subgroup_ballot, [&](IRBuilder<>& builder, CallInst& call) {
    return builder.CreateZExt(
        builder.CreateIntrinsic(builder.getIntNTy(lanes), Intrinsic::amdgcn_ballot, {call.getArgOperand(0)}),
        call.getType());
  });
  // A barrier counts the wavefronts that have not ended, whichever of their lanes are left. So a failure
  // hangs nothing.
  replace_calls(module, Primitive::stop, [](IRBuilder<>& builder, CallInst& call) {
    call.getParent()->getTerminator()->eraseFromParent();
    builder.CreateRetVoid();
    return nullptr;
  });
}

SyncScope::ID amd_scope(SyncScope::ID scope, LLVMContext& context) {
  const StringRef name = context.getSyncScopeName(scope).value_or("");
  return context.getOrInsertSyncScopeID(StringSwitch<StringRef>(name)
                                            .Case("subgroup", "wavefront")
                                            .Case("group", "workgroup")
                                            .Case("device", "agent")
                                            .Default(name));
}

}  // namespace

void lower_primitives(const Kernel& kernel, unsigned lanes) {
  fold_calls(*kernel.module, Primitive::subgroup_width, lanes);
  lower_position(kernel);
  lower_cooperation(*kernel.module, lanes);
}

Value* hardware_group_id(IRBuilderBase& builder, unsigned dimension) {
  constexpr std::array<Intrinsic::ID, 3> ids = {
      Intrinsic::amdgcn_workgroup_id_x, Intrinsic::amdgcn_workgroup_id_y, Intrinsic::amdgcn_workgroup_id_z};
  return builder.CreateIntrinsic(ids[dimension], {});
}

void select_atomics(Function& entry, bool device_atomics) {
  LLVMContext& context = entry.getContext();
  for (Instruction& instruction : instructions(entry)) {
    const std::optional<SyncScope::ID> scope = getAtomicSyncScopeID(&instruction);
    if (!scope) continue;
    setAtomicSyncScopeID(&instruction, amd_scope(*scope, context));
    if (device_atomics && isa<AtomicRMWInst>(instruction) && *scope != SyncScope::System) {
      for (const StringRef promise :
           {"amdgpu.no.fine.grained.memory", "amdgpu.no.remote.memory", "amdgpu.ignore.denormal.mode"}) {
        instruction.setMetadata(promise, MDNode::get(context, {}));
      }
    }
  }
}

void select_ldexp(Module& module) {
  for (const StringRef name : {"ldexp", "ldexpf"}) {
    if (Function* function = module.getFunction((math_prefix + name).str())) {
      function->replaceAllUsesWith(Intrinsic::getOrInsertDeclaration(&module, Intrinsic::ldexp,
                                                                     function->getFunctionType()->params()));
    }
  }
}

Value* estimate(IRBuilderBase& builder, StringRef name, Value* x) {
  Type* type = x->getType();
  if (name == "saturate") {
    return builder.CreateMinNum(builder.CreateMaxNum(x, ConstantFP::get(type, 0.0)),
                                ConstantFP::get(type, 1.0));
  }
  const Intrinsic::ID id = StringSwitch<Intrinsic::ID>(name)
                               .Case("reciprocal", Intrinsic::amdgcn_rcp)
                               .Case("rsqrt", Intrinsic::amdgcn_rsq)
                               .Case("exp2", Intrinsic::amdgcn_exp2)
                               .Case("log2", Intrinsic::amdgcn_log)
                               .Case("sin", Intrinsic::sin)
                               .Case("cos", Intrinsic::cos);
  return builder.CreateIntrinsic(type, id, {x});
}

}  // namespace kiln::compiler::amdgcn

#include "compiler/targets/gpu/retarget.hpp"

#include <cstddef>

#include <llvm/Analysis/Utils/Local.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>

#include "compiler/optimize.hpp"
#include "compiler/passes/batch.hpp"
#include "compiler/primitives.hpp"
#include "compiler/targets/gpu/addresses.hpp"
#include "compiler/targets/gpu/open_loops.hpp"
#include "compiler/targets/gpu/pressure.hpp"
#include "compiler/targets/gpu/private_arrays.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;
using detail::LaunchState;

bool has_same_layout(Type* type, const DataLayout& host, const DataLayout& device) {
  if (host.getTypeAllocSize(type) != device.getTypeAllocSize(type)) {
    return false;
  }
  auto* record = dyn_cast<StructType>(type);
  if (record != nullptr && host.getStructLayout(record)->getMemberOffsets() !=
                               device.getStructLayout(record)->getMemberOffsets()) {
    return false;
  }
  return all_of(type->subtypes(), [&](Type* part) { return has_same_layout(part, host, device); });
}

void keep_host_layout(Instruction& instruction, const DataLayout& host, const DataLayout& device) {
  if (auto* alloca = dyn_cast<AllocaInst>(&instruction)) {
    if (!has_same_layout(alloca->getAllocatedType(), host, device)) {
      alloca->setAllocatedType(ArrayType::get(Type::getInt8Ty(alloca->getContext()),
                                              host.getTypeAllocSize(alloca->getAllocatedType())));
    }
  } else if (auto* step = dyn_cast<GetElementPtrInst>(&instruction)) {
    if (!has_same_layout(step->getSourceElementType(), host, device)) {
      IRBuilder<> builder(step);
      step->replaceAllUsesWith(builder.CreatePtrAdd(
          step->getPointerOperand(), emitGEPOffset(&builder, host, step), "", step->getNoWrapFlags()));
      step->eraseFromParent();
    }
  }
}

/// The same bytes, with all padding spelled out.
Constant* packed(Constant& value, const DataLayout& host) {
  Type* type = value.getType();
  if (!type->isAggregateType()) {
    return &value;
  }
  SmallVector<Constant*> parts;
  std::uint64_t end = 0;
  const auto pad_to = [&](std::uint64_t offset) {
    parts.push_back(
        Constant::getNullValue(ArrayType::get(Type::getInt8Ty(type->getContext()), offset - end)));
  };
  auto* record = dyn_cast<StructType>(type);
  const std::uint64_t count = record != nullptr ? record->getNumElements() : type->getArrayNumElements();
  for (unsigned i = 0; i < count; ++i) {
    Constant& member = *value.getAggregateElement(i);
    const std::uint64_t bytes = host.getTypeAllocSize(member.getType());
    const std::uint64_t offset =
        record != nullptr ? host.getStructLayout(record)->getElementOffset(i) : i * bytes;
    pad_to(offset);
    parts.push_back(packed(member, host));
    end = offset + bytes;
  }
  pad_to(host.getTypeAllocSize(type));
  return ConstantStruct::getAnon(parts, true);
}

void keep_host_layout(GlobalVariable& constant, const DataLayout& host, const DataLayout& device) {
  if (!constant.hasInitializer() || has_same_layout(constant.getValueType(), host, device)) {
    return;
  }
  constant.setAlignment(host.getPreferredAlign(&constant));
  constant.replaceInitializer(packed(*constant.getInitializer(), host));
}

Constant* define_local(Module& module, std::uint64_t bytes, Align alignment, unsigned address_space) {
  auto* type = ArrayType::get(Type::getInt8Ty(module.getContext()), bytes);
  // An external array of no length is how both vendors spell memory that is sized at launch.
  const bool is_dynamic = bytes == 0;
  auto* storage = new GlobalVariable(
      module, type, false, is_dynamic ? GlobalValue::ExternalLinkage : GlobalValue::InternalLinkage,
      is_dynamic ? nullptr : UndefValue::get(type), is_dynamic ? "dynamic_local" : "local", nullptr,
      GlobalValue::NotThreadLocal, address_space);
  storage->setAlignment(alignment);
  return ConstantExpr::getAddrSpaceCast(storage, PointerType::getUnqual(module.getContext()));
}

/// Left to the back end, a struct is copied eight bytes at a time, and each load waits for the store before
/// it. Copies of private variables stay, since they will be dissolved.
void widen_struct_copies(Function& entry) {
  constexpr std::uint64_t word_bytes = 4;
  constexpr std::uint64_t widest_bytes = 16;
  constexpr std::uint64_t most_pieces = 16;
  for (Instruction& instruction : make_early_inc_range(instructions(entry))) {
    auto* copy = dyn_cast<MemCpyInst>(&instruction);
    const auto* length = copy != nullptr ? dyn_cast<ConstantInt>(copy->getLength()) : nullptr;
    if (length == nullptr || copy->isVolatile() || isa<AllocaInst>(getUnderlyingObject(copy->getDest(), 0)) ||
        isa<AllocaInst>(getUnderlyingObject(copy->getSource(), 0))) {
      continue;
    }
    const std::uint64_t bytes = length->getZExtValue();
    const Align piece = commonAlignment(std::min({copy->getDestAlign().valueOrOne(),
                                                  copy->getSourceAlign().valueOrOne(), Align(widest_bytes)}),
                                        bytes);
    if (piece < word_bytes || bytes > most_pieces * piece.value()) {
      continue;
    }
    IRBuilder<> builder(copy);
    Type* type = FixedVectorType::get(builder.getInt32Ty(), piece.value() / word_bytes);
    SmallVector<Value*> pieces;
    for (std::uint64_t offset = 0; offset < bytes; offset += piece.value()) {
      pieces.push_back(builder.CreateAlignedLoad(
          type, builder.CreatePtrAdd(copy->getRawSource(), builder.getInt64(offset)), piece));
    }
    for (const auto [number, value] : enumerate(pieces)) {
      builder.CreateAlignedStore(
          value, builder.CreatePtrAdd(copy->getRawDest(), builder.getInt64(number * piece.value())), piece);
    }
    copy->eraseFromParent();
  }
}

/// Strength reduction would redo a clamped 32-bit index in 64 bits, at three times the cost. It does not look
/// through a freeze.
void keep_clamps_narrow(Function& entry) {
  for (Instruction& widening : instructions(entry)) {
    if (isa<SExtInst, ZExtInst>(widening) && isa<MinMaxIntrinsic>(widening.getOperand(0))) {
      widening.setOperand(0, IRBuilder<>(&widening).CreateFreeze(widening.getOperand(0)));
    }
  }
}

}  // namespace

void retarget(Module& module, const TargetMachine& machine) {
  const DataLayout device = machine.createDataLayout();
  for (Function& function : module) {
    for (Instruction& instruction : make_early_inc_range(instructions(function))) {
      keep_host_layout(instruction, module.getDataLayout(), device);
    }
  }
  for (GlobalVariable& variable : module.globals()) {
    keep_host_layout(variable, module.getDataLayout(), device);
  }
  module.setTargetTriple(machine.getTargetTriple());
  module.setDataLayout(device);
}

void place_local_memory(Module& module, unsigned address_space) {
  for (GlobalVariable& local : make_early_inc_range(module.globals())) {
    if (is_local_memory(local)) {
      // 16 bytes lets neighbouring accesses merge.
      const Align alignment = std::max(local.getAlign().valueOrOne(), Align(16));
      // Whole words, since a narrow atomic updates the word around it.
      const std::uint64_t bytes =
          alignTo(std::max<std::uint64_t>(local.getValueType()->getArrayNumElements(), 1), 4);
      local.replaceAllUsesWith(define_local(module, bytes, alignment, address_space));
      local.eraseFromParent();
    }
  }
  Constant* dynamic = nullptr;
  replace_calls(module, Primitive::dynamic_local, [&](IRBuilder<>&, CallInst&) {
    if (dynamic == nullptr) {
      dynamic = define_local(module, 0, Align(detail::dynamic_local_alignment), address_space);
    }
    return dynamic;
  });
}

void mark_global_pointers(Function& entry, unsigned address_space) {
  for (Instruction& load : make_early_inc_range(instructions(entry))) {
    if (!isa<LoadInst>(load) || getUnderlyingObject(load.getOperand(0), 0) != entry.getArg(0)) {
      continue;
    }
    load.setMetadata(LLVMContext::MD_invariant_load, MDNode::get(entry.getContext(), {}));
    if (load.getType()->isPointerTy()) {
      IRBuilder<> builder(load.getNextNode());
      Value* global = builder.CreateAddrSpaceCast(&load, builder.getPtrTy(address_space));
      load.replaceUsesWithIf(builder.CreateAddrSpaceCast(global, load.getType()),
                             [&](const Use& use) { return use.getUser() != global; });
    }
  }
}

Function& add_launch_state(Kernel& kernel, unsigned address_space, unsigned global_address_space,
                           function_ref<Value*(IRBuilderBase&, unsigned)> hardware_group_id) {
  Module& module = *kernel.module;
  Function& body = kernel.entry();
  PointerType* pointer = PointerType::get(module.getContext(), address_space);
  Function& entry = *Function::Create(FunctionType::get(body.getReturnType(), {pointer, pointer}, false),
                                      GlobalValue::ExternalLinkage, "", module);
  entry.takeName(&body);
  entry.setDoesNotThrow();
  entry.setConvergent();
  entry.splice(entry.begin(), &body);
  IRBuilder<> start(&entry.getEntryBlock(), entry.getEntryBlock().begin());
  body.getArg(0)->replaceAllUsesWith(start.CreateAddrSpaceCast(entry.getArg(0), start.getPtrTy()));
  body.eraseFromParent();

  const auto load = [&](IRBuilder<>& builder, Type* type, std::size_t offset) {
    LoadInst* value = builder.CreateLoad(
        type, builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), entry.getArg(1), offset));
    value->setMetadata(LLVMContext::MD_invariant_load, MDNode::get(module.getContext(), {}));
    return value;
  };
  replace_calls(module, Primitive::status, [&](IRBuilder<>& builder, CallInst& call) {
    return builder.CreateAddrSpaceCast(
        load(builder, builder.getPtrTy(global_address_space), offsetof(LaunchState, status)), call.getType());
  });
  replace_calls(module, Primitive::label, [&](IRBuilder<>& builder, CallInst& call) {
    return load(builder, call.getType(), offsetof(LaunchState, label));
  });
  replace_calls(module, Primitive::group_id, [&](IRBuilder<>& builder, CallInst& call) {
    const unsigned dimension = dimension_of(call);
    LoadInst* first =
        load(builder, call.getType(), offsetof(LaunchState, first_group) + (dimension * sizeof(Index)));
    first->setMetadata(
        LLVMContext::MD_range,
        MDBuilder(module.getContext()).createRange(APInt(64, 0), APInt::getSignedMinValue(64)));
    return builder.CreateNSWAdd(first,
                                builder.CreateZExt(hardware_group_id(builder, dimension), call.getType()));
  });
  return entry;
}

void optimize_for_gpu(Function& entry, TargetMachine& machine) {
  Module& module = *entry.getParent();
  Optimizer optimizer(module, &machine);
  widen_struct_copies(entry);
  batch_independent_iterations(entry, optimizer);
  unroll_for_private_arrays(entry, optimizer);
  reserve_open_loops(entry);
  optimizer.run(module, "default<O3>");
  unroll_open_loops(entry, optimizer);
  sink_batched_stores(entry, optimizer);
  share_addresses(entry, optimizer);
  relieve_register_pressure(entry, optimizer);
  keep_clamps_narrow(entry);
}

}  // namespace kiln::compiler

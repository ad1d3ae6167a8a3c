// PTX for NVIDIA GPUs, through LLVM's NVPTX back end.
#include <array>

#include <llvm/ADT/StringSwitch.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/Support/NVPTXAddrSpace.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/clone.hpp"
#include "compiler/optimize.hpp"
#include "compiler/passes/link_math.hpp"
#include "compiler/passes/local_memory.hpp"
#include "compiler/primitives.hpp"
#include "compiler/targets/gpu/retarget.hpp"
#include "compiler/targets/lowerings.hpp"
#include "compiler/targets/ptx/atomics.hpp"
#include "compiler/targets/ptx/class_tests.hpp"
#include "compiler/targets/ptx/machine_code.hpp"
#include "compiler/targets/ptx/matrices.hpp"
#include "compiler/targets/ptx/roundings.hpp"
#include "kiln/detail/abi/ptx.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;
using namespace llvm::NVPTXAS;

constexpr unsigned oldest_architecture = 70;

constexpr StringLiteral triple = "nvptx64-nvidia-cuda";
constexpr unsigned warp_lanes = 32;

TargetMachine* nvptx_machine(StringRef architecture) {
  const unsigned number = number_of(architecture);
  TargetMachine* oldest = target_machine(triple, "sm_70", "+ptx70");
  if (oldest == nullptr || number < oldest_architecture ||
      !oldest->getMCSubtargetInfo()->isCPUStringValid(architecture)) {
    return nullptr;
  }
  // With no version given, LLVM takes the first that knows the architecture.
  return target_machine(triple, architecture, number <= 80 ? "+ptx70" : "");
}

/// What the PTX is for: the oldest of a list. A suffix would keep it from the others.
Expected<StringRef> oldest_of(StringRef architectures) {
  SmallVector<StringRef> names;
  architectures.split(names, ',');
  for (const StringRef name : names) {
    if (nvptx_machine(name) == nullptr) {
      return createStringError("'" + name + "' is not an NVIDIA architecture from sm_70 on");
    }
  }
  const StringRef oldest =
      *min_element(names, [](StringRef a, StringRef b) { return number_of(a) < number_of(b); });
  return names.size() == 1 ? oldest : oldest.rtrim("af");
}

Value* special_register(IRBuilderBase& builder, Intrinsic::ID id, std::uint32_t low, std::uint32_t high) {
  CallInst* value = builder.CreateIntrinsic(id, {});
  value->addRangeRetAttr(ConstantRange(APInt(32, low), APInt(32, high)));
  return value;
}

void lower_position(const Kernel& kernel) {
  using namespace Intrinsic;
  const auto largest = [&](unsigned dimension) -> std::uint32_t {
    return kernel.group_size[dimension] != 0 ? kernel.group_size[dimension] : detail::max_group_items;
  };
  replace_calls(*kernel.module, Primitive::local_id, [&](IRBuilder<>& builder, CallInst& call) {
    constexpr std::array<ID, 3> ids = {nvvm_read_ptx_sreg_tid_x, nvvm_read_ptx_sreg_tid_y,
                                       nvvm_read_ptx_sreg_tid_z};
    return special_register(builder, ids[dimension_of(call)], 0, largest(dimension_of(call)));
  });
  replace_calls(*kernel.module, Primitive::local_size, [&](IRBuilder<>& builder, CallInst& call) -> Value* {
    constexpr std::array<ID, 3> ids = {nvvm_read_ptx_sreg_ntid_x, nvvm_read_ptx_sreg_ntid_y,
                                       nvvm_read_ptx_sreg_ntid_z};
    const unsigned dimension = dimension_of(call);
    if (kernel.whole_groups && kernel.group_size[dimension] != 0) {
      return builder.getInt32(kernel.group_size[dimension]);
    }
    return special_register(builder, ids[dimension], 1, largest(dimension) + 1);
  });
  fold_calls(*kernel.module, Primitive::exact_groups, 0);
}

Value* hardware_group_id(IRBuilderBase& builder, unsigned dimension) {
  using namespace Intrinsic;
  constexpr std::array<ID, 3> ids = {nvvm_read_ptx_sreg_ctaid_x, nvvm_read_ptx_sreg_ctaid_y,
                                     nvvm_read_ptx_sreg_ctaid_z};
  return builder.CreateIntrinsic(ids[dimension], {});
}

/// A `.sync` instruction waits only for the lanes that have not exited, so a full mask serves a partial warp.
void lower_cooperation(Module& module) {
  Constant* all_lanes = Constant::getAllOnesValue(Type::getInt32Ty(module.getContext()));
  replace_calls(module, Primitive::barrier, [](IRBuilder<>& builder, CallInst&) {
    return builder.CreateIntrinsic(Intrinsic::nvvm_barrier_cta_sync_aligned_all, {builder.getInt32(0)});
  });
  replace_calls(module, Primitive::subgroup_barrier, [&](IRBuilder<>& builder, CallInst&) {
    return builder.CreateIntrinsic(Intrinsic::nvvm_bar_warp_sync, {all_lanes});
  });
  replace_calls(module, Primitive::subgroup_shuffle, [&](IRBuilder<>& builder, CallInst& call) {
    return builder.CreateIntrinsic(Intrinsic::nvvm_shfl_sync_idx_i32,
                                   {all_lanes, builder.CreateFreeze(call.getArgOperand(0)),
                                    call.getArgOperand(1), builder.getInt32(warp_lanes - 1)});
  });
  replace_calls(module, Primitive::subgroup_ballot, [&](IRBuilder<>& builder, CallInst& call) {
    return builder.CreateZExt(
        builder.CreateIntrinsic(Intrinsic::nvvm_vote_ballot_sync, {all_lanes, call.getArgOperand(0)}),
        call.getType());
  });
  // An item that has exited no longer counts at a barrier, so a failure hangs nothing.
  replace_calls(module, Primitive::stop, [](IRBuilder<>& builder, CallInst& call) {
    call.getParent()->getTerminator()->eraseFromParent();
    builder.CreateRetVoid();
    return nullptr;
  });
}

Value* estimate(IRBuilderBase& builder, StringRef name, Value* x) {
  using namespace Intrinsic;
  const bool is_float = x->getType()->isFloatTy();
  const ID id = StringSwitch<ID>(name)
                    .Case("reciprocal", is_float ? nvvm_rcp_approx_ftz_f : nvvm_rcp_approx_ftz_d)
                    .Case("rsqrt", is_float ? nvvm_rsqrt_approx_ftz_f : nvvm_rsqrt_approx_ftz_d)
                    .Case("exp2", nvvm_ex2_approx_ftz)
                    .Case("log2", nvvm_lg2_approx_ftz_f)
                    .Case("sin", nvvm_sin_approx_ftz_f)
                    .Case("cos", nvvm_cos_approx_ftz_f)
                    .Case("saturate", nvvm_saturate_f);
  return builder.CreateIntrinsic(x->getType(), id, {x});
}

void make_entry_point(Function& entry, const Kernel& kernel) {
  entry.setCallingConv(CallingConv::PTX_Kernel);
  const auto pass_by_value = [&](unsigned parameter, std::uint64_t bytes, std::uint64_t alignment) {
    AttrBuilder attributes(entry.getContext());
    attributes.addByValAttr(ArrayType::get(Type::getInt8Ty(entry.getContext()), bytes))
        .addAlignmentAttr(alignment);
    entry.addParamAttrs(parameter, attributes);
  };
  pass_by_value(0, kernel.argument_bytes, kernel.argument_alignment);
  pass_by_value(1, sizeof(detail::LaunchState), alignof(detail::LaunchState));
  if (const std::uint32_t registers = detail::registers_in(kernel.options); registers != 0) {
    entry.addFnAttr("nvvm.maxnreg", std::to_string(registers));
  }
  if (const auto [x, y, z] = kernel.group_size; x != 0) {
    entry.addFnAttr("nvvm.maxntid", (Twine(x) + "," + Twine(y) + "," + Twine(z)).str());
  }
}

/// If the arguments' address escapes, the back end copies them to private memory and reads them there. An
/// invariant load could then be moved ahead of that copy.
void forget_argument_invariance(Function& entry) {
  for (Instruction& load : instructions(entry)) {
    if (isa<LoadInst>(load) && isa<Argument>(getUnderlyingObject(load.getOperand(0), 0))) {
      load.setMetadata(LLVMContext::MD_invariant_load, nullptr);
    }
  }
}

/// Puts the `Local`s at the start of the launch-sized local memory, and returns the room that they take.
std::uint32_t size_locals_at_launch(Module& module) {
  // It has no length, which is how memory that is sized at launch is spelled.
  auto* memory = new GlobalVariable(module, ArrayType::get(Type::getInt8Ty(module.getContext()), 0), false,
                                    GlobalValue::ExternalLinkage, nullptr, "dynamic_local", nullptr,
                                    GlobalValue::NotThreadLocal, ADDRESS_SPACE_SHARED);
  const auto at = [&](std::uint64_t offset) {
    return ConstantExpr::getGetElementPtr(
        Type::getInt8Ty(module.getContext()),
        ConstantExpr::getAddrSpaceCast(memory, PointerType::getUnqual(module.getContext())),
        ConstantInt::get(Type::getInt64Ty(module.getContext()), offset));
  };
  Align strictest(detail::dynamic_local_alignment);
  std::uint64_t end = 0;
  for (GlobalVariable& local : make_early_inc_range(module.globals())) {
    if (!is_local_memory(local)) continue;
    const Align alignment = std::max(local.getAlign().valueOrOne(), Align(16));
    strictest = std::max(strictest, alignment);
    local.replaceAllUsesWith(at(alignTo(end, alignment)));
    end = alignTo(end, alignment) + local.getValueType()->getArrayNumElements();
    local.eraseFromParent();
  }
  memory->setAlignment(strictest);
  end = alignTo(end, detail::dynamic_local_alignment);
  replace_calls(module, Primitive::dynamic_local, [&](IRBuilder<>&, CallInst&) { return at(end); });
  return std::min<std::uint64_t>(end, UINT32_MAX);
}

LoweredImage generate_ptx(Kernel& kernel, StringRef architecture) {
  Module& module = *kernel.module;
  TargetMachine* machine = nvptx_machine(architecture);
  LoweredImage image;
  image.architecture = architecture;

  for (Function& function : module) select_bfloat16_rounding(function, number_of(architecture) >= 80);
  lower_tiles(kernel, architecture, number_of(architecture));
  fold_calls(module, Primitive::subgroup_width, warp_lanes);
  lower_position(kernel);
  lower_cooperation(module);
  // The branches for other subgroup widths go, and their local memory with them.
  run_passes(module, "function(instsimplify,simplifycfg),globaldce");
  image.local_bytes = local_memory_bytes(module);

  retarget(module, *machine);
  if (image.local_bytes > detail::ptx_abi::max_static_local_bytes)
    image.local_bytes = size_locals_at_launch(module);
  place_local_memory(module, ADDRESS_SPACE_SHARED);
  mark_global_pointers(kernel.entry(), ADDRESS_SPACE_GLOBAL);
  Function& entry = add_launch_state(kernel, ADDRESS_SPACE_GENERIC, ADDRESS_SPACE_GLOBAL, hardware_group_id);
  make_entry_point(entry, kernel);
  link_math(kernel, estimate);
  optimize_for_gpu(entry, *machine);
  order_class_tests(entry);
  forget_argument_invariance(entry);
  select_atomics(entry, *machine);
  image.code = generate_code(module, *machine, CodeGenFileType::AssemblyFile);
  return image;
}

/// PTX for the oldest architecture, and for the later ones that have more for this kernel's tiles.
Expected<std::vector<LoweredImage>> lower_for_cuda(Kernel kernel, const Options& options) {
  Expected<StringRef> oldest = oldest_of(options.cuda_architectures);
  if (!oldest) return oldest.takeError();
  SmallVector<StringRef> architectures = {*oldest};
  for (const StringRef later : architectures_for_tiles(*kernel.module)) {
    const bool is_special = later.ends_with("a") && later != *oldest;
    if (number_of(later) + (is_special ? 1 : 0) > number_of(*oldest)) architectures.push_back(later);
  }
  std::vector<LoweredImage> images;
  for (const StringRef architecture : drop_end(architectures)) {
    Kernel copy{KernelFacts(kernel), isolate(kernel.entry(), kernel.symbol)};
    images.push_back(generate_ptx(copy, architecture));
  }
  images.push_back(generate_ptx(kernel, architectures.back()));
  if (auto later = with_bfloat16_instruction(images.back())) images.push_back(std::move(*later));
  for (LoweredImage& assembled : assemble(images, options)) images.push_back(std::move(assembled));
  return images;
}

}  // namespace

const Lowering cuda_lowering = {.extension = "ptx", .lower = lower_for_cuda};

}  // namespace kiln::compiler

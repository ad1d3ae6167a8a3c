// The CPU lowering: a kernel becomes vectorized loops over its items, once for each instruction set. All that
// can be is done once, before the instruction sets part.
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/matrix_unit.hpp"
#include "compiler/optimize.hpp"
#include "compiler/passes/functions.hpp"
#include "compiler/primitives.hpp"
#include "compiler/targets/cpu/arena.hpp"
#include "compiler/targets/cpu/atomics.hpp"
#include "compiler/targets/cpu/bins.hpp"
#include "compiler/targets/cpu/cuts.hpp"
#include "compiler/targets/cpu/folds.hpp"
#include "compiler/targets/cpu/guess.hpp"
#include "compiler/targets/cpu/instruction_sets.hpp"
#include "compiler/targets/cpu/lanes.hpp"
#include "compiler/targets/cpu/lockstep.hpp"
#include "compiler/targets/cpu/loop_hints.hpp"
#include "compiler/targets/cpu/masks.hpp"
#include "compiler/targets/cpu/math.hpp"
#include "compiler/targets/cpu/narrow.hpp"
#include "compiler/targets/cpu/regions.hpp"
#include "compiler/targets/cpu/shared_loops.hpp"
#include "compiler/targets/cpu/span.hpp"
#include "compiler/targets/cpu/strided_loops.hpp"
#include "compiler/targets/cpu/workarounds.hpp"
#include "compiler/targets/lowerings.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;
using namespace cpu;

/// On one item's code. Short loops are unrolled, which turns private arrays into values.
constexpr StringRef item_passes =
    "function(simplifycfg,loop-mssa(loop-rotate,licm),instcombine<no-verify-fixpoint>,"
    "loop-unroll<O3;no-partial;no-runtime;no-peeling;upperbound>,sroa<modify-cfg>,early-cse<memssa>,"
    "instcombine<no-verify-fixpoint>,simplifycfg,mergereturn)";
/// Between making the item loops and narrowing them.
constexpr StringRef hoisting_passes =
    "function(verify,simplifycfg,early-cse,instcombine<no-verify-fixpoint>,loop-mssa(licm),adce,simplifycfg,"
    "loop-simplify,lcssa)";
constexpr StringRef scalar_passes =
    "function(sroa<modify-cfg>,instcombine<no-verify-fixpoint>,simplifycfg,reassociate,"
    "loop-mssa(loop-rotate,licm,simple-loop-unswitch<nontrivial>),simplifycfg,"
    "loop(indvars,loop-deletion,loop-unroll-full),gvn,correlated-propagation,instcombine<no-verify-fixpoint>,"
    "dse,loop-mssa(licm),adce,simplifycfg<hoist-common-insts;sink-common-insts>,loop(loop-rotate))";
/// For each instruction set, after the vectorizer.
constexpr StringRef vector_passes = "function(instcombine<no-verify-fixpoint>,simplifycfg<no-keep-loops>)";
/// After them, where the code is worth it.
constexpr StringRef polishing_passes =
    "function(loop-unroll<O3;no-partial;no-runtime;no-peeling>,sroa<preserve-cfg>,early-cse<memssa>,slp-"
    "vectorizer,"
    "vector-combine,instcombine<no-verify-fixpoint>,loop-mssa(licm),div-rem-pairs,simplifycfg)";
/// In place of `scalar_passes`, for the variant that is seldom run.
constexpr StringRef modest_passes =
    "function(sroa<modify-cfg>,instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(licm))";

constexpr GroupSize single_item = {1, 1, 1};

/// A subgroup is one item, and edge groups have their real size.
void implement_subgroups(Module& module) {
  fold_calls(module, Primitive::exact_groups, 1);
  fold_calls(module, Primitive::has_folds, 1);
  fold_calls(module, Primitive::subgroup_width, 1);
  erase_calls(module, Primitive::subgroup_barrier);
  replace_calls(module, Primitive::subgroup_shuffle,
                [](IRBuilder<>&, CallInst& call) { return call.getArgOperand(0); });
  replace_calls(module, Primitive::subgroup_ballot, [](IRBuilder<>& builder, CallInst& call) {
    return builder.CreateZExt(call.getArgOperand(0), call.getType());
  });
}

/// Tells the optimizer what is known of the group's size, and so of the ids.
void assume_group_size(Function& function, const GroupSize& size) {
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    const auto primitive = primitive_called(instruction);
    if (primitive != Primitive::local_id && primitive != Primitive::local_size) continue;
    auto& call = cast<CallInst>(instruction);
    const bool is_size = primitive == Primitive::local_size;
    const std::uint32_t known = size[dimension_of(call)];
    if (is_size ? known != 0 : known == 1) {
      call.replaceAllUsesWith(ConstantInt::get(call.getType(), is_size ? known : 0));
      call.eraseFromParent();
      continue;
    }
    const std::uint32_t most = known != 0 ? known : detail::max_group_items;
    call.removeRetAttr(Attribute::Range);
    call.addRangeRetAttr(ConstantRange(APInt(32, is_size ? 1 : 0), APInt(32, is_size ? most + 1 : most)));
  }
}

/// The size that every group has, as far as it is known.
GroupSize certain_size(const Kernel& kernel) {
  GroupSize size = kernel.group_size;
  for (std::uint32_t& each : size) each = kernel.whole_groups || each == 1 ? each : 0;
  return size;
}

/// The size that most groups will have. Between barriers the loops are short, and knowing it pays.
GroupSize likely_size(const Kernel& kernel) {
  if (!kernel.preferred) return {};
  const bool has_barriers = !calls_to(*kernel.module, Primitive::barrier).empty();
  if (kernel.group_size[0] != 0 && (has_barriers || step_of_shared_loops(kernel.entry()) != 0))
    return kernel.group_size;
  if (kernel.group_size[0] != 0) return {};
  const GroupSize guessed = has_barriers ? guess_group_size(kernel.entry()) : GroupSize{};
  const std::uint32_t step = step_of_shared_loops(kernel.entry());
  GroupSize likely = step != 0 && step != guessed[0] ? GroupSize{step, 0, 0} : guessed;
  for (const unsigned dimension : {1, 2})
    likely[dimension] = kernel.group_size[dimension] == 1 ? 1 : likely[dimension];
  return likely;
}

SmallVector<GroupVersion, 2> make_versions(const Kernel& kernel) {
  SmallVector<GroupVersion, 2> versions = {{&kernel.entry(), certain_size(kernel)}};
  if (const GroupSize likely = likely_size(kernel); likely[0] != 0 && likely != versions.back().size) {
    ValueToValueMapTy map;
    versions.insert(versions.begin(), {CloneFunction(&kernel.entry(), map), likely});
  }
  for (const GroupVersion& version : versions) {
    Function& function = *version.function;
    lower_subgroup_folds(function);
    // An item that may hold a lock has to run on from one barrier to the next.
    if (version.size != single_item && none_of(function, orders_memory))
      give_loops_to_first(function, version.size[0]);
    lower_group_folds(function);
    assume_group_size(function, version.size);
  }
  if (versions.back().size == single_item) erase_calls(*kernel.module, Primitive::barrier);
  return versions;
}

void make_group_function(const GroupVersion& version, const Kernel& kernel) {
  Function& function = *version.function;
  mark_parallel_accesses(function);
  if (version.size != single_item) {
    if (kernel.preferred && none_of(function, orders_memory)) {
      add_lockstep_paths(function);
      share_counters(function);
      add_cuts(function);
    }
    forget_loops_with_barriers(function);
    wrap_in_item_loops(function, version.size);
    mark_parallel_accesses(function);
  }
  lower_atomics(function);
}

/// LLVM 22 merges a masked load into a `select` on the same mask, and so moves it past the stores between
/// them. A `freeze` keeps the two apart and costs no instruction.
void pin_masked_loads(Module& module) {
  for (Function& function : module) {
    if (function.getIntrinsicID() != Intrinsic::masked_load) continue;
    for (User* user : function.users()) {
      auto* load = cast<Instruction>(user);
      auto* frozen = new FreezeInst(load, "", std::next(load->getIterator()));
      load->replaceUsesWithIf(frozen, [&](const Use& use) { return use.getUser() != frozen; });
    }
  }
}

/// An item that stops returns for its whole group.
void abandon_on_stop(Module& module) {
  for (CallInst* stop : calls_to(module, Primitive::stop)) {
    BasicBlock* block = stop->getParent();
    block->erase(stop->getIterator(), block->end());
    IRBuilder<>(block).CreateRetVoid();
  }
}

/// The host's calling convention packs a struct's floats in pairs, and no loop that has vectors is
/// vectorized. A kernel with wider ones has asked for them.
void unpack_float_pairs(Function& entry) {
  bool has_pairs = false;
  for (const Instruction& instruction : instructions(entry)) {
    const auto* vector = dyn_cast<FixedVectorType>(instruction.getType());
    if (vector != nullptr && vector->getPrimitiveSizeInBits() > 64) return;
    has_pairs |= vector != nullptr;
  }
  if (has_pairs) run_passes(*entry.getParent(), "function(scalarizer<load-store>)");
}

/// Products of tiles stay calls of the runtime's routine, which waits for no other item.
void adopt_routine(Module& module) {
  adopt_matrix_unit(module, {.has_routine = true}, /*lanes=*/1);
  for (CallInst* call : calls_to(module, Primitive::matrix_routine)) {
    Function& routine = *call->getCalledFunction();
    routine.setNotConvergent();
    routine.setOnlyAccessesArgMemory();
    for (Argument& parameter : routine.args()) {
      if (parameter.getType()->isPointerTy())
        parameter.addAttr(Attribute::getWithCaptureInfo(module.getContext(), CaptureInfo::none()));
    }
  }
}

/// Folds what the CPU decides, which may leave some `Local` unused.
void prepare(Kernel& kernel, const InstructionSet& baseline) {
  Module& module = *kernel.module;
  Function& entry = kernel.entry();
  const bool is_single = certain_size(kernel) == single_item;
  entry.addDereferenceableParamAttr(0, kernel.argument_bytes);
  entry.addParamAttr(0, Attribute::getWithAlignment(module.getContext(), Align(kernel.argument_alignment)));
  adopt_routine(module);
  set_instruction_set(entry, baseline);
  tag_independent_loops(entry, is_single);
  if (!is_single) keep_atomic_loops_rolled(entry);
  implement_subgroups(module);
  unpack_float_pairs(entry);
  // Items meet at a barrier only if they run the same call.
  for (CallInst* barrier : calls_to(module, Primitive::barrier)) barrier->setCannotDuplicate();
  run_passes(module, "function(instsimplify,simplifycfg,instsimplify,adce,mergereturn),globaldce");
}

/// Leaves a `CpuImage` as the module's one function, optimized up to the vectorizer.
Function& make_span(Kernel& kernel, const InstructionSet& baseline, TargetMachine* machine) {
  Module& module = *kernel.module;
  auto versions = make_versions(kernel);
  run_passes(module, item_passes, machine);
  GroupSize& size = versions.back().size;
  if (kernel.preferred && size == single_item && spread_over_lanes(kernel.entry())) size[0] = lane_count;
  for (const GroupVersion& version : versions) make_group_function(version, kernel);
  abandon_on_stop(module);
  Function& span = build_span(versions);
  set_instruction_set(span, baseline);

  if (size != single_item) {
    run_passes(module, hoisting_passes, machine);
    narrow_item_loops(span);
  }
  adopt_group_memory(span);
  privatize_atomics(span, !kernel.has(KernelOption::strict_math));
  run_passes(module, kernel.preferred ? scalar_passes : modest_passes, machine);
  return span;
}

/// Whether the baseline instruction set would need a call, or several instructions, for this one.
bool needs_features(const Instruction& instruction) {
  const Type* type = isa<StoreInst>(instruction) ? getLoadStoreType(&instruction) : instruction.getType();
  if (type->isVectorTy() && type->getPrimitiveSizeInBits() > 128) return true;
  if (type->isHalfTy() || calls_math(instruction)) return true;
  const auto* intrinsic = dyn_cast<IntrinsicInst>(&instruction);
  if (intrinsic == nullptr || intrinsic->getIntrinsicID() == Intrinsic::fabs) return false;
  return type->isFPOrFPVectorTy() || type->isVectorTy() || intrinsic->getIntrinsicID() == Intrinsic::ctpop;
}

bool holds_any(const Module& module, bool (*test)(const Instruction&)) {
  return any_of(module, [&](const Function& function) { return any_of(instructions(function), test); });
}

/// The variant that is seldom run gets only the instruction sets that it needs to round as the other does, or
/// that its loops gain much from.
ArrayRef<InstructionSet> sets_to_compile(const Kernel& kernel, VectorGain gain) {
  const ArrayRef<InstructionSet> sets = instruction_sets(kernel.module->getTargetTriple());
  if (gain == VectorGain::with_width) return sets;
  const bool may_fuse = holds_any(*kernel.module, [](const Instruction& each) {
    const auto* intrinsic = dyn_cast<IntrinsicInst>(&each);
    return calls_math(each) || (intrinsic != nullptr && intrinsic->getIntrinsicID() == Intrinsic::fmuladd);
  });
  const auto* first_to_fuse = find_if(sets, [](const InstructionSet& set) { return set.has_fma; });
  return sets.take_front(may_fuse || gain != VectorGain::none ? first_to_fuse - sets.begin() + 1 : 1);
}

void remove_unused_declarations(Module& module) {
  for (Function& function : make_early_inc_range(module)) {
    if (function.isDeclaration() && function.use_empty()) function.eraseFromParent();
  }
}

std::string image_name(const Kernel& kernel, const InstructionSet& set) {
  return kernel.symbol + "." + set.name.str();
}

LoweredImage make_image(const Kernel& kernel, const Function& shared, const InstructionSet& set,
                        VectorGain gain, std::uint64_t local_bytes) {
  LoweredImage image;
  image.architecture = set.name.str();
  image.host_module = CloneModule(*kernel.module);
  Module& module = *image.host_module;
  Function& span = *module.getFunction(shared.getName());
  span.setName(image_name(kernel, set));
  for (Function* function : callees_first(span)) set_instruction_set(*function, set);
  offer_vector_math(module, set);
  if (kernel.preferred || (gain != VectorGain::none && !set.is_rare)) {
    prepare_to_vectorize(span, set);
    Optimizer optimizer(module, target_machine(module.getTargetTriple().str(), set.cpu, set.features));
    optimizer.run(module, "function(loop-vectorize)");
    pin_masked_loads(module);
    optimizer.run(module, vector_passes);
    if (kernel.preferred && !set.is_rare && !has_only_short_vector_loops(span))
      optimizer.run(module, polishing_passes);
    if (set.has_masks) {
      avoid_code_generator_bugs(span);
      make_masks_from_bits(span);
    }
  }
  if (!kernel.preferred) show_strides(span);
  bind_math(module, kernel, set);
  remove_unused_declarations(module);

  const std::uint64_t arena_bytes = std::max(move_to_arena(span, *span.getArg(arena)), local_bytes);
  if (kernel.has(KernelOption::fast_math)) flush_subnormals(span);
  image.local_bytes = local_bytes;
  image.item_bytes = divideCeil(arena_bytes - local_bytes, detail::max_group_items);
  return image;
}

/// Each image's function is a `CpuImage` (see kiln/detail/abi/cpu.hpp). One of the images runs on any
/// processor of the module's triple.
Expected<std::vector<LoweredImage>> lower_for_cpu(Kernel kernel, const Options& /*options*/) {
  const Triple triple = kernel.module->getTargetTriple();
  const ArrayRef<InstructionSet> sets = instruction_sets(triple);
  std::vector<LoweredImage> images;
  if (sets.empty()) {
    images.emplace_back().refusal =
        "Kiln compiles CPU kernels for x86-64 and arm64, not " + triple.getArchName().str();
    return images;
  }
  const InstructionSet& baseline = sets.front();
  prepare(kernel, baseline);
  const std::uint64_t local_bytes = declared_local_bytes(*kernel.module);
  Function& span = make_span(kernel, baseline, target_machine(triple.str(), baseline.cpu, baseline.features));
  const VectorGain gain = kernel.preferred ? VectorGain::with_width : prepare_strided_loops(span);
  if (gain != VectorGain::none) avoid_vectorizer_bugs(span);

  for (const InstructionSet& set : reverse(sets_to_compile(kernel, gain).drop_front())) {
    LoweredImage image = make_image(kernel, span, set, gain, local_bytes);
    // If the richest set finds nothing to use, neither will the others.
    if (!holds_any(*image.host_module, needs_features)) break;
    images.push_back(std::move(image));
  }
  images.push_back(make_image(kernel, span, baseline, gain, local_bytes));
  std::ranges::reverse(images);
  return images;
}

}  // namespace

const Lowering cpu_lowering = {
    .extension = "ll", .lower = lower_for_cpu, .runs_on_host = true, .notices_divergence = true};

}  // namespace kiln::compiler

#include "compiler/derivative/subject.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Scalar/LoopPassManager.h>
#include <llvm/Transforms/Scalar/LoopUnrollPass.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "compiler/derivative/iteration.hpp"
#include "compiler/derivative/memory.hpp"
#include "compiler/derivative/reals.hpp"
#include "compiler/derivative/retries.hpp"
#include "compiler/derivative/scopes.hpp"
#include "compiler/matrix_unit.hpp"
#include "compiler/optimize.hpp"
#include "compiler/passes/host_copies.hpp"
#include "compiler/passes/slots.hpp"
#include "compiler/preparation.hpp"
#include "compiler/rewrite.hpp"

namespace kiln::compiler::derivative {
namespace {

using namespace llvm;

/// Leaves everything as the headers write it for any target.
void decline_special_forms(Kernel& kernel) {
  Module& module = *kernel.module;
  decline_matrix_units(module);
  fold_calls(module, Primitive::has_folds, 0);
  fold_calls(module, Primitive::long_body, 0);
  for (Instruction& each : instructions(kernel.entry())) each.dropDbgRecords();
}

/// Private arrays and tables of neighbours become values only in unrolled loops.
bool is_worth_unrolling(const Loop& loop, ScalarEvolution& evolution) {
  constexpr unsigned most_trips = 32, most_for_arrays = 4000, most_for_others = 600, largest_kernel = 12'000;
  const unsigned trips = evolution.getSmallConstantTripCount(&loop);
  if (trips == 0 || trips > most_trips + 1 || !loop.isInnermost() ||
      loop.getHeader()->getParent()->getInstructionCount() > largest_kernel)
    return false;
  bool indexes_array = false, reads_memory = false;
  unsigned size = 0;
  for (BasicBlock* block : loop.blocks()) {
    for (Instruction& each : *block) {
      if (const auto* call = dyn_cast<CallInst>(&each);
          call != nullptr && (call->isConvergent() || primitive_called(each) == Primitive::set_position))
        return false;
      ++size;
      const Value* address = address_of(each);
      if (address == nullptr || loop.isLoopInvariant(address)) continue;
      const Value* object = getUnderlyingObject(address, 0);
      const auto* global = dyn_cast<GlobalVariable>(object);
      indexes_array |= isa<AllocaInst, Argument>(object) || (global != nullptr && global->isConstant());
      reads_memory |= global == nullptr;
    }
  }
  return size * trips <= (indexes_array ? most_for_arrays : reads_memory ? most_for_others : 0);
}

bool unroll_loops(Function& kernel) {
  Optimizer optimizer(*kernel.getParent());
  bool found = false;
  for (Loop* loop : optimizer.analyze<LoopAnalysis>(kernel).getLoopsInPreorder()) {
    if (!is_worth_unrolling(*loop, optimizer.analyze<ScalarEvolutionAnalysis>(kernel))) continue;
    // It would then speak of the loop round this one.
    for (CallInst* hint : calls_to(*kernel.getParent(), Primitive::independent_iterations)) {
      if (loop->contains(hint)) hint->eraseFromParent();
    }
    // Below -O2, clang forbids the unrolling of every loop.
    loop->setLoopID(nullptr);
    addStringMetadataToLoop(loop, "llvm.loop.unroll.enable", 1);
    found = true;
  }
  if (found) {
    FunctionPassManager passes;
    passes.addPass(createFunctionToLoopPassAdaptor(LoopFullUnrollPass(2, /*OnlyWhenForced=*/true)));
    optimizer.run(kernel, passes);
  }
  return found;
}

void make_scalar(Kernel& kernel) {
  // Numbers in a vector of bytes could not be followed once that is taken apart.
  trace_reals(kernel.entry());
  run_passes(*kernel.module, "function(sroa<modify-cfg>,scalarizer<load-store>)");
  trace_reals(kernel.entry());
}

void normalize(Kernel& kernel) {
  constexpr int most_depth = 4;
  Module& module = *kernel.module;
  clean_up(module);
  find_atomic_additions(kernel.entry());
  for (int depth = 0; depth < most_depth && unroll_loops(kernel.entry()); ++depth) {
    run_passes(module, "function(instsimplify,simplifycfg)");
    clean_up(module);
  }
  make_scalar(kernel);
  clean_up(module);
}

/// Has the kernel read the host's data from its block. A launch sees to it that all assumed pieces are there.
void read_from_block(Subject& subject, const Simplified& simplified) {
  Kernel& kernel = subject.kernel;
  HostData& data = subject.compiled.host_data;
  append_host_addresses(kernel, data);
  HostCopies copies(kernel, find_host_paths(kernel.entry(), simplified.argument_arrays, data.block.addresses),
                    subject.compiled);
  copies.as_if_copied([&] { find_slots(kernel, simplified.arrays, subject.compiled); });
  copies.redirect(kernel, /*runs_on_host=*/false);
  if (!data.pieces.empty()) {
    assume_unit_strides(kernel.entry(), data.block.all_copied);
    erase(subject.compiled.stride_slots, data.block.all_copied);
  }
}

}  // namespace

Closure closure_of(const Function& entry) {
  // The entry is an instance of `kernel_entry<Closure>`.
  const StringRef argument = entry.getName().split("kernel_entryI").second.split('I').first;
  if (argument.ends_with("9ChunkLoop")) return Closure::cpu_loop;
  if (argument.ends_with("8TileLoop")) return Closure::gpu_loop;
  return argument.ends_with("13KernelClosure") ? Closure::launch : Closure::other;
}

Subject make_subject(Function& flattened, const KernelSource& source, const std::string& symbol) {
  const auto isolated = [&] {
    Kernel kernel = isolate_kernel(flattened, source.facts, symbol);
    inline_kept_functions(kernel);
    decline_special_forms(kernel);
    return kernel;
  };
  Subject subject{.kernel = isolated(), .compiled = {}, .operands = {}};
  Kernel& kernel = subject.kernel;
  subject.rank = cut_out_iteration(kernel.entry());
  // A launch of more axes than a device has comes in pieces, which its range does not show.
  if (closure_of(*source.entry) == Closure::launch && subject.rank > 3) subject.rank = 0;
  if (subject.rank == 0) kernel = isolated();

  if (has_scopes(*kernel.module)) expand_scopes(kernel.entry());
  type_accesses(kernel.entry());
  make_scalar(kernel);
  const Simplified simplified = simplify_kernel(kernel, source.is_linked);
  read_from_block(subject, simplified);
  normalize(kernel);
  subject.operands = find_operands(kernel.entry(), subject.compiled.pointer_slots);
  subject.layout = {kernel.argument_bytes, subject.rank};
  resize_arguments(kernel, subject.layout.bytes,
                   std::max<std::uint32_t>(kernel.argument_alignment, alignof(Index)));
  return subject;
}

void forward_stores(Kernel& kernel, ArrayRef<detail::OperandFacts> operands) {
  Function& entry = kernel.entry();
  MDBuilder metadata(entry.getContext());
  MDNode* domain = metadata.createAnonymousAliasScopeDomain("kiln.operands");
  SmallVector<Metadata*> scopes;
  while (scopes.size() < operands.size()) scopes.push_back(metadata.createAnonymousAliasScope(domain));
  Memory memory(entry, operands);
  for (Instruction& access : instructions(entry)) {
    const Region* operand =
        isa<LoadInst, StoreInst>(access) ? memory.operand_of(address_of(access)) : nullptr;
    if (operand == nullptr) continue;
    SmallVector<Metadata*> others = scopes;
    others.erase(others.begin() + operand->number);
    access.setMetadata(LLVMContext::MD_alias_scope, MDNode::get(entry.getContext(), scopes[operand->number]));
    access.setMetadata(LLVMContext::MD_noalias, MDNode::get(entry.getContext(), others));
  }
  run_passes(*kernel.module, "function(loop-mssa(licm),early-cse<memssa>,dse,instsimplify,adce)");
  trace_reals(entry);
  for (Instruction& access : instructions(entry)) {
    for (const unsigned kind : {LLVMContext::MD_alias_scope, LLVMContext::MD_noalias})
      access.setMetadata(kind, nullptr);
  }
}

}  // namespace kiln::compiler::derivative

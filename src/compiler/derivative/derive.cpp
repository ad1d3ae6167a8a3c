#include "compiler/derivative/derive.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/TimeProfiler.h>

#include "compiler/derivative/forward.hpp"
#include "compiler/derivative/frames.hpp"
#include "compiler/derivative/interior.hpp"
#include "compiler/derivative/operands.hpp"
#include "compiler/derivative/owners.hpp"
#include "compiler/derivative/passes.hpp"
#include "compiler/derivative/products.hpp"
#include "compiler/derivative/reverse.hpp"
#include "compiler/derivative/scopes.hpp"
#include "compiler/derivative/shadows.hpp"
#include "compiler/derivative/subject.hpp"
#include "compiler/derivative/sums.hpp"
#include "compiler/images.hpp"
#include "compiler/optimize.hpp"
#include "compiler/passes/divergence.hpp"
#include "compiler/passes/recursion.hpp"
#include "compiler/source_location.hpp"
#include "compiler/targets/lowerings.hpp"

namespace kiln::compiler::derivative {
namespace {

using namespace llvm;
using detail::Derived;
using detail::Frame;

constexpr std::array<StringLiteral, detail::derived_count> names = {
    "subject", "tangent", "adjoint", "aliased", "gather", "shared", "scatter"};

constexpr std::uint32_t registers_for_any_group = 64;

/// Targets that get the same code.
struct Audience {
  SmallVector<Target> targets;
  bool is_cpu, is_host;
};

SmallVector<Audience, 3> audiences_of(std::uint32_t targets) {
  SmallVector<Audience, 3> audiences;
  Audience gpus{{}, false, false};
  for (const Target target : targets_in(targets)) {
    if (lowering_for(target).runs_on_host) {
      audiences.push_back({{target}, target == Target::cpu, true});
    } else {
      gpus.targets.push_back(target);
    }
  }
  if (!gpus.targets.empty()) audiences.push_back(gpus);
  return audiences;
}

/// PoCL copies all that follows each barrier under a condition, so its compile time doubles with each.
bool has_many_barriers(const Kernel& kernel) {
  return calls_to(*kernel.module, Primitive::barrier).size() > 4;
}

class Deriver {
 public:
  Deriver(Function& flattened, const KernelSource& source, const CompiledKernel& primal,
          const Options& options, Cache& cache)
      : source_(source),
        primal_(primal),
        options_(options),
        cache_(cache),
        subject_(make_subject(flattened, source, primal.symbol)) {}

  Derivatives run() && {
    result_.operands = subject_.operands;
    result_.facts.rank = subject_.rank;
    result_.facts.has_order = closure_of(*source_.entry) == Closure::cpu_loop ? 1 : 0;
    if (describe_operands(subject_.kernel.entry(), result_)) {
      for (const Audience& audience : audiences_of(source_.targets)) {
        add_tangent(audience);
        if (add_adjoint(audience, Derived::adjoint)) add_adjoint(audience, Derived::aliased_adjoint);
      }
      if (subject_.rank != 0 && result_.no_adjoint.empty()) add_interior();
    }
    for (DerivedKernel& derived : result_.kernels) {
      list_pointers(derived, subject_, result_,
                    rewritten_[derived.which == Derived::aliased_adjoint ? 1 : 0]);
    }
    subject_.compiled.location = primal_.location;
    result_.kernels.push_back({Derived::subject, source_.facts, std::move(subject_.compiled)});
    for (DerivedKernel& derived : result_.kernels) derived.compiled.hash = content_hash(derived.compiled);
    return std::move(result_);
  }

 private:
  Kernel copy_for(const Audience& audience) const {
    Kernel kernel = copy_of(subject_.kernel);
    size_stacks(*kernel.module, kernel.options, audience.is_host);
    // A derivative that keeps the kernel's groups must fit the largest of them.
    if (subject_.rank == 0 && kernel.group_size[0] == 0 && detail::registers_in(kernel.options) == 0)
      kernel.options |= detail::register_budget(registers_for_any_group);
    if (audience.is_host) fold_calls(*kernel.module, Primitive::exact_groups, 1);
    if (audience.is_cpu) fold_calls(*kernel.module, Primitive::subgroup_width, 1);
    if (subject_.rank == 0) clean_up(*kernel.module);
    return kernel;
  }

  void frame(Kernel& kernel, Frame frame, const Audience& audience) const {
    Framer framer(kernel, subject_.layout);
    framer.finish(
        {frame, audience.is_cpu, subject_.rank, [&](const Visit& visit) { framer.iterate_in_range(visit); }});
  }

  void add_tangent(const Audience& audience) {
    Kernel kernel = copy_for(audience);
    // It runs in the kernel's place. The checks must not count the barrier that follows the clearing of
    // shadows.
    if (!audience.is_host && items_cooperate(*kernel.module)) {
      if (Kernel checked = copy_of(kernel); check_divergence(checked.entry())) kernel = std::move(checked);
    }
    add_tangents(kernel.entry(), subject_.operands, subject_.layout);
    Frame chosen = Frame::own;
    if (subject_.rank != 0) chosen = is_short(kernel.entry()) ? Frame::deep_tiles : Frame::tiles;
    lower_shadows(kernel.entry(), subject_.operands, subject_.layout);
    if (chosen != Frame::own) frame(kernel, chosen, audience);
    add_images(Derived::tangent, kernel, chosen, audience);
  }

  /// Returns whether it is right only if operands do not overlap.
  bool add_adjoint(const Audience& audience, Derived which) {
    const bool is_aliased = which == Derived::aliased_adjoint;
    std::string& refusal = is_aliased ? result_.no_aliased_adjoint : result_.no_adjoint;
    if (!refusal.empty()) return false;
    Kernel kernel = copy_for(audience);
    prepare_to_reverse(kernel.entry());
    const bool has_crossing = !is_aliased && crosses_operands(kernel.entry(), subject_.operands);
    if (!is_aliased) forward_stores(kernel, subject_.operands);
    if (!is_aliased && subject_.rank != 0) find_owners(kernel.entry(), subject_.rank, result_.operands);
    const bool is_alone = audience.is_cpu && (subject_.rank != 0 || !items_meet(kernel));
    const std::uint64_t stack_bytes =
        std::max(detail::stack_bytes_in(kernel.options), is_alone ? roomy_stack_bytes : tight_stack_bytes);
    const AdjointFacts facts =
        reverse_kernel(kernel.entry(), subject_.operands, subject_.layout,
                       is_aliased ? Aliasing::any : Aliasing::within_operands, stack_bytes);
    refusal = facts.refusal;
    if (!refusal.empty()) return false;
    for (const auto [operand, needed_for] : zip(result_.operands, facts.needed_for)) {
      if (!is_aliased) operand.needed_for |= needed_for;
      if (is_aliased && needed_for != 0) operand.traits |= bit(detail::OperandTrait::needed_if_aliased);
    }
    rewritten_[is_aliased ? 1 : 0] |= facts.rewritten;

    tidy_adjoint(kernel);
    lower_private_shadows(kernel.entry(), subject_.operands);
    if (!is_aliased) sum_in_loops(kernel.entry(), subject_.operands);
    if (!is_aliased && subject_.rank == 0 && !audience.is_cpu) {
      run_passes(*kernel.module, "function(sroa<modify-cfg>)");
      try_plain_products(kernel.entry());
    }
    if (!is_aliased && subject_.rank == 0) sum_in_groups(kernel, subject_.operands, audience.is_cpu);
    if (!audience.is_host) take_adjoints_first(kernel.entry());
    lower_shadows(kernel.entry(), is_aliased ? subject_.operands : result_.operands, subject_.layout);
    if (subject_.rank != 0) frame(kernel, Frame::shell, audience);
    kernel.preferred = subject_.rank == 0 && !is_aliased;
    add_images(which, kernel, subject_.rank != 0 ? Frame::shell : Frame::own, audience);
    return has_crossing;
  }

  static bool items_meet(const Kernel& kernel) {
    return !calls_to(*kernel.module, Primitive::barrier).empty() &&
           kernel.group_size != std::array<std::uint32_t, 3>{1, 1, 1};
  }

  void add_interior() {
    const std::optional<Interior> interior = find_interior(subject_, result_);
    if (!interior) return;
    for (const Audience& audience : audiences_of(source_.targets)) {
      for (const Derived which : {Derived::gather, Derived::shared, Derived::scatter}) {
        if (std::optional<Pass> pass =
                make_pass(which, *interior, subject_, {audience.is_cpu, audience.is_host}))
          add_images(which, pass->kernel, pass->frame, audience);
      }
    }
  }

  DerivedKernel& derived(Derived which) {
    const auto found =
        find_if(result_.kernels, [&](const DerivedKernel& each) { return each.which == which; });
    if (found != result_.kernels.end()) return *found;
    DerivedKernel& added = result_.kernels.emplace_back(which, subject_.kernel);
    CompiledKernel& compiled = added.compiled;
    compiled.symbol = primal_.symbol;
    compiled.symbol.insert(compiled.symbol.find('_'), ("_" + names[static_cast<std::size_t>(which)]).str());
    compiled.location = primal_.location;
    compiled.host_data.block = {.bytes = added.facts.argument_bytes,
                                .alignment = added.facts.argument_alignment};
    if (subject_.rank != 0) {
      added.facts.group_size = {};
      added.facts.whole_groups = true;
    }
    // The other kernels are either for dense views alone, or are bound by their atomic additions.
    if (which == Derived::tangent || (which == Derived::adjoint && subject_.rank == 0)) {
      compiled.stride_slots = subject_.compiled.stride_slots;
      for (unsigned axis = 0; axis < subject_.rank; ++axis) {
        compiled.stride_slots.push_back(subject_.layout.axes + axis * sizeof(detail::DerivativeAxis) +
                                        offsetof(detail::DerivativeAxis, step));
      }
    }
    return added;
  }

  void add_images(Derived which, Kernel& kernel, Frame frame, const Audience& audience) {
    result_.facts.frames[static_cast<std::size_t>(which)][audience.is_cpu ? 0 : 1] = frame;
    CompiledKernel& compiled = derived(which).compiled;
    kernel.entry().setName(compiled.symbol);
    kernel.symbol = compiled.symbol;
    const auto on_error = [&](Error error, Target target) {
      Image& image = compiled.images.emplace_back(target);
      image.lowered.refusal = "its derivative could not be compiled: " + toString(std::move(error));
    };
    finish_marks(kernel.entry());
    std::string fault;
    bool has_odd_lines = false;
    if (raw_string_ostream stream(fault); verifyModule(*kernel.module, &stream, &has_odd_lines)) {
      for (const Target target : audience.targets) on_error(createStringError(fault), target);
      return;
    }
    ImageMaker images(compiled, options_, cache_, on_error);
    if (const OwnForm* form = lowering_for(audience.targets.front()).own_form) {
      clean_up(*kernel.module);
      form->finish(kernel, {subject_.kernel, *source_.entry, options_}, compiled.texts);
      // The kernel's own image has the entry's debug information.
      StripDebugInfo(*kernel.module);
      images.lower(kernel, audience.targets.front(), /*dense=*/false);
    } else {
      SmallVector<Target> targets = audience.targets;
      if (which != Derived::tangent && is_contained(targets, Target::opencl) && has_many_barriers(kernel)) {
        Kernel merged = copy_of(kernel);

        run_passes(*merged.module, "function(sroa<modify-cfg>,simplifycfg,mergereturn)");
        merge_barriers(merged.entry());
        images.lower_variants(merged, Target::opencl);
        erase(targets, Target::opencl);
      }
      images.lower_variants(kernel, targets);
    }
  }

  const KernelSource& source_;
  const CompiledKernel& primal_;
  const Options& options_;
  Cache& cache_;
  Subject subject_;
  Derivatives result_;
  /// By `adjoint`, and by `aliased_adjoint`.
  std::array<Sources, 2> rewritten_{};
};

}  // namespace

bool is_wanted(const KernelSource& source, const Kernel& kernel) {
  if (!source.wants_derivatives || closure_of(*source.entry) == Closure::other ||
      kernel.has(KernelOption::underived))
    return false;
  const DISubprogram* body = kernel_body(*source.entry);
  return kernel.has(KernelOption::differentiable) || body == nullptr || !is_library_file(file_of(*body));
}

Derivatives derive(Function& flattened, const KernelSource& source, const CompiledKernel& primal,
                   const Options& options, Cache& cache) {
  const TimeTraceScope trace("KilnDerive", primal.location);
  return Deriver(flattened, source, primal, options, cache).run();
}

}  // namespace kiln::compiler::derivative

#include "compiler/passes/features.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/primitives.hpp"
#include "kiln/detail/abi/atomic_results.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;
using detail::Feature;
using detail::KernelOption;

std::uint32_t features_of(Primitive primitive) {
  switch (primitive) {
    case Primitive::barrier:
      return bit(Feature::barrier);
    case Primitive::subgroup_width:
    case Primitive::subgroup_barrier:
    case Primitive::subgroup_shuffle:
    case Primitive::subgroup_ballot:
      return bit(Feature::subgroups);
    case Primitive::status:
      return bit(Feature::status);
    default:
      return 0;
  }
}

bool is_double(const Value* value) { return value->getType()->getScalarType()->isDoubleTy(); }

bool is_wide_atomic(const Instruction& instruction) {
  return instruction.isAtomic() && !isa<FenceInst>(instruction) &&
         instruction.getDataLayout().getTypeSizeInBits(instruction.getAccessType()) == 64;
}

/// Those that print, or report a failure, do not count.
bool gives_atomic_result(const Instruction& instruction) {
  if (!isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction) || instruction.use_empty()) return false;
  const auto* target = dyn_cast<Instruction>(getUnderlyingObject(instruction.getOperand(0)));
  return target == nullptr || primitive_called(*target) != Primitive::status;
}

}  // namespace

std::uint32_t take_requests(Module& module, std::uint32_t options) {
  std::uint32_t requested = 0;
  std::uint32_t registers = 0;
  replace_calls(module, Primitive::request, [&](IRBuilder<>&, CallInst& call) {
    const auto request = static_cast<std::uint32_t>(cast<ConstantInt>(call.getArgOperand(0))->getZExtValue());
    const std::uint32_t budget = detail::registers_in(request);
    if (budget != 0 && (registers == 0 || budget < registers)) registers = budget;
    requested |= request - detail::register_budget(budget);
    return nullptr;
  });
  requested |= detail::register_budget(registers);
  constexpr std::uint32_t math_modes = bit(KernelOption::fast_math) | bit(KernelOption::strict_math);
  if ((requested & bit(KernelOption::strict_math)) != 0) requested &= ~bit(KernelOption::fast_math);
  return requested | ((requested & math_modes) != 0 ? options & ~math_modes : options);
}

std::uint32_t find_features(const Function& kernel) {
  std::uint32_t features = 0;
  for (const Function& function : *kernel.getParent()) {
    for (const Instruction& instruction : instructions(function)) {
      if (const std::optional<Primitive> primitive = primitive_called(instruction)) {
        features |= features_of(*primitive);
      }
      if (is_double(&instruction) || any_of(instruction.operand_values(), is_double)) {
        features |= bit(Feature::float64);
      }
      if (gives_atomic_result(instruction)) features |= bit(detail::uses_atomic_results);
      if (is_wide_atomic(instruction)) {
        features |= bit(Feature::atomics64);
      }
    }
  }
  return features;
}

}  // namespace kiln::compiler

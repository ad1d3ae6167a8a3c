#include "gradient/launch_derivative.hpp"

#include <algorithm>

#include "runtime/queue/observer.hpp"
#include "runtime/support.hpp"

namespace kiln::gradient {
namespace {

/// Puts the values that some arrays had at a launch into their own memory, for a while.
class TimeShift {
 public:
  void add(const ReachableArray& array) {
    const Placement& then = array.saved->version->placement();
    if (then.buffer == array.buffer) return;
    if (runtime::allocation_of(array.buffer).foreign && array.buffer.use_count() == 1) {
      runtime::fail(
          "gradient: a kernel follows pointers in memory, and wrapped memory that they may lead to has "
          "been dropped since; keep it until the gradient is taken");
    }
    const Span span = array.saved->span;
    const Placement now = Placement::allocate(array.buffer.device(), span);
    copy_span(now, {array.buffer}, span);
    shifted_.push_back({{array.buffer}, now, span});
    copy_span({array.buffer}, then, span);
  }

  void undo() const {
    for (const auto& [place, now, span] : shifted_) copy_span(place, now, span);
    // The host uses a container with no wait.
    if (!shifted_.empty()) runtime::Fence::now(nullptr).wait_quietly();
  }

 private:
  struct Shifted {
    Placement place, now;
    Span span;
  };
  std::vector<Shifted> shifted_;
};

}  // namespace

void LaunchDerivative::run_tangent() const {
  std::vector<Binding> bindings(operands_.size());
  for (std::size_t k = 0; k < operands_.size(); ++k) {
    const void* data = bindings[k].values = kernel_.operands()[k].data;
    if (const auto& variable = operands_[k].variable)
      bindings[k].shadow = variable->shadow.settled().at(address_of(data));
  }
  kernel_.run_tangent(bindings, reachable_shadows());
}

void LaunchDerivative::run_adjoint() const {
  if (!has_adjoints()) return;
  const runtime::Unobserved unobserved;
  const std::vector<Shadowed> others = reachable_shadows();
  std::vector<Placement> filler;
  std::vector<Binding> bindings(operands_.size());
  for (std::size_t k = 0; k < operands_.size(); ++k) {
    bindings[k].values = values_of(k, filler);
    if (!operands_[k].variable) continue;
    Shadow& shadow = operands_[k].variable->shadow;
    bindings[k].shadow = shadow.unsettled().at(address_of(kernel_.operands()[k].data));
    bindings[k].zeros = &shadow.owed();
  }
  TimeShift shift;
  try {
    for (const ReachableArray& array : reachable_) shift.add(array);
    kernel_.run_adjoint(bindings, others);
  } catch (const Error&) {
    shift.undo();
    throw;
  }
  shift.undo();
}

bool LaunchDerivative::has_adjoints() const {
  for (std::size_t k = 0; k < operands_.size(); ++k) {
    const VariablePointer& variable = operands_[k].variable;
    if (kernel_.operands()[k].writes && variable && !variable->shadow.is_zero()) return true;
  }
  return kernel_.writes_indirectly();
}

std::vector<Shadowed> LaunchDerivative::reachable_shadows() const {
  std::vector<Shadowed> shadows;
  for (const auto& [buffer, variable, saved] : reachable_) {
    if (variable)
      shadows.push_back(
          {buffer.data(), buffer.bytes(), variable->shadow.settled().at(address_of(buffer.data()))});
  }
  return shadows;
}

const void* LaunchDerivative::values_of(std::size_t operand, std::vector<Placement>& filler) const {
  const KernelOperand& given = kernel_.operands()[operand];
  const auto& [variable, saved, span] = operands_[operand];
  if (!given.needs_values) return nullptr;
  if (!saved) return filler.emplace_back(Placement::allocate(device_, span)).at(address_of(given.data));
  const auto is_same = [&](const ReachableArray& array) {
    return array.saved->variable == operands_[operand].saved->variable;
  };
  if (std::ranges::any_of(reachable_, is_same)) return given.data;
  const auto lock = lock_variables();
  return saved->version->placement().at(address_of(given.data));
}

}  // namespace kiln::gradient

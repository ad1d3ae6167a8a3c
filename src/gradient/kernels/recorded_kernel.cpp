#include "gradient/kernels/recorded_kernel.hpp"

#include "gradient/kernels/interior.hpp"
#include "runtime/queue/observer.hpp"
#include "runtime/support.hpp"

namespace kiln::gradient {
namespace {

using detail::Derived;

/// The operands in which no two iterations touch one element.
detail::Sources find_owned(const FrozenLaunch& launch) {
  detail::Sources owned = 0;
  for (std::size_t k = 0; k < std::min(launch.slots.size(), detail::distinct_sources) && !launch.is_aliased;
       ++k) {
    const std::optional<Lattice>& view = launch.slots[k].view;
    const std::uint32_t words = launch.facts()[k].owning_strides;
    if (!view || words == 0 || launch.slots[k].overlaps_another || !view->has_distinct_elements()) continue;
    // A view is a pointer, a tag, its extents and its strides.
    const std::uint32_t strides = ((1U << view->rank) - 1) << (2 + view->rank);
    if ((words & ~strides) == 0) owned |= detail::source_bit(k);
  }
  return owned;
}

void require(const char* refusal) {
  if (refusal != nullptr) runtime::fail("gradient: ", refusal);
}

}  // namespace

bool RecordedKernel::has_derivatives(const detail::KernelDescriptor& kernel) {
  return kernel.compiled != nullptr && kernel.compiled->derivatives != nullptr;
}

RecordedKernel::RecordedKernel(const Queue& queue, detail::KernelDescriptor& kernel, const void* closure,
                               const detail::Geometry& geometry, const char* label)
    : launch_(std::make_shared<const FrozenLaunch>(queue, kernel, closure, geometry, label)) {}

std::span<const KernelOperand> RecordedKernel::operands() const { return launch_->operands; }

bool RecordedKernel::reads_indirectly() const { return launch_->derivatives.facts->reads_indirectly != 0; }

bool RecordedKernel::writes_indirectly() const { return launch_->derivatives.facts->writes_indirectly != 0; }

std::uint64_t RecordedKernel::indirect_sources() const {
  return launch_->listed(launch_->derivatives.facts->indirect_sources);
}

void RecordedKernel::run_tangent(std::span<const Binding> bindings, std::span<const Shadowed> others) const {
  const runtime::Unobserved unobserved;
  require(launch_->derivatives.no_tangent);
  DerivedLaunch tangent(launch_, bindings, /*moves_values=*/false);
  tangent.share_shadows(others);
  tangent.run(Derived::tangent);
}

void RecordedKernel::run_adjoint(std::span<const Binding> bindings, std::span<const Shadowed> others) const {
  const runtime::Unobserved unobserved;
  const FrozenLaunch& launch = *launch_;
  require(launch.derivatives.no_adjoint);
  if (launch.is_aliased) require(launch.derivatives.no_aliased_adjoint);
  DerivedLaunch adjoint(launch_, bindings, /*moves_values=*/true);
  adjoint.share_shadows(others);
  adjoint.state.owned = find_owned(launch);
  if (run_by_interior(adjoint, bindings)) return;
  for (const Binding& binding : bindings) {
    if (binding.zeros != nullptr) binding.zeros->settle();
  }
  const bool needs_own = launch.is_aliased && launch.kernel(Derived::aliased_adjoint) != nullptr;
  adjoint.run(needs_own ? Derived::aliased_adjoint : Derived::adjoint);
}

}  // namespace kiln::gradient

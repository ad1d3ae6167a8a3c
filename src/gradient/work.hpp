// Turns an operation into an entry of a log, so that a replay can do it again.
#pragma once

#include "gradient/log.hpp"
#include "runtime/queue/observer.hpp"

namespace kiln::gradient {

/// Where a replay does its work.
class Stage final : public runtime::Relocation {
 public:
  /// Those of the work in hand, and where each now lies.
  std::span<const Touch> touches;
  std::vector<Placement> placements;

  std::uintptr_t move(std::uintptr_t address) const override;
  const Placement& placement_of(std::uintptr_t address) const { return placements[touch_at(address)]; }

  /// A status block with no room for text, so that kernels do not print twice.
  const Buffer& muted_status(Device device);
  /// Waits for the kernels that have had such a block, and throws if one has failed.
  void check_muted() const;

 private:
  std::size_t touch_at(std::uintptr_t address) const;

  std::vector<Buffer> muted_;
};

/// Null if it cannot be done again, as an upload cannot. Its results are then kept.
decltype(Work::redo) redo_of(const runtime::Request& operation);

/// Joins the touches of a variable that overlap or adjoin, so that each address belongs to one. `allocations`
/// has one for each touch, before and after.
void join_touches(std::vector<Touch>& touches, std::vector<Allocation*>& allocations);

}  // namespace kiln::gradient

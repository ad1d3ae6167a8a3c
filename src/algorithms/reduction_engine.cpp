// Gives a reduction its scratch memory, and queues it.
#include "kiln/loops/reduction/plan.hpp"
#include "kiln/runtime/scratch.hpp"

namespace kiln::detail {

void start_reduction(const PendingLaunch& launch, ReductionPlan& plan, Geometry geometry, Outcome outcome,
                     std::size_t partial_bytes, std::size_t result_bytes) {
  const Queue& queue = launch.submission.queue();
  ScratchLease scratch(queue);
  plan.result = outcome.on_host ? scratch.result(result_bytes) : outcome.address;
  if (outcome.on_host) plan.flag = scratch.result_flag(Flagged::end);
  if (plan.splits > 1) {
    const Index groups = geometry.groups[0];
    plan.partials =
        scratch.memory(static_cast<std::size_t>(groups * plan.width * plan.splits) * partial_bytes);
    plan.finished = scratch.counters(static_cast<std::size_t>(groups));
    if (!queue.device().capabilities().device_fences) plan.phase = Phase::partials;
  }
  geometry.groups[1] = plan.splits;
  launch.start(geometry);
  if (plan.phase == Phase::partials) {
    plan.phase = Phase::total;
    geometry.groups[1] = 1;
    launch.start(geometry);
  }
  if (outcome.on_host) scratch.read_result(outcome.address, result_bytes);
}

}  // namespace kiln::detail

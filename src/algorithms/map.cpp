// Shares out the elements of an expression among a GPU's items, by their layout.
#include <algorithm>

#include "algorithms/sharing.hpp"
#include "algorithms/space.hpp"
#include "kiln/detail/algorithms/map/plan.hpp"
#include "kiln/runtime/differentiation.hpp"

namespace kiln::detail {

void start_map(const PendingLaunch& launch, std::span<const Operand> operands, SweepToFill sweep, Index depth,
               Index pack) {
  const Queue& queue = launch.submission.queue();
  Space space = Space::in_order_of_last(operands);
  // The level along which some source is denser than along the destination's first; 0 if there is none.
  int crossing = 0;
  for (int source = 0; crossing == 0 && source + 1 < std::ssize(operands); ++source)
    crossing = space.densest_level(source);

  const Index items = items_for(launch);
  // Items take whole batches as soon as that still leaves a group for each compute unit.
  if (space.size() < queue.device().limits().compute_units * items * depth) depth = 1;
  const bool is_packed = depth > 1 && space.can_pack(pack, static_cast<int>(operands.size()));
  if (is_packed) {
    space.pack(pack);
    depth /= pack;
  }
  if (crossing != 0 && space.extent(0) >= 32 && space.extent(crossing) >= depth) {
    // Neighbours write neighbouring elements, and each reads a whole sector of the source that crosses them.
    space.batch(crossing, 1, depth, sweep);
    space.fill(sweep.nest);
  } else {
    space.batch_for_items(items, depth, sweep);
  }
  sweep.batching.is_packed = is_packed;
  launch.start(flat_geometry(divide_up(space.size(), items), items));
  note_overwritten(*operands.back().buffer, operands.back().elements());
}

}  // namespace kiln::detail

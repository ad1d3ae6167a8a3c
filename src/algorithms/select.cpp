// Plans and starts the GPU body of a selection.
#include "kiln/detail/algorithms/select/gpu.hpp"

#include <algorithm>

#include "algorithms/sharing.hpp"
#include "kiln/runtime/buffer.hpp"

namespace kiln::detail {

SelectionLaunches::SelectionLaunches(const PendingLaunch& launch, SelectionPlan& plan)
    : launch_(launch), plan_(plan), scratch_(launch.submission.queue()) {
  constexpr Index most_rounds = 32;
  const Device device = launch.submission.queue().device();
  const Index width = device.capabilities().subgroup_width;
  const Index units = device.limits().compute_units;
  const Index chunk_items = divide_up(plan.size, SelectionPlan::depth);
  const Index wanted = chunk_items < units * tuning_for(device).select.group_items
                           ? tuning_for(device).select.group_items / 2
                           : tuning_for(device).select.group_items;
  const Index items = std::min<Index>(wanted, launch.info().max_group_items / width * width);
  // Tiles are long, so they come in whole waves: a few left over would run on a nearly idle device.
  const Index wave_items = count_resident_groups(launch, items) * items;
  const Index waves = divide_up(chunk_items, wave_items * most_rounds);
  plan.rounds = static_cast<int>(divide_up(chunk_items, wave_items * waves));
  groups_.tiles = divide_up(chunk_items, items * plan.rounds);
  groups_.strip_items = items;
  groups_.value_bytes = sizeof(Index);
  groups_.local_bytes = items * SelectionPlan::depth * sizeof(SelectionPlan::Place);

  const Index start_bytes = groups_.tiles * items / width * Index{sizeof(Index)};
  memory_ =
      Buffer::allocate(device, start_bytes + groups_.tiles * items * plan.rounds * sizeof(std::uint32_t));
  plan.starts = static_cast<Index*>(memory_.data());
  plan.marks = static_cast<std::uint32_t*>(static_cast<void*>(plan.starts + groups_.tiles * items / width));
}

Index SelectionLaunches::mark(bool writes) {
  plan_.writes = writes;
  plan_.count = static_cast<Index*>(scratch_.result(sizeof(Index)));
  plan_.flag = scratch_.result_flag(Flagged::result);
  start_chain(launch_, scratch_, plan_.chain, groups_);
  Index count = 0;
  scratch_.read_result(&count, sizeof(count));
  return count;
}

void SelectionLaunches::write() {
  plan_.chain = {};
  plan_.count = nullptr;
  plan_.flag = nullptr;
  plan_.writes = true;
  start_groups(launch_, groups_.tiles, groups_.strip_items, groups_.local_bytes);
}

}  // namespace kiln::detail

// Plans and starts the GPU body of a selection.
#include <algorithm>

#include "algorithms/tuning.hpp"
#include "kiln/detail/algorithms/select/plan.hpp"

namespace kiln::detail {

SelectionLaunches::SelectionLaunches(const PendingLaunch& launch, SelectionPlan& plan)
    : launch_(launch), plan_(plan) {
  const Device device = launch.submission.queue().device();
  const SelectTuning& tuned = tuning_for(device).select;
  const Index width = device.capabilities().subgroup_width;
  const Index mark_words = divide_up(plan.size, SelectionPlan::depth);
  const bool is_short = mark_words < device.limits().compute_units * tuned.group_items;
  items_ =
      std::min<Index>(tuned.group_items / (is_short ? 2 : 1), launch.info().max_group_items) / width * width;
  // Tiles are long, so they come in whole waves: a few left over would run on a nearly idle device.
  const Index wave_items = count_resident_groups(launch, items_) * items_;
  const Index waves = divide_up(mark_words, wave_items * tuned.max_chunks);
  plan.chunks = static_cast<int>(divide_up(mark_words, wave_items * waves));
  tiles_ = divide_up(mark_words, items_ * plan.chunks);
  local_bytes_ = items_ * SelectionPlan::depth * sizeof(SelectionPlan::Offset) +
                 LookBack<Index>::room_for(items_, width) * sizeof(Index);

  const Index subgroups = tiles_ * items_ / width;
  memory_ = Buffer::allocate(
      device, subgroups * sizeof(Index) + tiles_ * items_ * plan.chunks * sizeof(std::uint32_t));
  plan.starts = static_cast<Index*>(memory_.data());
  plan.marks = reinterpret_cast<std::uint32_t*>(plan.starts + subgroups);
}

Index SelectionLaunches::mark() {
  const Queue& queue = launch_.submission.queue();
  ScratchLease scratch(queue);
  plan_.count = static_cast<Index*>(scratch.result(sizeof(Index)));
  plan_.flag = scratch.result_flag(Flagged::result);
  LookBackLaunches launches(queue, LookBack<Index>::grid(tiles_, items_, static_cast<Index>(local_bytes_)));
  while (launches.next(plan_.look_back)) start_groups(launch_, plan_.look_back.groups, items_, local_bytes_);
  Index count = 0;
  scratch.read_result(&count, sizeof(count));
  return count;
}

void SelectionLaunches::write() {
  plan_.look_back = {};
  plan_.count = nullptr;
  plan_.flag = nullptr;
  start_groups(launch_, tiles_, items_, local_bytes_);
}

}  // namespace kiln::detail

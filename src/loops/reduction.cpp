// Sizing reductions, and giving them their scratch memory.
#include "kiln/loops/reduction.hpp"

#include <algorithm>
#include <bit>

namespace kiln::detail {
namespace {

constexpr Index most_chunks = 1024;

/// An item adds its tiles one after another, so this bounds the rounding error of a long sum.
constexpr Index most_tiles_in_a_row = 128;
constexpr Index most_groups = 1 << 16;

/// A short range is still cut up, in case its body is long, but each chunk costs as much as a few hundred
/// simple iterations. So their number grows as a square root, up to 32.
Index short_chunk(Index total) {
  const auto root = Index{1} << std::bit_width(static_cast<std::uint64_t>(total)) / 2;
  return static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(std::max(4 * root, total / 32))));
}

}  // namespace

ChunkPlan plan_reduction_chunks(const Submission& submission, std::span<const RangeAxis> axes, Index block) {
  const Index total = count_items(submission.operation(), axes);
  if (total == 0) return {};
  const Index unit = axes[0].group_size != 0
                         ? count_group_items(submission.operation(), axes, max_group_items)
                         : std::min(block, short_chunk(total));
  return {total, divide_up(total, unit * most_chunks) * unit};
}

Index count_reduction_groups(const PendingLaunch& launch, Index tiles, Index items) {
  const Index wave = count_resident_groups(launch, items);
  return std::min({tiles, most_groups, divide_up(tiles, wave * most_tiles_in_a_row) * wave});
}

void start_reduction(const PendingLaunch& launch, Meeting& meeting, const Geometry& geometry,
                     std::size_t value_bytes, Outcome outcome) {
  const Queue& queue = launch.submission.queue();
  ScratchLease scratch(queue);
  meeting.groups = geometry.groups[0];
  meeting.result = outcome.on_host ? scratch.result(value_bytes) : outcome.address;
  if (outcome.on_host) meeting.flag = scratch.result_flag(Flagged::end);
  if (meeting.groups > 1) {
    meeting.partials = scratch.memory(static_cast<std::size_t>(meeting.groups) * value_bytes);
    meeting.finished = scratch.counters(1);
    if (!wants_cpu_body(queue) && !queue.device().capabilities().device_fences)
      meeting.phase = Phase::partials;
  }
  launch.start(geometry);
  if (meeting.phase == Phase::partials) {
    meeting.phase = Phase::total;
    launch.start(flat_geometry(1, geometry.group_size[0]));
  }
  if (outcome.on_host) scratch.read_result(outcome.address, value_bytes);
}

}  // namespace kiln::detail

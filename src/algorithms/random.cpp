// The process's place in its sequence of random arrays.
#include "kiln/arrays/random.hpp"

#include <algorithm>
#include <mutex>

#include "algorithms/sharing.hpp"
#include "kernel/describe.hpp"

namespace kiln {
namespace {

/// Keeps arrays apart from the streams of `Random` with the same seed: the first bits of the root of 2.
constexpr std::uint64_t seed_mask = 0x6a09e667'f3bcc908;

// Both are initialised before any code runs, so global arrays may be random.
constinit std::mutex mutex;
constinit detail::Drawing next{seed_mask, 0};

}  // namespace

void seed(std::uint64_t value) {
  const std::scoped_lock lock(mutex);
  next = {value ^ seed_mask, 0};
}

namespace detail {

Drawing next_drawing() {
  const std::scoped_lock lock(mutex);
  return {next.seed, next.number++};
}

void refuse_empty_interval() { refuse("randint", "high is excluded, so it must be greater than low"); }

void start_drawing_blocks(const PendingLaunch& launch, Index blocks, Index& share) {
  share = divide_up(blocks, count_shares(launch.submission.queue(), blocks * 4 * drawing_lanes));
  launch.start(flat_geometry(divide_up(blocks, share), 1));
}

void start_drawing_lanes(const PendingLaunch& launch, Index blocks, int& depth) {
  const Device device = launch.submission.queue().device();
  const StreamTuning& tuned = tuning_for(device).stream;
  const Index busy_items = device.limits().compute_units * tuned.busy_random_items;
  depth = static_cast<int>(std::min(divide_up(blocks * drawing_lanes, busy_items), tuned.max_random_depth));
  const Index group = items_for(launch);
  launch.start(flat_geometry(divide_up(divide_up(blocks, Index{depth}) * drawing_lanes, group), group));
}

}  // namespace detail
}  // namespace kiln

// The process's place in its sequence of random arrays.
#include "kiln/arrays/random.hpp"

#include <algorithm>
#include <mutex>

#include "algorithms/sharing.hpp"
#include "kernel/describe.hpp"
#include "runtime/queue/recording.hpp"

namespace kiln {
namespace {

/// Keeps arrays apart from the streams of `Random` with the same seed: the first bits of the root of 2.
constexpr std::uint64_t seed_mask = 0x6a09e667'f3bcc908;

// Both are initialised before any code runs, so global arrays may be random.
constinit std::mutex mutex;
constinit detail::Drawing next{seed_mask, 0};

void draw_next(void* drawing) {
  const std::scoped_lock lock(mutex);
  *static_cast<detail::Drawing*>(drawing) = {next.seed, next.number++};
}

void restart(std::uint64_t value) {
  const std::scoped_lock lock(mutex);
  next = {value ^ seed_mask, 0};
}

/// Gives `drawing`, a part of the closure, its place in the sequence: now, or at each replay of a graph.
void start(const detail::PendingLaunch& launch, const detail::Geometry& geometry, detail::Drawing& drawing) {
  if (runtime::current_recording() == nullptr) draw_next(&drawing);
  const auto offset =
      reinterpret_cast<const std::byte*>(&drawing) - static_cast<const std::byte*>(launch.closure);
  launch.start(geometry, {static_cast<std::size_t>(offset), draw_next});
}

}  // namespace

void seed(std::uint64_t value) {
  if (runtime::Recording* recording = runtime::current_recording()) {
    return recording->add({nullptr, {}, false, [value] { restart(value); }});
  }
  restart(value);
}

namespace detail {

void skip_drawing() {
  const auto skip = [] {
    Drawing unused{};
    draw_next(&unused);
  };
  runtime::Recording* recording = runtime::current_recording();
  recording != nullptr ? recording->add({nullptr, {}, false, skip}) : skip();
}

void refuse_empty_interval() { refuse("randint", "high is excluded, so it must be greater than low"); }

void start_drawing_blocks(const PendingLaunch& launch, Index blocks, Drawing& drawing, Index& share) {
  share = divide_up(blocks, count_shares(launch.submission.queue(), blocks * 4 * drawing_lanes));
  start(launch, flat_geometry(divide_up(blocks, share), 1), drawing);
}

void start_drawing_lanes(const PendingLaunch& launch, Index blocks, Drawing& drawing, int& depth) {
  const Device device = launch.submission.queue().device();
  const StreamTuning& tuned = tuning_for(device).stream;
  const Index busy_items = device.limits().compute_units * tuned.busy_random_items;
  depth = static_cast<int>(std::min(divide_up(blocks * drawing_lanes, busy_items), tuned.max_random_depth));
  const Index group = items_for(launch);
  start(launch, flat_geometry(divide_up(divide_up(blocks, Index{depth}) * drawing_lanes, group), group),
        drawing);
}

}  // namespace detail
}  // namespace kiln

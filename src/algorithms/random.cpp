// The process's place in its sequence of random arrays.
#include <algorithm>
#include <mutex>
#include <optional>

#include "algorithms/sharing.hpp"
#include "kernel/describe.hpp"
#include "kiln/detail/algorithms/random/plan.hpp"
#include "kiln/runtime/job.hpp"
#include "kiln/runtime/mutex.hpp"
#include "runtime/queue/recording.hpp"

namespace kiln::detail {
namespace {

/// Keeps arrays apart from the streams of `Random` with the same seed: the first bits of the root of 2.
constexpr std::uint64_t seed_mask = 0x6a09e667'f3bcc908;

// These are initialised before any code runs, so global arrays may be random.
constinit Mutex mutex;
constinit std::optional<std::uint64_t> chosen_seed;
constinit decltype(RandomStream::number) next_number = 0;

/// Each MPI rank has its own, far from the small seeds that programs choose. That of rank 0 is 0.
std::uint64_t default_seed() { return static_cast<std::uint64_t>(job_rank()) * 0x9e3779b9'7f4a7c15; }

void take_next_stream(void* stream) {
  const std::scoped_lock lock(mutex);
  *static_cast<RandomStream*>(stream) = {chosen_seed.value_or(default_seed()) ^ seed_mask, next_number++};
}

void restart(std::uint64_t value) {
  const std::scoped_lock lock(mutex);
  chosen_seed = value;
  next_number = 0;
}

}  // namespace

void restart_random_streams(std::uint64_t value) {
  if (runtime::Recording* recording = runtime::current_recording()) {
    return recording->add({nullptr, {}, false, [value] { restart(value); }});
  }
  restart(value);
}

void refuse_empty_interval() { refuse("randint", "high is excluded, so it must be greater than low"); }

void start_random_fill(const PendingLaunch& launch, Index blocks, RandomStream& stream, Index& depth) {
  runtime::Recording* recording = runtime::current_recording();
  if (recording == nullptr) take_next_stream(&stream);
  if (blocks == 0) {
    if (recording != nullptr)
      recording->add({nullptr, {}, false, [unused = stream]() mutable { take_next_stream(&unused); }});
    return;
  }
  // Each replay of a graph puts a new stream in its copy of the closure.
  const auto offset =
      reinterpret_cast<const std::byte*>(&stream) - static_cast<const std::byte*>(launch.closure);
  const Refresh refresh{static_cast<std::size_t>(offset), take_next_stream};
  const Queue& queue = launch.submission.queue();
  if (wants_cpu_body(queue)) {
    depth = divide_up(blocks, count_shares(queue, blocks * 4 * random_columns));
    return launch.start(flat_geometry(divide_up(blocks, depth), 1), refresh);
  }
  const StreamTuning& tuned = tuning_for(queue.device()).stream;
  const Index busy_items = queue.device().limits().compute_units * tuned.busy_random_items;
  depth = std::min(divide_up(blocks * random_columns, busy_items), tuned.max_random_depth);
  const Index items = items_for(launch);
  launch.start(flat_geometry(divide_up(divide_up(blocks, depth) * random_columns, items), items), refresh);
}

}  // namespace kiln::detail

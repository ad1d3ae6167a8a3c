// The process's place in its sequence of random arrays.
#include "kiln/arrays/random.hpp"

#include <algorithm>
#include <mutex>

#include "arrays/sharing.hpp"
#include "kernel/describe.hpp"

namespace kiln {
namespace {

/// The top bit of a counter keeps these apart from the streams of `Random` with the same seed.
constexpr std::uint64_t first_drawing = std::uint64_t{1} << 63;

// Both are initialised before any code runs, so global arrays may be random.
constinit std::mutex mutex;
constinit detail::Drawing next{0, first_drawing};

}  // namespace

void seed(std::uint64_t value) {
  const std::scoped_lock lock(mutex);
  next = {value, first_drawing};
}

namespace detail {

Drawing next_drawing() {
  const std::scoped_lock lock(mutex);
  return {next.seed, next.number++};
}

void refuse_empty_interval() { refuse("randint", "high is excluded, so it must be greater than low"); }

void start_drawing_blocks(const PendingLaunch& launch, Index blocks, Index& share) {
  share = divide_up(blocks, count_shares(launch, blocks * 4 * drawing_lanes));
  launch.start(flat_geometry(divide_up(blocks, share), 1));
}

void start_drawing_items(const PendingLaunch& launch, Index items) {
  const Index group = items_for(launch);
  launch.start(flat_geometry(divide_up(items, group), group));
}

}  // namespace detail
}  // namespace kiln

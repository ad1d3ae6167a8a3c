// The queues of the `check` devices.
#pragma once

#include <atomic>
#include <memory>

#include "runtime/backends/check/queue_races.hpp"
#include "runtime/host/group_runner.hpp"

namespace kiln::runtime {

/// What the queues of one device share.
struct CheckContext {
  RunnerOptions options;
  bool finds_races = true;
  std::atomic<int> open_queues = 0;
  QueueRaceFinder queue_races;
};

std::unique_ptr<QueueDriver> make_check_queue(detail::DeviceState& device, CheckContext& context);

}  // namespace kiln::runtime

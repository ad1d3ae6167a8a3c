// What the `Queue` and `Event` handles point to.
#pragma once

#include <memory>

#include "runtime/device/device_state.hpp"
#include "runtime/memory/scratch_pool.hpp"
#include "runtime/process/exit.hpp"
#include "runtime/queue/timeline.hpp"

namespace kiln::detail {

class QueueState final : public Counted {
 public:
  QueueState(DeviceState& device, Priority priority)
      : QueueState(device, priority, make_driver(device, priority)) {}
  QueueState(DeviceState& device, Priority priority, std::unique_ptr<runtime::QueueDriver> driver)
      : timeline(runtime::Timeline::open(device, std::move(driver))), priority(priority) {}

  const std::shared_ptr<runtime::Timeline> timeline;
  const Priority priority;
  runtime::ScratchPool scratch;

 private:
  static std::unique_ptr<runtime::QueueDriver> make_driver(DeviceState& device, Priority priority) {
    const runtime::DriverCall call(device);
    return device.driver->make_queue(priority);
  }

  ~QueueState() override { timeline->close(); }
};

class EventState final : public Counted {
 public:
  std::shared_ptr<runtime::Timeline> timeline;
  /// The last operation before the event.
  runtime::Ticket ticket = 0;
  std::unique_ptr<runtime::EventDriver> driver;

 private:
  void dispose() noexcept override {
    if (!timeline->device().is_out_of_reach()) delete this;
  }
};

}  // namespace kiln::detail

namespace kiln::runtime {

inline Timeline& timeline_of(const Queue& queue) { return *queue.state().timeline; }

}  // namespace kiln::runtime

#include "runtime/queue/counters.hpp"

#include "runtime/device/device_state.hpp"
#include "runtime/queue/timeline.hpp"

namespace kiln::runtime {

void Counters::guard(const detail::Buffer& counters) {
  timeline_.submit([&](QueueDriver& driver) {
    driver.fill(place_of(counters, 0), counters.bytes(), 0, 1);
    buffers_.push_back(counters);
  });
}

void Counters::reset() {
  const DriverCall call(timeline_.device());
  const std::scoped_lock lock(timeline_.mutex_);
  zero();
}

void Counters::zero() {
  const Timeline::Submission submission{timeline_};
  for (const detail::Buffer& counters : buffers_)
    timeline_.driver_->fill(place_of(counters, 0), counters.bytes(), 0, 1);
}

void Counters::after_launch() {
  if (timeline_.device().traits().runs_in_call && timeline_.reports().has_failed_kernel()) zero();
}

}  // namespace kiln::runtime

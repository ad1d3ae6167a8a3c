// Tracks the progress of queues.
#include "runtime/queue/timeline.hpp"

#include <algorithm>
#include <cstring>
#include <set>

#include "kiln/runtime/mutex.hpp"
#include "runtime/device/device_state.hpp"
#include "runtime/process/exit.hpp"
#include "runtime/queue/queue_state.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime {
namespace {

using detail::DeviceState;

struct OpenTimelines {
  detail::Mutex mutex;
  std::vector<std::shared_ptr<Timeline>> list;
  std::set<const Backend*> backends;
};

constinit std::atomic<int> next_id = 0;

template <class Visit>
void for_each_timeline(const DeviceState* device, const Visit& visit) {
  auto& open = immortal<OpenTimelines>();
  const std::scoped_lock lock(open.mutex);
  for (const auto& timeline : open.list) {
    if (timeline->device().belongs_to_parent) continue;
    if (device == nullptr || &timeline->device() == device) visit(timeline);
  }
}

void advance(std::atomic<Ticket>& mark, Ticket ticket) {
  Ticket seen = mark;
  while (seen < ticket && !mark.compare_exchange_weak(seen, ticket)) {
  }
}

}  // namespace

Timeline::Timeline(DeviceState& device, std::unique_ptr<QueueDriver> driver)
    : device_(device),
      id_(next_id++),
      synchronous_(device.traits().synchronous),
      reports_(*this),
      driver_(std::move(driver)) {}

std::shared_ptr<Timeline> Timeline::open(DeviceState& device, std::unique_ptr<QueueDriver> driver) {
  auto timeline = std::make_shared<Timeline>(device, std::move(driver));
  const Memory& status = timeline->reports_.status();
  if (status.host != nullptr) {
    std::memset(status.host, 0, sizeof(Status));
  } else {
    timeline->submit([&](QueueDriver& driver) { driver.fill({&status, 0}, sizeof(Status), 0, 1); });
  }
  auto& open = immortal<OpenTimelines>();
  const std::scoped_lock lock(open.mutex);
  open.list.push_back(timeline);
  if (device.open_queues == 0) device.first_timeline = timeline.get();
  ++device.open_queues;
  if (open.backends.insert(&device.backend).second) finish_work_at_exit();
  return timeline;
}

void Timeline::close() noexcept {
  if (device_.is_out_of_reach()) return;
  try {
    finish();
  } catch (const Error& error) {
    timeline_of(device_.default_queue()).reports_.defer(error);
  }
  auto& open = immortal<OpenTimelines>();
  const std::scoped_lock lock(open.mutex);
  std::erase_if(open.list, [&](const auto& timeline) { return timeline.get() == this; });
  --device_.open_queues;
}

std::vector<std::shared_ptr<Timeline>> Timeline::all(const DeviceState* device) {
  std::vector<std::shared_ptr<Timeline>> found;
  for_each_timeline(device, [&](const auto& timeline) { found.push_back(timeline); });
  return found;
}

void Timeline::mark_passed(Ticket ticket) { advance(completed_, ticket); }

void Timeline::mark_drained(Ticket ticket) {
  mark_passed(ticket);
  advance(drained_, ticket);
}

bool Timeline::poll(Ticket ticket) {
  if (passed(ticket)) return true;
  const DriverCall call(device_);
  const std::scoped_lock lock(mutex_);
  for (; !markers_.empty() && markers_.front().event->done(); markers_.pop_front())
    mark_passed(markers_.front().ticket);
  if (markers_.empty() && !passed(ticket) && !done()) add_marker();
  return passed(ticket);
}

Marker& Timeline::add_marker() {
  while (!markers_.empty() && (markers_.size() >= max_markers || passed(markers_.front().ticket)))
    markers_.pop_front();
  return markers_.emplace_back(Marker{submitted(), driver_->record(false)});
}

Marker Timeline::marker_after(Ticket ticket) {
  const DriverCall call(device_);
  const std::scoped_lock lock(mutex_);
  unasked_markers_ = 0;
  const auto found = std::ranges::lower_bound(markers_, ticket, {}, &Marker::ticket);
  return found != markers_.end() ? *found : add_marker();
}

void Timeline::anticipate_wait(Ticket ticket) {
  constexpr Ticket operations_per_marker = 64;
  const DriverCall call(device_);
  const std::scoped_lock lock(mutex_);
  const Ticket latest = markers_.empty() ? 0 : markers_.back().ticket;
  if (latest >= ticket || (unasked_markers_ >= max_markers && submitted() - latest < operations_per_marker))
    return;
  unasked_markers_ = std::min(unasked_markers_ + 1, max_markers);
  add_marker();
}

bool Timeline::done() {
  device_.require_own();
  const Ticket ticket = submitted();
  if (passed(ticket) && !is_lent_) return true;
  const DriverCall call(device_);
  if (!driver_->done()) return false;
  mark_passed(ticket);
  return true;
}

void* Timeline::lend() {
  const DriverCall call(device_);
  const std::scoped_lock lock(mutex_);
  is_lent_ = true;
  return driver_->native_handle();
}

void Timeline::drain() {
  device_.require_own();
  const Ticket ticket = submitted();
  // Having passed is not enough: a driver may keep an error for `synchronize`.
  const auto is_drained = [&] { return drained_ >= ticket && !is_lent_; };
  if (is_drained()) return;
  const DriverCall call(device_);
  const std::scoped_lock lock(drain_mutex_);
  if (is_drained()) return;
  const Ticket covered = submitted();
  try {
    driver_->synchronize();
  } catch (const Error& error) {
    reports_.note_thrown(error);
    throw;
  }
  mark_drained(covered);
}

void Timeline::drain_quietly() noexcept {
  try {
    drain();
  } catch (const Error& error) {
    reports_.defer(error);
  }
}

Fence Fence::now(DeviceState* device) {
  Fence fence;
  if (Timeline* sole = device != nullptr && device->open_queues == 1 ? device->first_timeline : nullptr) {
    fence.sole_ticket_ = sole->submitted();
    if (!sole->passed(fence.sole_ticket_)) fence.sole_ = sole;
    return fence;
  }
  for_each_timeline(device, [&](const auto& timeline) {
    const Ticket ticket = timeline->submitted();
    if (!timeline->passed(ticket)) fence.points_.push_back({timeline, ticket});
  });
  return fence;
}

template <class Visit>
bool Fence::all_of(const Visit& visit) const {
  const auto visit_open = [&](Timeline* timeline, Ticket ticket) {
    return timeline == nullptr || timeline->device().belongs_to_parent || timeline->passed(ticket) ||
           visit(*timeline, ticket);
  };
  return visit_open(sole_, sole_ticket_) && std::ranges::all_of(points_, [&](const Point& point) {
           return visit_open(point.timeline.lock().get(), point.ticket);
         });
}

bool Fence::poll() const {
  return all_of([](Timeline& timeline, Ticket ticket) { return timeline.poll(ticket); });
}

void Fence::wait() const {
  all_of([](Timeline& timeline, Ticket /*ticket*/) { return timeline.drain(), true; });
}

void Fence::wait_quietly() const noexcept {
  all_of([](Timeline& timeline, Ticket /*ticket*/) { return timeline.drain_quietly(), true; });
}

}  // namespace kiln::runtime

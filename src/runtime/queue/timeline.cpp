// Tracks the progress of queues, and empties their status blocks at waits.
#include "runtime/queue/timeline.hpp"

#include <algorithm>
#include <cstring>
#include <set>

#include "runtime/device/device_state.hpp"
#include "runtime/device/exit.hpp"
#include "runtime/queue/queue_state.hpp"
#include "runtime/queue/status.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime {
namespace {

using detail::DeviceState;
using detail::print_capacity;

constexpr std::size_t status_header_bytes = offsetof(Status, print);

struct OpenTimelines {
  std::mutex mutex;
  std::vector<std::shared_ptr<Timeline>> list;
  std::set<const Backend*> backends;
};

constinit std::atomic<int> next_id = 0;

template <class Visit>
void for_each_timeline(const DeviceState* device, const Visit& visit) {
  auto& open = immortal<OpenTimelines>();
  const std::scoped_lock lock(open.mutex);
  for (const auto& timeline : open.list) {
    if (device == nullptr || &timeline->device() == device) visit(timeline);
  }
}

void advance(std::atomic<Ticket>& mark, Ticket ticket) {
  Ticket seen = mark;
  while (seen < ticket && !mark.compare_exchange_weak(seen, ticket)) {
  }
}

void show_printed(const Status& status) {
  show_records({status.print, std::min(status.print_used, print_capacity)});
  if (status.print_used > print_capacity) {
    warn(concat("print: the buffer overflowed and some output was lost; it holds ",
                Bytes{sizeof status.print}, " between two waits"));
  }
}

}  // namespace

Timeline::Timeline(DeviceState& device, std::unique_ptr<QueueDriver> driver)
    : device_(device),
      id_(next_id++),
      synchronous_(device.traits().synchronous),
      runs_in_call_(device.traits().runs_in_call),
      driver_(std::move(driver)) {
  const bool pinned = device.traits().capabilities.pinned_memory;
  status_ =
      device.allocator.allocate_uncached(sizeof(Status), pinned ? MemoryKind::pinned : MemoryKind::device);
}

Timeline::~Timeline() { device_.driver->free(status_); }

std::shared_ptr<Timeline> Timeline::open(DeviceState& device, std::unique_ptr<QueueDriver> driver) {
  auto timeline = std::make_shared<Timeline>(device, std::move(driver));
  const Memory& status = timeline->status_;
  if (status.host != nullptr) {
    std::memset(status.host, 0, sizeof(Status));
  } else {
    timeline->submit([&](QueueDriver& driver) { driver.fill({&status, 0}, sizeof(Status), 0, 1); });
  }
  auto& open = immortal<OpenTimelines>();
  const std::scoped_lock lock(open.mutex);
  open.list.push_back(timeline);
  if (open.backends.insert(&device.backend).second) finish_work_at_exit();
  return timeline;
}

void Timeline::close() noexcept {
  if (is_exiting()) return;
  try {
    finish();
  } catch (const Error& error) {
    timeline_of(device_.default_queue()).defer(error);
  }
  auto& open = immortal<OpenTimelines>();
  const std::scoped_lock lock(open.mutex);
  std::erase_if(open.list, [&](const auto& timeline) { return timeline.get() == this; });
}

void Timeline::defer(const Error& error) {
  const std::scoped_lock lock(deferred_mutex_);
  if (!has_deferred_failure_.exchange(true)) deferred_failure_ = error.what();
}

std::vector<std::shared_ptr<Timeline>> Timeline::all(const DeviceState* device) {
  std::vector<std::shared_ptr<Timeline>> found;
  for_each_timeline(device, [&](const auto& timeline) { found.push_back(timeline); });
  return found;
}

std::size_t count_timelines(const DeviceState& device) {
  std::size_t count = 0;
  for_each_timeline(&device, [&](const auto&) { ++count; });
  return count;
}

void Timeline::mark_passed(Ticket ticket) { advance(completed_, ticket); }

void Timeline::mark_drained(Ticket ticket) {
  mark_passed(ticket);
  advance(drained_, ticket);
}

bool Timeline::poll(Ticket ticket) {
  if (passed(ticket)) return true;
  const std::scoped_lock lock(mutex_);
  if (marker_ && marker_->done()) {
    mark_passed(marker_ticket_);
    marker_.reset();
  }
  if (!marker_ && !passed(ticket) && !done()) {
    marker_ = driver_->record(false);
    marker_ticket_ = submitted();
  }
  return passed(ticket);
}

bool Timeline::done() {
  const Ticket ticket = submitted();
  if (passed(ticket) && !is_lent_) return true;
  if (!driver_->done()) return false;
  mark_passed(ticket);
  return true;
}

void* Timeline::lend() {
  const std::scoped_lock lock(mutex_);
  is_lent_ = true;
  return driver_->native_handle();
}

void Timeline::drain() {
  const Ticket ticket = submitted();
  // Having passed is not enough: a driver may keep an error for `synchronize`.
  const auto is_drained = [&] { return drained_ >= ticket && !is_lent_; };
  if (is_drained()) return;
  const std::scoped_lock lock(drain_mutex_);
  if (is_drained()) return;
  const Ticket covered = submitted();
  try {
    driver_->synchronize();
  } catch (const Error& error) {
    failures_.add(error.what());
    throw;
  }
  mark_drained(covered);
}

void Timeline::drain_quietly() noexcept {
  try {
    drain();
  } catch (const Error& error) {
    defer(error);
  }
}

void Timeline::follow(const std::shared_ptr<Timeline>& source) {
  source->failures_.note_work();
  std::vector<std::weak_ptr<Timeline>> added;
  if (source->has_sources_) {
    const std::scoped_lock lock(source->mutex_);
    added = source->sources_;
  }
  added.push_back(source);
  const std::scoped_lock lock(mutex_);
  for (const auto& each : added) {
    // One expired source is enough to send the report to the default queue.
    std::erase_if(sources_, [&](const auto& known) { return known.lock() == each.lock(); });
    sources_.push_back(each);
  }
  has_sources_ = true;
}

bool Timeline::has_failed_kernel() const {
  const auto* status = static_cast<const Status*>(status_.host);
  return status != nullptr && __atomic_load_n(&status->failure.claimed, __ATOMIC_ACQUIRE) != 0;
}

bool Timeline::status_written() const {
  const auto* status = static_cast<const Status*>(status_.host);
  if (status == nullptr) return status_expected_;
  return has_failed_kernel() || __atomic_load_n(&status->print_used, __ATOMIC_RELAXED) != 0;
}

// A failure is logged before its trace is cleared, so with the log read last it is seen in one or the other.
bool Timeline::has_report() const {
  return status_written() || has_deferred_failure_ || has_sources_ || failures_.missed();
}

void Timeline::report() {
  if (const std::string failure = take_any_failure(); !failure.empty()) throw Error(failure);
}

void Timeline::conclude() {
  const std::string failure = take_any_failure();
  failures_.note_wait();
  if (!failure.empty()) throw Error(failure);
}

std::string Timeline::take_any_failure() {
  if (!has_report()) return {};
  // A failure upstream is the likelier cause, so it is the one to throw.
  std::string upstream = take_failures_upstream();
  std::string own = take_failure();
  return upstream.empty() ? std::move(own) : std::move(upstream);
}

std::string Timeline::take_failures_upstream() {
  if (!has_sources_) return {};
  // Other threads that wait here must find a failure among the sources or in the log.
  const std::scoped_lock reporting(upstream_mutex_);
  std::vector<std::weak_ptr<Timeline>> sources;
  {
    // The list stays while work that waits for a source is unfinished.
    const std::scoped_lock lock(mutex_);
    sources = sources_;
    if (passed(submitted())) sources_.clear();
  }
  std::string first;
  for (const auto& weak : sources) {
    const auto source = weak.lock();
    std::string failure = (source ? *source : timeline_of(device_.default_queue())).take_failure();
    if (first.empty()) first = std::move(failure);
  }
  if (!first.empty()) failures_.add(first);
  const std::scoped_lock lock(mutex_);
  has_sources_ = !sources_.empty();
  return first;
}

std::string Timeline::take_failure() {
  if (!status_written() && !has_deferred_failure_) return failures_.take_missed();
  const std::scoped_lock lock(mutex_);
  // Another thread may have queued more since the caller waited, and no kernel may run beside what follows.
  drain();
  std::string failure = take_status();
  if (!failure.empty()) zero_counters();
  if (const std::scoped_lock taking(deferred_mutex_); has_deferred_failure_) {
    failure = std::move(deferred_failure_);
    failures_.add(failure);
    has_deferred_failure_ = false;
  }
  return failure.empty() ? failures_.take_missed() : std::move(failure);
}

std::string Timeline::take_status() {
  const auto used_bytes = [](const Status& status) {
    return status_header_bytes + sizeof(std::uint64_t) * std::min(status.print_used, print_capacity);
  };
  auto* status = static_cast<Status*>(status_.host);
  if (status == nullptr) {
    if (!status_copy_) status_copy_ = std::make_unique_for_overwrite<Status>();
    status = status_copy_.get();
    const auto fetch = [&](std::size_t bytes) {
      driver_->read(status, {&status_, 0}, bytes);
      driver_->synchronize();
    };
    fetch(status_header_bytes);
    if (status->print_used != 0) fetch(used_bytes(*status));
  }
  const bool failed = status->failure.claimed != 0;
  std::string failure = failed ? describe_failure(status->failure, device_.name) : "";
  if (failed) failures_.add(failure);
  status_expected_ = false;
  if (!failed && status->print_used == 0) return {};

  show_printed(*status);
  if (status_copy_) {
    const Submission submission{*this};
    driver_->fill({&status_, 0}, used_bytes(*status), 0, 1);
  } else {
    // Other threads watch the two words that are stored atomically.
    std::memset(status->print, 0, used_bytes(*status) - status_header_bytes);
    std::memset(&status->failure.label, 0, sizeof(detail::Failure) - offsetof(detail::Failure, label));
    __atomic_store_n(&status->failure.claimed, 0, __ATOMIC_RELEASE);
    __atomic_store_n(&status->print_used, 0, __ATOMIC_RELAXED);
  }
  return failure;
}

void Timeline::guard_counters(const detail::Buffer& counters) {
  submit([&](QueueDriver& driver) {
    driver.fill(place_of(counters, 0), counters.bytes(), 0, 1);
    counters_.push_back(counters);
  });
}

void Timeline::reset_counters() {
  const std::scoped_lock lock(mutex_);
  zero_counters();
}

void Timeline::zero_counters() {
  const Submission submission{*this};
  for (const detail::Buffer& counters : counters_)
    driver_->fill(place_of(counters, 0), counters.bytes(), 0, 1);
}

Fence Fence::now(const DeviceState* device) {
  Fence fence;
  for_each_timeline(device, [&](const auto& timeline) {
    const Ticket ticket = timeline->submitted();
    if (!timeline->passed(ticket)) fence.points_.push_back({timeline, ticket});
  });
  return fence;
}

bool Fence::poll() const {
  return std::ranges::all_of(points_, [](const Point& point) {
    const auto timeline = point.timeline.lock();
    return !timeline || timeline->poll(point.ticket);
  });
}

void Fence::wait() const {
  for (const Point& point : points_) {
    const auto timeline = point.timeline.lock();
    if (timeline && !timeline->passed(point.ticket)) timeline->drain();
  }
}

void Fence::wait_quietly() const noexcept {
  for (const Point& point : points_) {
    const auto timeline = point.timeline.lock();
    if (timeline && !timeline->passed(point.ticket)) timeline->drain_quietly();
  }
}

}  // namespace kiln::runtime

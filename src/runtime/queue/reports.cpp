// Empties a queue's status block at a wait, and gathers the failures of the queues that it follows.
#include "runtime/queue/reports.hpp"

#include <algorithm>
#include <cstring>

#include "runtime/device/device_state.hpp"
#include "runtime/queue/printing.hpp"
#include "runtime/queue/queue_state.hpp"
#include "runtime/queue/status.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime {
namespace {

using detail::print_capacity;

constexpr std::size_t status_header_bytes = offsetof(Status, print);

void show_printed(const Status& status) {
  show_records({status.print, std::min(status.print_used, print_capacity)});
  if (status.print_used > print_capacity) {
    warn(concat("print: the buffer overflowed and some output was lost; it holds ",
                Bytes{sizeof status.print}, " between two waits"));
  }
}

}  // namespace

Reports::Reports(Timeline& timeline) : timeline_(timeline) {
  detail::DeviceState& device = timeline.device();
  const bool pinned = device.traits().capabilities.pinned_memory;
  status_ =
      device.allocator.allocate_uncached(sizeof(Status), pinned ? MemoryKind::pinned : MemoryKind::device);
}

Reports::~Reports() { timeline_.device().driver->free(status_); }

void Reports::defer(const Error& error) {
  const std::scoped_lock lock(deferred_mutex_);
  if (!has_deferred_failure_.exchange(true)) deferred_failure_ = error.what();
}

void Reports::follow(Timeline& source) {
  source.reports_.failures_.note_work();
  std::vector<std::weak_ptr<Timeline>> added;
  if (source.reports_.has_sources_) {
    const std::scoped_lock lock(source.mutex_);
    added = source.reports_.sources_;
  }
  added.push_back(source.weak_from_this());
  const std::scoped_lock lock(timeline_.mutex_);
  for (const auto& each : added) {
    // One expired source is enough to send the report to the default queue.
    std::erase_if(sources_, [&](const auto& known) { return known.lock() == each.lock(); });
    sources_.push_back(each);
  }
  has_sources_ = true;
}

bool Reports::has_failed_kernel() const {
  const auto* status = static_cast<const Status*>(status_.host);
  return status != nullptr && __atomic_load_n(&status->failure.claimed, __ATOMIC_ACQUIRE) != 0;
}

bool Reports::status_written() const {
  // The child of a fork may not have the pinned memory.
  if (timeline_.device().belongs_to_parent) return false;
  const auto* status = static_cast<const Status*>(status_.host);
  if (status == nullptr) return status_expected_;
  return has_failed_kernel() || __atomic_load_n(&status->print_used, __ATOMIC_RELAXED) != 0;
}

// A failure is logged before its trace is cleared, so with the log read last it is seen in one or the other.
bool Reports::any() const {
  return status_written() || has_deferred_failure_ || has_sources_ || failures_.missed();
}

void Reports::report() {
  if (const std::string failure = take_any_failure(); !failure.empty()) throw Error(failure);
}

void Reports::conclude() {
  const std::string failure = take_any_failure();
  failures_.note_wait();
  if (!failure.empty()) throw Error(failure);
}

std::string Reports::take_any_failure() {
  if (!any()) return {};
  // A failure upstream is the likelier cause, so it is the one to throw.
  std::string upstream = take_failures_upstream();
  std::string own = take_failure();
  return upstream.empty() ? std::move(own) : std::move(upstream);
}

std::string Reports::take_failures_upstream() {
  if (!has_sources_) return {};
  // Other threads that wait here must find a failure among the sources or in the log.
  const std::scoped_lock reporting(upstream_mutex_);
  std::vector<std::weak_ptr<Timeline>> sources;
  {
    // The list stays while work that waits for a source is unfinished.
    const std::scoped_lock lock(timeline_.mutex_);
    sources = sources_;
    if (timeline_.passed(timeline_.submitted())) sources_.clear();
  }
  std::string first;
  for (const auto& weak : sources) {
    const auto source = weak.lock();
    std::string failure =
        (source ? *source : timeline_of(timeline_.device().default_queue())).reports_.take_failure();
    if (first.empty()) first = std::move(failure);
  }
  if (!first.empty()) failures_.add(first);
  const std::scoped_lock lock(timeline_.mutex_);
  has_sources_ = !sources_.empty();
  return first;
}

std::string Reports::take_failure() {
  if (!status_written() && !has_deferred_failure_) return failures_.take_missed();
  const DriverCall call(timeline_.device());
  const std::scoped_lock lock(timeline_.mutex_);
  // Another thread may have queued more since the caller waited, and no kernel may run beside what follows.
  timeline_.drain();
  std::string failure = take_status();
  if (!failure.empty()) timeline_.counters_.zero();
  if (const std::scoped_lock taking(deferred_mutex_); has_deferred_failure_) {
    failure = std::move(deferred_failure_);
    failures_.add(failure);
    has_deferred_failure_ = false;
  }
  return failure.empty() ? failures_.take_missed() : std::move(failure);
}

std::string Reports::take_status() {
  const auto used_bytes = [](const Status& status) {
    return status_header_bytes + sizeof(std::uint64_t) * std::min(status.print_used, print_capacity);
  };
  auto* status = static_cast<Status*>(status_.host);
  if (status == nullptr) {
    if (!status_copy_) status_copy_ = std::make_unique_for_overwrite<Status>();
    status = status_copy_.get();
    const auto fetch = [&](std::size_t bytes) {
      timeline_.driver_->read(status, {&status_, 0}, bytes);
      timeline_.driver_->synchronize();
    };
    fetch(status_header_bytes);
    if (status->print_used != 0) fetch(used_bytes(*status));
  }
  const bool failed = status->failure.claimed != 0;
  std::string failure = failed ? describe_failure(status->failure, timeline_.device().name) : "";
  if (failed) failures_.add(failure);
  status_expected_ = false;
  if (!failed && status->print_used == 0) return {};

  show_printed(*status);
  if (status_copy_) {
    const Timeline::Submission submission{timeline_};
    timeline_.driver_->fill({&status_, 0}, used_bytes(*status), 0, 1);
  } else {
    // Other threads watch the two words that are stored atomically.
    std::memset(status->print, 0, used_bytes(*status) - status_header_bytes);
    std::memset(&status->failure.label, 0, sizeof(detail::Failure) - offsetof(detail::Failure, label));
    __atomic_store_n(&status->failure.claimed, 0, __ATOMIC_RELEASE);
    __atomic_store_n(&status->print_used, 0, __ATOMIC_RELAXED);
  }
  return failure;
}

}  // namespace kiln::runtime

// What the runtime keeps for each device.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "kiln/runtime/mutex.hpp"
#include "runtime/backend.hpp"
#include "runtime/memory/allocator.hpp"
#include "runtime/process/exit.hpp"
#include "runtime/published.hpp"

namespace kiln::detail {

/// Never destroyed.
class DeviceState {
 public:
  DeviceState(const runtime::Backend& backend, int index, std::unique_ptr<runtime::DeviceDriver> driver);

  const runtime::Traits& traits() const { return driver->traits; }
  /// The targets whose images it runs.
  std::uint32_t targets() const { return traits().targets != 0 ? traits().targets : bit(backend.target); }
  /// Whether the driver copies between the two directly, and they share unified and pinned memory.
  bool is_peer_of(const DeviceState& other) const {
    return &backend == &other.backend && driver->copies_with_peers();
  }
  const Queue& default_queue();
  /// Throws if it `belongs_to_parent`.
  void require_own() const {
    if (belongs_to_parent) refuse_parents_driver();
  }
  /// Whether the driver's objects must be left as they are, because it may be gone.
  bool is_out_of_reach() const { return belongs_to_parent || runtime::is_exiting(); }

  /// The start of a list, linked by `next`, of the devices of every back end that has been opened.
  static DeviceState* first();

  const runtime::Backend& backend;
  const int index;
  const std::string name;
  const std::unique_ptr<runtime::DeviceDriver> driver;
  runtime::Allocator allocator;
  /// How many of its queues exist, the default one included.
  std::atomic<int> open_queues = 0;
  /// The default queue's, once there is any.
  runtime::Timeline* first_timeline = nullptr;
  /// Held while a kernel is loaded.
  Mutex load_mutex;
  DeviceState* next = nullptr;
  /// Whether this process was forked after the driver had started. It has none of the driver's threads, and
  /// perhaps none of its memory.
  bool belongs_to_parent = false;

 private:
  [[noreturn]] void refuse_parents_driver() const;

  Mutex default_queue_mutex_;
  runtime::Published<const Queue> default_queue_;
};

}  // namespace kiln::detail

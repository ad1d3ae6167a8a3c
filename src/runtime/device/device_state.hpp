// What the runtime keeps for each device.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "runtime/backend.hpp"
#include "runtime/memory/allocator.hpp"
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
  std::mutex load_mutex;
  DeviceState* next = nullptr;

 private:
  std::mutex default_queue_mutex_;
  runtime::Published<const Queue> default_queue_;
};

}  // namespace kiln::detail

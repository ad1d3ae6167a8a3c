// Which operations of the `check` devices' queues happen before which.
//
// `check` runs each operation at once, but counts it as unfinished until the program has waited for it, as on
// a GPU. Only a queue's own order, events and the host's waits order two operations.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <vector>

#include "kiln/runtime/mutex.hpp"

namespace kiln::runtime {

/// A launch, copy or fill.
struct OperationId {
  /// A small number, which a later queue may get again.
  std::size_t queue = 0;
  /// From 1, and rising across all queues, so that what was known of a closed queue covers none of its
  /// heir's.
  std::uint64_t number = 0;
};

/// A vector clock over queues: it covers an operation of each queue, and all that came before it there.
class QueueClock {
 public:
  bool covers(OperationId id) const { return id.queue < latest_.size() && id.number <= latest_[id.queue]; }

  bool covers(const QueueClock& other) const {
    for (std::size_t queue = 0; queue < other.latest_.size(); ++queue) {
      if (other.latest_[queue] != 0 && !covers({queue, other.latest_[queue]})) return false;
    }
    return true;
  }

  void add(OperationId id) {
    if (latest_.size() <= id.queue) latest_.resize(id.queue + 1);
    latest_[id.queue] = std::max(latest_[id.queue], id.number);
  }

  void merge(const QueueClock& other) {
    for (std::size_t queue = other.latest_.size(); queue-- > 0;) add({queue, other.latest_[queue]});
  }

 private:
  std::vector<std::uint64_t> latest_;
};

/// One serves all `check` devices, since a queue can wait for another device's event.
class QueueOrder {
 public:
  std::size_t open_queue();
  void close_queue(std::size_t queue);

  /// Numbers a queue's next operation, and sets `before` to all that happens before it.
  OperationId start(std::size_t queue, QueueClock& before);
  /// Puts all later work of the queue after `earlier`.
  void order_after(std::size_t queue, const QueueClock& earlier);
  /// The queue's work so far, and all that happens before it.
  QueueClock work_of(std::size_t queue);
  /// Notes that the host has waited for `work`, and returns all that it has waited for.
  QueueClock wait_on_host(const QueueClock& work);

 private:
  struct QueueRecord {
    bool is_open = false;
    QueueClock work;
  };

  detail::Mutex mutex_;
  std::vector<QueueRecord> queues_;
  /// The waits of all threads count, because the core skips any wait that another thread has already made.
  QueueClock host_;
  std::uint64_t operations_ = 0;
};

}  // namespace kiln::runtime

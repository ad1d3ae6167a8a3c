#include "runtime/backends/check/queue_order.hpp"

namespace kiln::runtime {

std::size_t QueueOrder::open_queue() {
  const std::scoped_lock lock(mutex_);
  const std::size_t queue = std::ranges::find(queues_, false, &QueueRecord::is_open) - queues_.begin();
  if (queue == queues_.size()) queues_.emplace_back();
  queues_[queue].is_open = true;
  return queue;
}

void QueueOrder::close_queue(std::size_t queue) {
  const std::scoped_lock lock(mutex_);
  queues_[queue] = {};
}

OperationId QueueOrder::start(std::size_t queue, QueueClock& before) {
  const std::scoped_lock lock(mutex_);
  before = queues_[queue].work;
  before.merge(host_);
  return {queue, ++operations_};
}

void QueueOrder::order_after(std::size_t queue, const QueueClock& earlier) {
  const std::scoped_lock lock(mutex_);
  queues_[queue].work.merge(earlier);
}

QueueClock QueueOrder::work_of(std::size_t queue) {
  const std::scoped_lock lock(mutex_);
  return queues_[queue].work;
}

QueueClock QueueOrder::wait_on_host(const QueueClock& work) {
  const std::scoped_lock lock(mutex_);
  host_.merge(work);
  return host_;
}

}  // namespace kiln::runtime

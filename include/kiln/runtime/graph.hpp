// Recording a sequence of operations once, and replaying it cheaply.
#pragma once

#include <cstddef>

#include "kiln/runtime/handle.hpp"
#include "kiln/runtime/queue.hpp"

#pragma GCC visibility push(default)

namespace kiln {

/// Recorded operations, with their arguments. It keeps their arrays alive. Copies share it.
class Graph {
 public:
  /// A graph with nothing in it.
  Graph() = default;

  /// For Kiln's own use.
  explicit Graph(detail::Handle<detail::GraphState> state) noexcept : state_(std::move(state)) {}

  /// Queues the operations on the queue that they were captured from.
  void replay() const;
  /// How many operations were recorded.
  std::size_t size() const noexcept;

 private:
  detail::Handle<detail::GraphState> state_;
};

namespace detail {
Graph capture(const Queue& queue, void (*call)(void* body), void* body);
}  // namespace detail

/// Calls `body`, and records what it puts on `queue` from this thread instead of running it. In `body` it is
/// an error to wait, to use an event or another queue, or to leave an array that it reads bound to other
/// elements, as `x = x + 1` does.
template <class Body>
Graph capture(const Queue& queue, Body body) {
  return detail::capture(queue, [](void* erased) { (*static_cast<Body*>(erased))(); }, &body);
}

/// Captures from the default queue of the current device.
template <class Body>
Graph capture(Body body) {
  return kiln::capture(current_device().default_queue(), std::move(body));
}

}  // namespace kiln

#pragma GCC visibility pop

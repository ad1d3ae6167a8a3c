// Captures operations as commands, and replays them as a driver's graph where it has them.
#include "kiln/runtime/graph.hpp"

#include "runtime/device/exit.hpp"
#include "runtime/host/group_runner.hpp"
#include "runtime/queue/ordering.hpp"
#include "runtime/queue/profile.hpp"
#include "runtime/queue/queue_state.hpp"
#include "runtime/queue/recording.hpp"
#include "runtime/support.hpp"

namespace kiln {

using namespace runtime;

class detail::GraphState final : public Counted {
 public:
  explicit GraphState(const Queue& queue) : recording{queue, {}, {}} {}

  void issue(QueueDriver& queue) const {
    for (const Command& command : recording.commands) command(queue);
  }

  Recording recording;
  std::unique_ptr<GraphDriver> driver;

 private:
  void dispose() noexcept override {
    if (!is_exiting()) delete this;
  }
};

namespace {

[[gnu::tls_model("initial-exec")]] constinit thread_local Recording* active_recording = nullptr;

class RecordingScope {
 public:
  explicit RecordingScope(Recording& recording) { active_recording = &recording; }
  RecordingScope(const RecordingScope&) = delete;
  RecordingScope& operator=(const RecordingScope&) = delete;
  ~RecordingScope() { active_recording = nullptr; }
};

void require_host(const char* operation) {
  if (inside_kernel()) fail(operation, ": this cannot be called from inside a kernel");
}

}  // namespace

Recording* runtime::recording_for(const Queue& queue, const char* operation) {
  require_host(operation);
  if (active_recording != nullptr && active_recording->queue != queue) {
    fail(operation, ": this thread is capturing another queue");
  }
  return active_recording;
}

void runtime::require_immediate(const char* operation) {
  require_host(operation);
  if (active_recording != nullptr) {
    fail(operation, ": only launches, fills and copies within a device can be captured in a graph");
  }
}

Graph detail::capture(const Queue& queue, void (*call)(void* body), void* body) {
  require_immediate("capture");
  Handle graph(new GraphState(queue));
  {
    const RecordingScope scope(graph->recording);
    call(body);
  }
  if (queue != queue.device().default_queue()) {
    std::vector<Place> places;
    for (const Buffer& buffer : graph->recording.buffers) places.push_back(place_of(buffer, 0));
    await_first_uses(queue, places);
  }
  if (!graph->recording.commands.empty()) {
    timeline_of(queue).submit([&](QueueDriver& driver) {
      graph->driver = driver.make_graph([&](QueueDriver& capturing) { graph->issue(capturing); });
    });
  }
  return Graph(std::move(graph));
}

void Graph::replay() const {
  if (size() == 0) return;
  const Queue& queue = state_->recording.queue;
  if (Recording* outer = recording_for(queue, "Graph::replay")) {
    outer->commands.emplace_back([inner = state_](QueueDriver& driver) { inner->issue(driver); });
    return;
  }
  // Replayed kernels use the scratch memory that they were recorded with.
  const std::scoped_lock lock(queue.state().scratch.mutex);
  Timeline& timeline = timeline_of(queue);
  timeline.submit([&](QueueDriver& driver) {
    timeline.expect_status();
    if (queue != queue.device().default_queue()) {
      for (const detail::Buffer& buffer : state_->recording.buffers)
        note_other_use(timeline, place_of(buffer, 0));
    }
    profiled(timeline, driver, "graph",
             [&] { state_->driver ? state_->driver->replay() : state_->issue(driver); });
  });
}

std::size_t Graph::size() const noexcept { return state_ ? state_->recording.commands.size() : 0; }

}  // namespace kiln

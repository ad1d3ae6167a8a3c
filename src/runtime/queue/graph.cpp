// Replays recorded commands, as a driver's graphs where it has them.
#include "kiln/runtime/graph.hpp"

#include <algorithm>
#include <span>

#include "runtime/memory/containers.hpp"
#include "runtime/queue/ordering.hpp"
#include "runtime/queue/profile.hpp"
#include "runtime/queue/queue_state.hpp"
#include "runtime/queue/recording.hpp"

namespace kiln {

using namespace runtime;

namespace {

/// Neighbouring commands that are submitted as one operation. Most graphs are a single stretch.
class Stretch {
 public:
  Stretch(const Queue& queue, std::span<const Command> commands) : commands_(commands) {
    for (const Command& command : commands) uses_.merge(command.uses);
    if (!commands.front().is_fixed) return;
    timeline_of(queue).submit([&](QueueDriver& driver) {
      graph_ = driver.make_graph([&](QueueDriver& capturing) { issue(capturing); });
    });
  }

  void replay(const Queue& queue) const {
    if (commands_.front().on_host) return commands_.front().on_host();
    Timeline& timeline = timeline_of(queue);
    const Uses uses = uses_.tracked();
    const auto command = [&](QueueDriver& driver) {
      timeline.reports().expect_status();
      profiled(timeline, driver, "graph", [&] { graph_ ? graph_->replay() : issue(driver); });
    };
    submit_using(queue, uses, command, "Graph::replay");
    if (reaches_containers(uses)) timeline.finish();
  }

 private:
  void issue(QueueDriver& driver) const {
    for (const Command& command : commands_) command.issue(driver);
  }

  std::span<const Command> commands_;
  Uses uses_;
  std::unique_ptr<GraphDriver> graph_;
};

}  // namespace

class detail::GraphState final : public Counted {
 public:
  explicit GraphState(const Queue& queue) : recording(queue) {}

  Recording recording;
  std::vector<Stretch> stretches;

 private:
  void dispose() noexcept override {
    if (!recording.queue().device().state().is_out_of_reach()) delete this;
  }
};

Graph detail::capture(const Queue& queue, void (*call)(void* body), void* body) {
  require_immediate("capture");
  Handle graph(new GraphState(queue));
  {
    const RecordingScope scope(graph->recording);
    call(body);
  }
  graph->recording.finish();
  for (std::span<const Command> rest = graph->recording.commands; !rest.empty();) {
    const auto fixed = std::ranges::find(rest, false, &Command::is_fixed) - rest.begin();
    const std::size_t length = std::max<std::size_t>(fixed, 1);
    graph->stretches.emplace_back(queue, rest.first(length));
    rest = rest.subspan(length);
  }
  return Graph(std::move(graph));
}

void Graph::replay() const {
  if (size() == 0) return;
  const Recording& recording = state_->recording;
  const Queue& queue = recording.queue();
  if (Recording* outer = recording_for(queue, "Graph::replay")) {
    for (const Command& command : recording.commands) outer->add(command);
    outer->buffers.insert(recording.buffers.begin(), recording.buffers.end());
    outer->operations -= recording.commands.size() - 1;
    return;
  }
  // Replayed kernels use the scratch memory that they were recorded with.
  const std::scoped_lock lock(queue.state().scratch.mutex);
  for (const Stretch& stretch : state_->stretches) stretch.replay(queue);
}

std::size_t Graph::size() const noexcept { return state_ ? state_->recording.operations : 0; }

}  // namespace kiln

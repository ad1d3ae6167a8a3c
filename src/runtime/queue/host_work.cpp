// Gives the host, or another library, its turn with an array.
#include "runtime/queue/host_work.hpp"

#include "runtime/host/group_runner.hpp"
#include "runtime/launch/pointers.hpp"
#include "runtime/queue/ordering.hpp"
#include "runtime/queue/recording.hpp"

namespace kiln {

using namespace runtime;

void runtime::submit_host_work(const char* operation, const Queue& queue, std::span<const void* const> reads,
                               std::span<const void* const> writes, const detail::Footprint& footprint,
                               const std::function<void()>& work, const Repeat& repeat) {
  Recording* recording = recording_for(queue, operation);
  const Uses uses = find_uses(queue.device().state(), reads, writes, footprint);
  const auto run = [operation, queue, work, repeat](const Uses& tracked) {
    const auto perform = [&] {
      const DriverCall call(queue.device().state());
      submit_in_turn(queue, tracked, [](QueueDriver& /*driver*/) {});
      work();
    };
    is_observed() ? observer.load()->perform({operation, queue, tracked, Request::Opaque{repeat}}, perform)
                  : perform();
  };
  if (recording == nullptr) return run(uses);
  Command command{nullptr, uses, false};
  command.uses.holders.clear();
  command.on_host = [run, recorded = command.uses] { run(recorded.tracked()); };
  recording->add(std::move(command));
}

void detail::hand_over(const char* operation, const Queue& queue, const Buffer& buffer,
                       const Elements& elements) {
  require_immediate(operation);
  if (buffer.bytes() == 0) return;
  Uses uses;
  uses.add(buffer, Area(elements), true, Write::maybe);
  if (uses.list.empty()) return;
  if (is_observed()) observer.load()->perform({operation, queue, uses, Request::Handover{}}, [] {});
  note_writes(buffer.device().state(), uses);
  keep_suspecting(uses.list.front());
  if (!uses.is_shared) return;
  // Unified memory moves in whole pages, which a slice shares with its neighbours.
  uses.list.front().area = Area(buffer.data(), buffer.bytes());
  uses.list.front().unordered = false;
  const Turn turn(timeline_of(queue), uses);
}

void detail::hand_to_host(const char* operation, const Buffer& buffer, const Elements& elements) {
  if (inside_kernel()) return;
  const Queue& queue = buffer.device().default_queue();
  hand_over(operation, queue, buffer, elements);
  timeline_of(queue).finish();
}

}  // namespace kiln

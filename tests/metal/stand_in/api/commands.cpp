// Command queues and command buffers. Each queue runs its work on a thread of its own.
#include <atomic>
#include <chrono>
#include <thread>

#include "api/classes.hpp"
#include "control.hpp"

namespace stand_in {
namespace {

/// Asking a queue for more blocks the caller.
constexpr int max_unfinished = 64;

constinit std::atomic<long> commits = 0;
constinit std::atomic<bool> paused = false;
constinit std::atomic<bool> gpu_lost = false;

/// A fault ends its encoder. Those that follow still run.
Ref<Error> execute(CommandBuffer& commands) {
  std::vector<const Grants*> resident;
  for (const auto& grants : commands.resident) resident.push_back(grants.get());
  Ref<Error> failure;
  if (gpu_lost) failure = std::make_shared<Error>(Fault::access_revoked, "access to the GPU is revoked");
  for (const CommandBuffer::Step& step : std::exchange(commands.steps, {})) {
    try {
      step(resident);
    } catch (const Fault& fault) {
      if (!failure) failure = std::make_shared<Error>(fault.code, fault.text);
    }
  }
  return failure;
}

void work(const Ref<CommandQueue>& queue) {
  std::unique_lock lock(queue->mutex);
  while (!queue->committed.empty()) {
    const Ref<CommandBuffer> commands = queue->committed.front();
    lock.unlock();
    paused.wait(true);
    Ref<Error> failure = execute(*commands);
    lock.lock();
    commands->status = failure ? CommandBuffer::error : CommandBuffer::completed;
    commands->failure = std::move(failure);
    commands->end_time =
        std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
    queue->committed.pop_front();
    --queue->unfinished;
    queue->changed.notify_all();
  }
  queue->has_worker = false;
}

void commit(CommandBuffer& commands) {
  commands.require_open();
  ++commits;
  CommandQueue& queue = *commands.queue;
  const std::scoped_lock lock(queue.mutex);
  for (const auto& set : queue.residency_sets) {
    const std::scoped_lock set_lock(set->mutex);
    commands.resident.push_back(set->committed);
  }
  commands.status = CommandBuffer::committed;
  queue.committed.push_back(Object::shared(commands));
  if (!std::exchange(queue.has_worker, true)) std::thread(work, commands.queue).detach();
}

void wait_until_completed(CommandBuffer& commands) {
  CommandQueue& queue = *commands.queue;
  std::unique_lock lock(queue.mutex);
  require(commands.status != CommandBuffer::not_enqueued,
          "waiting for a command buffer that is not committed never ends");
  queue.changed.wait(lock, [&] { return commands.status >= CommandBuffer::completed; });
  if (queue.unfinished == 0) queue.latest_fences.reset();
}

template <auto member>
constexpr auto read_locked = [](CommandBuffer& self) {
  const std::scoped_lock lock(self.queue->mutex);
  return self.*member;
};

}  // namespace

void set_gpu_lost(bool lost) { gpu_lost = lost; }

CommandBuffer::CommandBuffer(Ref<CommandQueue> owner) : queue(std::move(owner)) {
  std::unique_lock lock(queue->mutex);
  queue->changed.wait(lock, [&] { return queue->unfinished < max_unfinished || queue->committed.empty(); });
  require(queue->unfinished++ < max_unfinished,
          "asking for a 65th command buffer, with none committed, never ends");
}

CommandBuffer::~CommandBuffer() {
  if (status != not_enqueued) return;
  const std::scoped_lock lock(queue->mutex);
  --queue->unfinished;
  queue->changed.notify_all();
}

void CommandBuffer::require_open() const {
  const std::scoped_lock lock(queue->mutex);
  require(status == not_enqueued, "the command buffer is already committed");
  require(!is_encoding, "the command buffer has an encoder that is still open");
}

void define_commands(Definition& device) {
  device.method("newCommandQueue", [](Device&) { return std::make_shared<CommandQueue>(); });
  device.method("newFence", [](Device&) { return std::make_shared<Fence>(); });
  const Definition fence(Fence::class_name);

  Definition queue(CommandQueue::class_name);
  queue.method("commandBuffer",
               [](CommandQueue& self) { return std::make_shared<CommandBuffer>(Object::shared(self)); });
  queue.method(
      "addResidencySet:",
      [](CommandQueue& self, ResidencySet& set) {
        const std::scoped_lock lock(self.mutex);
        self.residency_sets.push_back(Object::shared(set));
      },
      15);

  Definition commands(CommandBuffer::class_name);
  commands.method("commit", [](CommandBuffer& self) { commit(self); });
  commands.method("waitUntilCompleted", [](CommandBuffer& self) { wait_until_completed(self); });
  commands.method("status", read_locked<&CommandBuffer::status>);
  commands.method("error", read_locked<&CommandBuffer::failure>);
  commands.method("GPUEndTime", read_locked<&CommandBuffer::end_time>);
  define_encoders(commands);
}

long committed_command_buffers() { return commits; }
void pause_gpu() { paused = true; }

void resume_gpu() {
  paused = false;
  paused.notify_all();
}

}  // namespace stand_in

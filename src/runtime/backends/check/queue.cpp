// A queue does its work at once, and then keeps track of what a GPU could still be doing.
#include "runtime/backends/check/queue.hpp"

#include <cstring>
#include <utility>

#include "runtime/backends/check/operation.hpp"
#include "runtime/backends/check/sanitizer.hpp"
#include "runtime/device/device_state.hpp"
#include "runtime/host/host_driver.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime {
namespace {

using detail::Access;

constexpr Access reading{.reads = 1}, writing{.writes = 1};

/// A program that has seen work to be done may rely on that, so asking counts as waiting.
void wait_on_host(CheckContext& context, const QueueClock& work) {
  const QueueClock finished = immortal<QueueOrder>().wait_on_host(work);
  context.queue_races.forget(finished);
  immortal<ProtectedMemory>().note_host_wait(finished);
}

class CheckEvent final : public HostEvent {
 public:
  CheckEvent(CheckContext& context, QueueClock work) : context_(context), work_(std::move(work)) {}

  const QueueClock& work() const { return work_; }
  void synchronize() override { wait_on_host(context_, work_); }

  bool done() override {
    synchronize();
    return true;
  }

 private:
  CheckContext& context_;
  QueueClock work_;
};

void use_array(Operation& operation, Place place, std::size_t bytes, Access access) {
  operation.use(place.address());
  if (const std::optional<QueueRace> race = operation.access(place.address(), bytes, access)) {
    fail("data race: ", name_of(kind_of(access)), " of ", Bytes{bytes}, " at byte ", place.offset,
         " of an array by ", operation.name().transfer, " ", describe(*race));
  }
}

/// The host's side of a copy, which may be unified memory.
void use_host_memory(Operation& operation, const void* address, Access access) {
  if (immortal<ProtectedMemory>().is_device_memory(address)) {
    fail("the host's side of ", operation.name().transfer,
         " is device memory, which the host cannot reach on a GPU; copy between the two arrays instead");
  }
  operation.use(address);
  if (access.writes) operation.note_write(address);
}

class CheckQueue final : public HostQueue {
 public:
  CheckQueue(detail::DeviceState& device, CheckContext& context) : device_(device), context_(context) {
    ++context_.open_queues;
  }
  CheckQueue(const CheckQueue&) = delete;
  CheckQueue& operator=(const CheckQueue&) = delete;

  ~CheckQueue() override {
    --context_.open_queues;
    order_.close_queue(id_);
  }

  void launch(const Launch& launch) override {
    // Without the plugin, nothing tells of a kernel's accesses.
    if (launch.image == nullptr) immortal<ProtectedMemory>().disable();
    Operation operation = start({.label = launch.state.label, .kernel = launch.descriptor->compiled});
    if (const CompiledKernel* compiled = launch.descriptor->compiled) {
      for (const detail::PointerSlot& slot :
           std::span(compiled->pointer_slots, compiled->pointer_slot_count)) {
        if ((slot.uses & bit(detail::SlotUse::pointer)) == 0) continue;
        const void* address = nullptr;
        std::memcpy(static_cast<void*>(&address),
                    static_cast<const std::byte*>(launch.arguments) + slot.offset, sizeof address);
        operation.use(address);
      }
    }
    std::optional<RaceFinder> races;
    if (context_.finds_races && launch.image != nullptr) {
      races.emplace(context_.options.subgroup_width, device_.traits().capabilities.device_fences);
    }
    Sanitizer sanitizer(launch, device_.allocator, operation, races ? &*races : nullptr);
    RunnerOptions options = context_.options;
    options.observer = &sanitizer;
    const Index* groups = launch.geometry.groups;
    run_groups(launch, 0, groups[0] * groups[1] * groups[2], options);
  }

  void write(Place to, const void* from, std::size_t bytes) override {
    Operation operation = start({.transfer = "a copy from the host"});
    use_host_memory(operation, from, reading);
    use_array(operation, to, bytes, writing);
    HostQueue::write(to, from, bytes);
  }

  void read(void* to, Place from, std::size_t bytes) override {
    Operation operation = start({.transfer = "a copy to the host"});
    use_host_memory(operation, to, writing);
    use_array(operation, from, bytes, reading);
    HostQueue::read(to, from, bytes);
  }

  void copy(Place to, Place from, std::size_t bytes) override {
    Operation operation = start({.transfer = "a copy"});
    use_array(operation, from, bytes, reading);
    use_array(operation, to, bytes, writing);
    HostQueue::copy(to, from, bytes);
  }

  void fill(Place to, std::size_t bytes, std::uint32_t pattern, std::size_t width) override {
    Operation operation = start({.transfer = "a fill"});
    use_array(operation, to, bytes, writing);
    HostQueue::fill(to, bytes, pattern, width);
  }

  std::unique_ptr<EventDriver> record(bool /*timed*/) override {
    return std::make_unique<CheckEvent>(context_, order_.work_of(id_));
  }

  void wait(EventDriver& event) override { order_.order_after(id_, static_cast<CheckEvent&>(event).work()); }
  void synchronize() override { wait_on_host(context_, order_.work_of(id_)); }

  bool done() override {
    synchronize();
    return true;
  }

 private:
  /// A new queue starts after the work of the default queue, so a queue that is alone need not note its own.
  Operation start(const OperationName& name) {
    return {id_, name, context_.finds_races && context_.open_queues > 1 ? &context_.queue_races : nullptr};
  }

  detail::DeviceState& device_;
  CheckContext& context_;
  QueueOrder& order_ = immortal<QueueOrder>();
  const std::size_t id_ = order_.open_queue();
};

}  // namespace

std::unique_ptr<QueueDriver> make_check_queue(detail::DeviceState& device, CheckContext& context) {
  return std::make_unique<CheckQueue>(device, context);
}

}  // namespace kiln::runtime

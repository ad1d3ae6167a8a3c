#include "runtime/backends/opencl/queue.hpp"

#include <atomic>
#include <mutex>

#include "runtime/backends/opencl/program.hpp"

namespace kiln::runtime::opencl {
namespace {

constexpr std::string_view finishing = "finish queued work";

class Event final : public EventDriver {
 public:
  explicit Event(cl_command_queue queue) {
    cl_event marker = nullptr;
    check(api().clEnqueueMarkerWithWaitList(queue, 0, nullptr, &marker), "record an event");
    handle_.reset(marker);
    check(api().clFlush(queue), "record an event");
  }

  cl_event handle() const { return handle_.get(); }

  bool done() override {
    cl_int state = CL_QUEUED;
    check(api().clGetEventInfo(handle(), CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, nullptr),
          finishing);
    // Negative states are errors.
    if (state < 0) check(state, finishing);
    return state == CL_COMPLETE;
  }

  void synchronize() override {
    cl_event event = handle();
    check(api().clWaitForEvents(1, &event), finishing);
  }

  double seconds_since(EventDriver& start) override {
    return static_cast<double>(nanoseconds() - static_cast<Event&>(start).nanoseconds()) * 1e-9;
  }

 private:
  cl_long nanoseconds() const {
    cl_long time = 0;
    check(api().clGetEventProfilingInfo(handle(), CL_PROFILING_COMMAND_END, sizeof time, &time, nullptr),
          "time an event");
    return time;
  }

  Owned<cl_event> handle_;
};

class Queue final : public QueueDriver {
 public:
  Queue(cl_context context, cl_device_id device, MemoryModel& memory)
      : context_(context),
        memory_(memory),
        handle_(
            create("make a queue", api().clCreateCommandQueue, context, device, CL_QUEUE_PROFILING_ENABLE),
            Release()) {
    memory.note_queue(handle_);
  }

  void launch(const Launch& launch) override {
    static_cast<Kernel*>(launch.kernel)->enqueue(handle(), memory_, launch);
    submit(CL_SUCCESS, "start a kernel");
  }
  void write(Place to, const void* from, std::size_t bytes) override {
    submit(memory_.write(handle(), to, from, bytes), "copy to the device");
  }
  void read(void* to, Place from, std::size_t bytes) override {
    submit(memory_.read(handle(), to, from, bytes), "copy to the host");
  }
  void copy(Place to, Place from, std::size_t bytes) override {
    submit(memory_.copy(handle(), to, from, bytes), "copy on the device");
  }
  void fill(Place to, std::size_t bytes, std::uint32_t pattern, std::size_t width) override {
    submit(memory_.fill(handle(), to, bytes, pattern, width), "fill memory");
  }

  std::unique_ptr<EventDriver> record(bool /*timed*/) override { return std::make_unique<Event>(handle()); }

  void wait(EventDriver& event) override {
    cl_event awaited = static_cast<Event&>(event).handle();
    if (query<cl_context>(api().clGetEventInfo, awaited, CL_EVENT_CONTEXT) != context_) {
      event.synchronize();
      return;
    }
    submit(api().clEnqueueBarrierWithWaitList(handle(), 1, &awaited, nullptr), "wait for an event");
  }

  void synchronize() override {
    const std::uint64_t submitted = submitted_;
    check(api().clFinish(handle()), finishing);
    finished_ = submitted;
  }

  // A queue cannot be asked, only an event. One is kept until more work comes, or polling would never end.
  bool done() override {
    const std::scoped_lock lock(mutex_);
    const std::uint64_t submitted = submitted_;
    if (submitted == finished_) return true;
    if (submitted != marked_) {
      marker_ = std::make_unique<Event>(handle());
      marked_ = submitted;
    }
    return marker_->done();
  }

  void* native_handle() override { return handle(); }

 private:
  cl_command_queue handle() const { return handle_.get(); }

  // Without a flush a driver may hold work back until the next wait.
  void submit(cl_int result, std::string_view action) {
    check(result, action);
    ++submitted_;
    check_queued(api().clFlush(handle()), action);
  }

  cl_context context_;
  MemoryModel& memory_;
  SharedQueue handle_;
  /// Counts of commands.
  std::atomic<std::uint64_t> submitted_ = 0;
  std::atomic<std::uint64_t> finished_ = 0;
  std::mutex mutex_;
  std::uint64_t marked_ = 0;
  std::unique_ptr<Event> marker_;
};

}  // namespace

std::unique_ptr<QueueDriver> make_command_queue(cl_context context, cl_device_id device,
                                                MemoryModel& memory) {
  return std::make_unique<Queue>(context, device, memory);
}

}  // namespace kiln::runtime::opencl

// Queues, events and graphs on a driver's streams.
#include <algorithm>

#include "runtime/backends/streams/device.hpp"
#include "runtime/backends/streams/kernel.hpp"

namespace kiln::runtime::streams {
namespace {

/// Some drivers count the bytes of a copy or a fill in 32 bits.
constexpr std::size_t max_piece_bytes = std::size_t{1} << 31;

/// What events, graphs and queues have in common.
class DeviceObject {
 protected:
  explicit DeviceObject(StreamDevice& device) : device_(device), api_(device.api) {}

  template <class Function, class... Arguments>
  void call(const char* action, Function* function, Arguments... arguments) const {
    const Current current(device_);
    device_.vendor.check(function(arguments...), action);
  }

  template <class Handle>
  bool is_done(Result (*query)(Handle), Handle handle) const {
    const Current current(device_);
    const Result result = query(handle);
    if (result != not_ready) device_.vendor.check(result, "finish the queued work");
    return result == success;
  }

  StreamDevice& device_;
  const Api& api_;
};

class StreamEvent final : public EventDriver, DeviceObject {
 public:
  StreamEvent(StreamDevice& device, Stream stream, bool timed)
      : DeviceObject(device), event_(device, api_.destroy_event) {
    call("create an event", api_.create_event, event_.out(), timed ? 0U : event_disable_timing);
    call("record an event", api_.record_event, event_.get(), stream);
  }

  static EventHandle handle(EventDriver& event) { return static_cast<StreamEvent&>(event).event_.get(); }

  bool done() override { return is_done(api_.query_event, event_.get()); }
  void synchronize() override { call("finish the queued work", api_.synchronize_event, event_.get()); }
  double seconds_since(EventDriver& start) override {
    float milliseconds = 0;
    call("time the events", api_.elapsed_milliseconds, &milliseconds, handle(start), event_.get());
    return milliseconds / 1e3;
  }

 private:
  Owned<EventHandle> event_;
};

class StreamGraph final : public GraphDriver, DeviceObject {
 public:
  StreamGraph(StreamDevice& device, Stream stream, GraphTemplate source)
      : DeviceObject(device), stream_(stream), graph_(device, api_.destroy_graph) {
    call("build a graph", api_.instantiate_graph, graph_.out(), source, 0ULL);
  }

  void replay() override { call("start a graph", api_.launch_graph, graph_.get(), stream_); }

 private:
  Stream stream_;
  Owned<GraphHandle> graph_;
};

class StreamQueue final : public QueueDriver, DeviceObject {
 public:
  StreamQueue(StreamDevice& device, Priority priority)
      : DeviceObject(device), priority_(priority), owned_(device, api_.destroy_stream) {
    int lowest = 0, highest = 0;
    call("list its priorities", api_.priority_range, &lowest, &highest);
    const int level = priority == Priority::low ? lowest : priority == Priority::high ? highest : 0;
    call("create a queue", api_.create_stream, owned_.out(), stream_non_blocking, level);
    stream_ = owned_.get();
  }

  StreamQueue(StreamDevice& device, Stream foreign)
      : DeviceObject(device),
        priority_(Priority::normal),
        owned_(device, api_.destroy_stream),
        stream_(foreign) {}

  void launch(const Launch& launch) override {
    const Current current(device_);
    static_cast<StreamKernel*>(launch.kernel)->launch(launch, stream_);
  }

  void write(Place to, const void* from, std::size_t bytes) override {
    if (!device_.staging.copy(Staging::Direction::to_device, to.address(),
                              static_cast<const std::byte*>(from), bytes, stream_)) {
      move(to.address(), from, bytes);
    }
  }
  void read(void* to, Place from, std::size_t bytes) override {
    if (!device_.staging.copy(Staging::Direction::to_host, static_cast<std::byte*>(to), from.address(), bytes,
                              stream_)) {
      move(to, from.address(), bytes);
    }
  }

  void copy(Place to, Place from, std::size_t bytes) override {
    const Current current(device_);
    for (const Place& place : {to, from}) {
      if (place.memory->handle != &device_)
        device_.connect(*static_cast<StreamDevice*>(place.memory->handle));
    }
    move(to.address(), from.address(), bytes);
  }

  void fill(Place to, std::size_t bytes, std::uint32_t pattern, std::size_t width) override {
    for (std::size_t done = 0; done < bytes; done += max_piece_bytes) {
      void* start = to.address() + done;
      const std::size_t count = std::min(bytes - done, max_piece_bytes) / width;
      constexpr const char* action = "fill memory";
      if (width == 1) call(action, api_.fill8, start, static_cast<std::uint8_t>(pattern), count, stream_);
      if (width == 2) call(action, api_.fill16, start, static_cast<std::uint16_t>(pattern), count, stream_);
      if (width == 4) call(action, api_.fill32, start, pattern, count, stream_);
    }
  }

  std::unique_ptr<EventDriver> record(bool timed) override {
    return std::make_unique<StreamEvent>(device_, stream_, timed);
  }
  void wait(EventDriver& event) override {
    call("wait for an event", api_.wait_event, stream_, StreamEvent::handle(event), 0U);
  }
  void synchronize() override { call("finish the queued work", api_.synchronize_stream, stream_); }
  bool done() override { return is_done(api_.query_stream, stream_); }
  void* native_handle() override { return stream_; }

  std::unique_ptr<GraphDriver> make_graph(const std::function<void(QueueDriver&)>& issue) override {
    const Current current(device_);
    // A stream of its own, because another thread may wait for this one meanwhile.
    StreamQueue capturing(device_, priority_);
    Owned<GraphTemplate> source(device_, api_.destroy_graph_template);
    call("begin a graph", api_.begin_capture, capturing.stream_, capture_relaxed);
    try {
      issue(capturing);
    } catch (...) {
      api_.end_capture(capturing.stream_, source.out());
      throw;
    }
    device_.vendor.check(api_.end_capture(capturing.stream_, source.out()), "end a graph");
    return std::make_unique<StreamGraph>(device_, stream_, source.get());
  }

 private:
  void move(void* to, const void* from, std::size_t bytes) {
    const Current current(device_);
    for (std::size_t done = 0; done < bytes; done += max_piece_bytes) {
      device_.vendor.check(
          device_.vendor.copy(static_cast<std::byte*>(to) + done, static_cast<const std::byte*>(from) + done,
                              std::min(bytes - done, max_piece_bytes), stream_),
          "copy memory");
    }
  }

  Priority priority_;
  Owned<Stream> owned_;
  Stream stream_ = nullptr;
};

}  // namespace

std::unique_ptr<QueueDriver> StreamDevice::make_queue(Priority priority) {
  return std::make_unique<StreamQueue>(*this, priority);
}

std::unique_ptr<QueueDriver> StreamDevice::adopt_queue(void* native_handle) {
  return std::make_unique<StreamQueue>(*this, static_cast<Stream>(native_handle));
}

}  // namespace kiln::runtime::streams

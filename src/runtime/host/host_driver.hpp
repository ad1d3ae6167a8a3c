// What the back ends that run on the host share: memory, and a queue that does its work at once.
#pragma once

#include <atomic>
#include <chrono>

#include "runtime/backend.hpp"

namespace kiln::runtime {

/// An event of work that has already run.
class HostEvent : public EventDriver {
 public:
  bool done() override { return true; }
  void synchronize() override {}
  double seconds_since(EventDriver& start) override {
    return std::chrono::duration<double>(time_ - static_cast<HostEvent&>(start).time_).count();
  }

 private:
  std::chrono::steady_clock::time_point time_ = std::chrono::steady_clock::now();
};

/// Leaves `launch` to the back end.
class HostQueue : public QueueDriver {
 public:
  void write(Place to, const void* from, std::size_t bytes) override;
  void read(void* to, Place from, std::size_t bytes) override;
  void copy(Place to, Place from, std::size_t bytes) override;
  void fill(Place to, std::size_t bytes, std::uint32_t pattern, std::size_t width) override;
  std::unique_ptr<EventDriver> record(bool timed) override;
  void synchronize() override {}
  bool done() override { return true; }

 protected:
  /// All copies come here.
  virtual void copy_memory(void* to, const void* from, std::size_t bytes);
};

/// Leaves `make_queue` to the back end. The traits start as those of a synchronous device with exact groups,
/// every kind of memory, and the machine's memory size.
class HostDevice : public DeviceDriver {
 public:
  HostDevice();

  /// Keeps nothing: a launch brings its own image.
  std::unique_ptr<KernelDriver> load(const KernelDescriptor& descriptor, const Image* image) override;
  std::optional<Memory> allocate(std::size_t bytes, MemoryKind kind) override;
  void free(const Memory& memory) noexcept override;
  Memory adopt(void* address, std::size_t bytes) override;

 protected:
  /// Counts an allocation, unless the machine has too little memory for it. The system itself would promise
  /// more than it has, and kill the process when that is touched.
  bool reserve(std::size_t bytes);
  void unreserve(std::size_t bytes) { allocated_bytes_ -= bytes; }

 private:
  std::atomic<std::size_t> allocated_bytes_ = 0;
  std::atomic<std::size_t> next_shift_ = 0;
};

}  // namespace kiln::runtime

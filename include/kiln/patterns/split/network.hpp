// What a split needs from the processes that share it. MPI provides it, so that libkiln links no MPI.
#pragma once

#include <cstddef>

#include "kiln/runtime/device.hpp"

#pragma GCC visibility push(default)

namespace kiln::detail {

/// Combines two values of `bytes` each, and leaves the result in place of the later one.
struct Combiner {
  std::size_t bytes;
  void (*combine)(const void* op, const void* earlier, void* later);
  const void* op;
};

/// Processes numbered from 0, of which each holds one part.
class Network {
 public:
  /// Tags are below this.
  static constexpr int tag_count = 32768;

  virtual ~Network() = default;

  virtual int process() const = 0;
  virtual int process_count() const = 0;
  /// Whether `send` and `receive` take addresses in the device's own memory.
  virtual bool reaches(Device device) const = 0;

  /// These two return at once, and use the memory until `wait` has been called with their tag.
  virtual void send(int to, int tag, const void* data, std::size_t bytes) = 0;
  virtual void receive(int from, int tag, void* data, std::size_t bytes) = 0;
  virtual void wait(int tag) = 0;

  /// Replaces each process's value by the combination of all, in their order.
  virtual void combine_all(void* value, const Combiner& combiner) = 0;
};

}  // namespace kiln::detail

#pragma GCC visibility pop

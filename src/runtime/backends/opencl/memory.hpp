// The ways in which OpenCL drivers offer memory that has an address.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "runtime/backend.hpp"
#include "runtime/backends/opencl/api.hpp"

namespace kiln::runtime::opencl {

using SharedQueue = std::shared_ptr<std::remove_pointer_t<cl_command_queue>>;

struct ResidentKernel {
  Owned<cl_kernel> handle;
  /// Which allocations the handle has been told of; 0 for none.
  std::uint64_t version = 0;
};

/// Sets a kernel's arguments and queues it.
using Enqueue = std::function<void(cl_kernel)>;

/// Its functions do what those of the same names in backend.hpp do.
class MemoryModel {
 public:
  virtual ~MemoryModel() = default;

  /// Whether unified or pinned memory can be allocated.
  virtual bool offers(MemoryKind kind) const = 0;
  virtual std::optional<Memory> allocate(cl_context context, std::size_t bytes, MemoryKind kind) = 0;
  /// By OpenCL's rules a kernel uses all that is resident for it, so this waits for every queued kernel.
  virtual void free(cl_context context, const Memory& memory) noexcept = 0;

  virtual cl_int write(cl_command_queue queue, Place to, const void* from, std::size_t bytes) = 0;
  virtual cl_int read(cl_command_queue queue, void* to, Place from, std::size_t bytes) = 0;
  virtual cl_int copy(cl_command_queue queue, Place to, Place from, std::size_t bytes) = 0;
  virtual cl_int fill(cl_command_queue queue, Place to, std::size_t bytes, std::uint32_t pattern,
                      std::size_t width) = 0;

  /// Calls `enqueue` while `kernel` may reach every allocation, as it can through views stored in memory.
  /// It may replace the kernel's handle.
  virtual void with_all_resident(ResidentKernel& kernel, const Enqueue& enqueue) = 0;
  /// Tells it of a queue on which kernels will run.
  virtual void note_queue(const SharedQueue& /*queue*/) {}
};

/// The best that the device offers; null if it has only buffers that may move.
std::unique_ptr<MemoryModel> memory_model_for(cl_device_id device);

}  // namespace kiln::runtime::opencl

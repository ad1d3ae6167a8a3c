// An in-order OpenCL command queue, and its events.
#pragma once

#include <memory>

#include "runtime/backends/opencl/memory.hpp"

namespace kiln::runtime::opencl {

std::unique_ptr<QueueDriver> make_command_queue(cl_context context, cl_device_id device, MemoryModel& memory);

}  // namespace kiln::runtime::opencl

// Controls a layer of the OpenCL loader, which passes calls on to the installed driver or makes them fail.
#pragma once

#include <cstddef>
#include <cstdint>

namespace opencl_faults {

struct Record {
  /// Calls that can fail, which those that release an object cannot.
  long calls = 0;
  /// The number of a call that is to fail, counted as `calls` is.
  long failing_call = -1;
  /// Whether it gives CL_MEM_OBJECT_ALLOCATION_FAILURE, and not CL_OUT_OF_RESOURCES.
  bool fails_for_memory = false;
  /// Whether all calls fail, as after a fault in a kernel.
  bool lost = false;

  long live_objects = 0;
  /// Shared virtual memory in use, and the most that there is.
  std::size_t used_bytes = 0;
  std::size_t memory_bytes = SIZE_MAX;
  /// How often some was freed while a queue that had been given a kernel was not yet finished.
  long early_frees = 0;
};

/// For tests with one thread.
Record& record();

}  // namespace opencl_faults

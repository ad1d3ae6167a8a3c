// Controls a test double of the CUDA and HIP drivers, with two devices.
//
// It is as lazy as a driver may be: work runs only when something waits for it. An image is the address, as
// text, of a `KernelEntry`, which runs once for each launch.
#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <string>
#include <vector>

#include "kiln/detail/abi/records.hpp"

namespace driver_double {

inline constexpr std::size_t memory_bytes = std::size_t{64} << 20;
inline constexpr int kernel_group_items = 896;
inline constexpr int kernel_local_bytes = 64;

struct Launch {
  std::array<unsigned, 3> groups, group_size;
  unsigned local_bytes;
  kiln::detail::LaunchState state;
};

struct Record {
  /// Calls that the driver's specification forbids, and work on freed memory.
  std::vector<std::string> violations;
  /// Filled while `logging` is set.
  std::vector<Launch> launches;
  std::vector<std::string> profiler_ranges;
  bool logging = false;
  /// The function, stream and arguments of each call to a BLAS.
  std::vector<std::string> products;

  /// The text of each image that the driver was asked to compile, and how long it takes over each.
  std::vector<std::string> compiled;
  std::chrono::milliseconds compile_time{};

  long calls = 0;
  long copies = 0;
  long graph_launches = 0;
  int last_priority = 0;
  /// Allocations, page locks, streams, events and graphs; and modules.
  long live_objects = 0;
  long live_modules = 0;

  /// The number of a call that is to fail, counted as `calls` is.
  long failing_call = -1;
  /// Whether it says that memory is exhausted.
  bool fails_for_memory = false;
  /// Whether all calls fail, as after a fault in a kernel.
  bool lost = false;
  /// Counts down the calls to a BLAS; the one that finds it zero fails.
  int blas_calls_until_failure = -1;
  int hip_release = 6;
  const char* hip_chip = "gfx90a:sramecc+:xnack-";
  int cuda_capability = 86;
};

/// For a test that has no other threads at the moment.
Record& record();

/// The launch whose kernel this thread is running, or null.
const Launch* running_launch();

/// The thread's current device, or -1, as the program's own calls to the driver would see and set it.
int& current_device();

/// What `hipGetLastError` would tell this thread.
int& last_error();

/// Device memory that Kiln knows nothing of.
void* allocate_foreign(int device, std::size_t bytes);
void free_foreign(void* address);

}  // namespace driver_double

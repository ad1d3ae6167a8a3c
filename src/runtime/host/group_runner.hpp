// Runs groups of a `KernelEntry` on the calling thread, with fibers for the items that wait.
#pragma once

#include <cstdint>

#include "runtime/backend.hpp"

namespace kiln::runtime {

/// Is told when a group starts, and when its items pass a barrier.
class GroupObserver {
 public:
  virtual void start_group(std::uint32_t items) = 0;
  virtual void pass_barrier() = 0;
  virtual void pass_subgroup_barrier(std::uint32_t subgroup) = 0;

 protected:
  ~GroupObserver() = default;
};

struct RunnerOptions {
  /// A power of two up to 64.
  std::uint32_t subgroup_width = 1;
  /// Local memory for one group, declared and dynamic together.
  std::size_t local_bytes = 0;
  /// Whether local memory starts each group filled with a pattern that is NaN or -1 in every type.
  bool poison = false;
  /// Nonzero to run the items of a group in an order drawn from this seed.
  std::uint64_t shuffle_seed = 0;
  GroupObserver* observer = nullptr;
};

/// Runs the groups numbered from `first` up to `last`, x fastest, of a launch whose code is a `KernelEntry`.
/// Threads may share out one launch. Failures, exceptions and stack overflows go into the launch's status
/// block, and end the run.
void run_groups(const Launch& launch, Index first, Index last, const RunnerOptions& options) noexcept;

/// Whether this thread is inside `run_groups`.
bool inside_kernel() noexcept;

}  // namespace kiln::runtime

// Starting the bodies of algorithms: groups on a GPU, and tasks on the CPU.
#pragma once

#include "kiln/kernel/library.hpp"

namespace kiln::detail {

/// Queues flat groups of a GPU body.
inline void start_groups(const PendingLaunch& launch, Index groups, Index items, std::size_t local_bytes) {
  Geometry geometry = flat_geometry(groups, items);
  geometry.dynamic_local_bytes = local_bytes;
  launch.start(geometry);
}

inline namespace KILN_DETAIL_MODE {

/// The launch of a GPU body, which must outlive it. `items` is the size of its groups, if that never varies.
template <std::uint32_t items = 0, class Body>
PendingLaunch pending_on_gpu(const Submission& submission, const Body& body) {
  constexpr KernelTraits traits{gpu_body.targets, items, items != 0, items != 0, true};
  return {submission, descriptor<Body, traits>, &body, submission.operation()};
}

template <class Task>
struct CpuTasks {
  Task task;

  void operator()() const {
    Hoisted<Task> own = task;
    own(current_item().group(0));
  }
};

/// Queues `task(k)` on the CPU for each `k` below `count`. Each should be worth some microseconds.
template <class Task>
void run_tasks(const Submission& submission, Index count, const Task& task) {
  const CpuTasks<Task> tasks{task};
  const PendingLaunch launch{submission, descriptor<CpuTasks<Task>, cpu_body>, &tasks,
                             submission.operation()};
  launch.start(flat_geometry(count, 1));
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail

// Starting the bodies of algorithms: groups on a GPU, and tasks on the CPU.
#pragma once

#include "kiln/loops/loop_space.hpp"

namespace kiln::detail {

/// Holds each item of the calling kernel to so many registers, on the targets that can.
template <std::uint32_t registers>
void limit_registers() {
  kiln_request(register_budget(registers));
}

/// Queues flat groups of a GPU body.
inline void start_groups(const PendingLaunch& launch, Index groups, Index items, std::size_t local_bytes) {
  Geometry geometry = flat_geometry(groups, items);
  geometry.dynamic_local_bytes = local_bytes;
  detail::launch(launch.submission.queue(), launch.kernel, launch.closure, geometry, launch.label,
                 launch.submission.footprint());
}

inline namespace KILN_DETAIL_MODE {

template <class Task>
struct CpuTasks {
  Task task;

  void operator()() const {
    Hoisted<Task> own = task;
    own(kiln_group_id(0));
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

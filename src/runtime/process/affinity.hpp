// The processors that the job may use, which can be more than the calling thread is pinned to.
#pragma once

#include <sched.h>

#include <vector>

namespace kiln::runtime {

/// Those of the main thread, as taskset, a cgroup or MPI has set them. If an OpenMP runtime has pinned that
/// thread to one of its places, those of all the places.
int processor_count();
/// Their numbers, in rising order; none where the system does not say.
std::vector<int> job_processors();

/// While it lives, this thread may run on all those processors. The threads that it starts inherit that.
class Unpinned {
 public:
  Unpinned();
  Unpinned(const Unpinned&) = delete;
  Unpinned& operator=(const Unpinned&) = delete;
  ~Unpinned();

#if defined(__linux__)
 private:
  cpu_set_t own_;
  bool changed_ = false;
#endif
};

}  // namespace kiln::runtime

// Reports the failures that nobody waited for, and turns them into the exit status.
#include "runtime/device/exit.hpp"

#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "runtime/device/device_state.hpp"
#include "runtime/host/group_runner.hpp"
#include "runtime/queue/timeline.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime {
namespace {

/// The process that owns the queues. A forked child has neither the driver's threads nor its parent's work.
constinit std::atomic<pid_t> owner = 0;
constinit std::atomic<bool> exiting = false;
constinit bool work_failed = false;
/// What the program gave to `exit`, where the C library tells.
constinit int chosen_status = EXIT_SUCCESS;

void finish_queues(bool drivers_remain) {
  if (getpid() != owner || inside_kernel()) return;
  for (const auto& timeline : Timeline::all(nullptr)) {
    try {
      if (drivers_remain || timeline->device().traits().runs_in_call) timeline->finish_unclaimed();
    } catch (const Error& error) {
      warn(concat("the program ended without waiting for work that failed: ", error.what()));
      work_failed = true;
    }
  }
}

void begin_exit() {
  if (!exiting.exchange(true)) finish_queues(true);
}

/// The status can be changed only by ending the process, so this waits until the program's own exit handlers
/// and global destructors have run. Those may have launched more.
[[gnu::destructor]] void end_exit() {
  finish_queues(false);
  if (!work_failed || chosen_status != EXIT_SUCCESS) return;
  std::fflush(nullptr);
  std::_Exit(EXIT_FAILURE);
}

}  // namespace

void finish_work_at_exit() {
  pid_t nobody = 0;
  owner.compare_exchange_strong(nobody, getpid());
#ifdef __GLIBC__
  on_exit([](int status, void* /*context*/) { chosen_status = status; }, nullptr);
#endif
  std::atexit(begin_exit);
}

bool is_exiting() { return exiting; }

}  // namespace kiln::runtime

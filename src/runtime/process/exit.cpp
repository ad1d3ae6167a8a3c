// Finishes pending work before the drivers shut down, and turns the failures that nobody waited for into the
// exit status.
#include "runtime/process/exit.hpp"

#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "runtime/device/device_state.hpp"
#include "runtime/process/gate.hpp"
#include "runtime/queue/timeline.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime {
namespace {

/// How long to wait for the calls that other threads are in, one of which may be compiling a kernel.
constexpr std::chrono::seconds patience{10};
/// How long those threads are then kept from drivers that are shutting down. The process has usually ended by
/// then; if it has not, a destructor may be waiting for one of them.
constexpr std::chrono::seconds shutdown_time{1};

constinit std::atomic<bool> exiting = false;
/// False from the end of a wait at exit until more work is queued.
constinit std::atomic<bool> wait_is_due = true;
constinit bool work_failed = false;
/// What the program gave to `exit`, where the C library tells.
constinit int chosen_status = EXIT_SUCCESS;

void finish_queues(bool drivers_remain) {
  for (const auto& timeline : Timeline::all(nullptr)) {
    try {
      if (drivers_remain || timeline->device().traits().runs_in_call) timeline->finish_unclaimed();
    } catch (const Error& error) {
      warn(concat("the program ended without waiting for work that failed: ", error.what()));
      work_failed = true;
    }
  }
}

bool uses_a_driver() {
  for (const detail::DeviceState* device = detail::DeviceState::first(); device != nullptr;
       device = device->next) {
    if (!device->traits().runs_in_call && !device->belongs_to_parent && device->open_queues != 0) return true;
  }
  return false;
}

// A kernel or a signal handler that calls `exit` may hold the locks that a wait needs.
void begin_exit() {
  exiting = true;
  if (is_inside() || !wait_is_due) return;
  const bool holds_back_threads = uses_a_driver();
  if (holds_back_threads) close_gate(patience);
  finish_queues(true);
  wait_is_due = false;
  if (holds_back_threads) open_gate(shutdown_time);
}

/// The status can be changed only by ending the process, so this waits until the program's own exit handlers
/// and global destructors have run. Those may have launched more.
[[gnu::destructor]] void end_exit() {
  if (!is_inside()) finish_queues(false);
  if (!work_failed || chosen_status != EXIT_SUCCESS) return;
  std::fflush(nullptr);
  std::_Exit(EXIT_FAILURE);
}

/// `exit` destroys its thread's own objects ahead of all handlers, and so ahead of even the static objects
/// that a driver's threads have made since Kiln last registered one.
struct EarlyWait {
  ~EarlyWait() {
    if (is_inside()) return;
    for (const auto& timeline : Timeline::all(nullptr)) timeline->drain_quietly();
  }
};

[[gnu::constructor]] void wait_early_on_main_thread() { thread_local const EarlyWait wait; }

}  // namespace

void finish_work_at_exit() {
#ifdef __GLIBC__
  on_exit([](int status, void* /*context*/) { chosen_status = status; }, nullptr);
#endif
  std::atexit(begin_exit);
}

void note_queued_work() {
  if (!wait_is_due.load(std::memory_order_relaxed) && !wait_is_due.exchange(true)) std::atexit(begin_exit);
}

bool is_exiting() { return exiting; }

}  // namespace kiln::runtime

// Gives the child of a fork a runtime in which no call is half done, and cuts it off from its parent's
// drivers.
#include <pthread.h>

#include "runtime/device/device_state.hpp"
#include "runtime/process/gate.hpp"

namespace kiln::runtime {
namespace {

/// A call may last for any time, or wait for the very thread that forks.
constexpr std::chrono::seconds patience{2};

/// Guarded by the gate, which one thread at a time closes.
constinit bool gate_was_empty = true;

void before_fork() { gate_was_empty = close_gate(patience); }
void in_parent() { open_gate(); }

void in_child() {
  for (detail::DeviceState* device = detail::DeviceState::first(); device != nullptr; device = device->next) {
    device->belongs_to_parent = !device->traits().runs_in_call;
  }
  reset_gate_in_child(gate_was_empty);
}

[[maybe_unused]] const int registered = pthread_atfork(before_fork, in_parent, in_child);

}  // namespace
}  // namespace kiln::runtime

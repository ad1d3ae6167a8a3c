// Puts a library's factorization in its place on a queue.
#include "runtime/libraries/solver_library.hpp"

#include "runtime/device/device_state.hpp"
#include "runtime/device/driver_call.hpp"
#include "runtime/launch/pointers.hpp"
#include "runtime/queue/ordering.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime {
namespace {

SolverLibrary* library_of(const Queue& queue) {
  return solver_library_for(detail::target_of(queue.device()));
}
DeviceDriver& driver_of(const Queue& queue) { return *queue.device().state().driver; }

}  // namespace

bool has_solver_library(const Queue& queue) {
  if (flag_setting("KILN_NO_BLAS")) return false;
  const DriverCall call(queue.device().state());
  SolverLibrary* const library = library_of(queue);
  return library != nullptr && library->serves(driver_of(queue));
}

std::size_t solver_workspace(const Queue& queue, const SolverCall& call) {
  const DriverCall within(queue.device().state());
  return library_of(queue)->workspace_bytes(driver_of(queue), call);
}

Outcome call_solver_library(const Queue& queue, const SolverCall& call, const detail::Footprint& footprint) {
  const DriverCall within(queue.device().state());
  const void* const written[] = {call.a.data,       call.b.data, call.c.data,
                                 call.numbers.data, call.info,   call.workspace};
  Outcome outcome = Outcome::done;
  submit_using(queue, find_uses(queue.device().state(), {}, written, footprint), [&](QueueDriver& driver) {
    outcome = library_of(queue)->run(driver_of(queue), driver, call);
  });
  return outcome;
}

}  // namespace kiln::runtime

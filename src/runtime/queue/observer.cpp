#include "runtime/queue/observer.hpp"

namespace kiln {

using namespace runtime;

constinit int detail::live_tapes = 0;
constinit std::atomic<Observer*> runtime::observer = nullptr;
constinit thread_local ThreadObservation runtime::thread_observation;

bool detail::is_thread_differentiating() {
  return thread_observation.is_recording && thread_observation.pauses == 0 && !thread_observation.is_hidden;
}

void detail::add_pauses(int count) noexcept { thread_observation.pauses += count; }

void detail::report_overwritten(const Buffer& buffer, const Elements& elements) {
  if (is_observed()) observer.load()->overwritten({buffer, elements});
}

}  // namespace kiln

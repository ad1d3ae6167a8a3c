// Times launches on their device when KILN_PROFILE is 1.
#pragma once

#include <memory>

#include "runtime/backend.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime {

class Timeline;

/// Adds the work between two timed events to the profile that is written at exit.
void add_to_profile(const Timeline& timeline, const char* label, std::unique_ptr<EventDriver> start,
                    std::unique_ptr<EventDriver> end);

inline bool profiling() {
  static const bool enabled = flag_setting("KILN_PROFILE");
  return enabled;
}

/// Calls `issue`, which puts work on `driver`, the queue of `timeline`.
template <class Issue>
void profiled(const Timeline& timeline, QueueDriver& driver, const char* label, const Issue& issue) {
  if (!profiling()) return issue();
  auto start = driver.record(true);
  issue();
  add_to_profile(timeline, label, std::move(start), driver.record(true));
}

}  // namespace kiln::runtime

// What is known about the recent work on one allocation.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "runtime/memory/area.hpp"
#include "runtime/queue/timeline.hpp"

namespace kiln::runtime {

/// Kept by queue/ordering.cpp, under its lock. While a device has one queue, most histories stay empty.
struct UseHistory {
  /// Work that may be unfinished, or whose failure has not been thrown yet.
  struct Entry {
    /// The ticket of an operation that another thread is still submitting.
    static constexpr Ticket pending = UINT64_MAX;

    std::weak_ptr<Timeline> timeline;
    int timeline_id;
    Ticket ticket;
    Area area;
    bool writes;
    /// Whether it gives the allocation its first values, such as the fill of `zeros`.
    bool is_first;
  };

  std::vector<Entry> entries;
  /// The id of the timeline that is giving the allocation its first values. That ends at the first read, or
  /// when another queue uses it.
  static constexpr int nobody_yet = -1, nobody = -2;
  int initializer = nobody_yet;
  /// Whether work that has no entry, on the device's only queue, may have written it.
  std::atomic<bool> written_untracked = false;
  /// How many expressions watch it.
  std::atomic<int> watches = 0;
};

}  // namespace kiln::runtime

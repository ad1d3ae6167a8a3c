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
    /// Whether it is the first work on the allocation, such as the fill of `zeros`.
    bool is_first;
  };

  std::vector<Entry> entries;
  /// Whether any work has had an entry.
  bool was_used = false;
  /// Whether work that has no entry, on the device's only queue, may have written it.
  std::atomic<bool> written_untracked = false;
  /// How many expressions watch it.
  std::atomic<int> watches = 0;
};

}  // namespace kiln::runtime

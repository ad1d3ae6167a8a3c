// The memory behind a queue's scratch leases.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <vector>

#include "kiln/runtime/buffer.hpp"
#include "runtime/process/recursive_mutex.hpp"

namespace kiln::detail {

/// What one lease holds. It is kept for the next lease at the same depth of nesting.
class Scratch {
 public:
  std::vector<Buffer> regions;
  Buffer counters;
  /// By their number.
  std::map<std::size_t, Buffer> kept_words;
  /// A flag, and the result at `buffer_alignment`.
  Buffer result;

  // Of the current lease.
  std::size_t regions_used = 0;
  bool counters_used = false;
  bool flag_used = false;
  /// The flag shows that the queue has finished the work with this ticket. 0 is no work.
  std::uint64_t flag_ticket = 0;
  /// Whether a kernel may still write a result that nobody has waited for.
  bool result_pending = false;
  int exceptions_at_start = 0;
};

}  // namespace kiln::detail

namespace kiln::runtime {

struct ScratchPool {
  RecursiveMutex mutex;
  std::deque<detail::Scratch> levels;
  std::size_t depth = 0;
};

}  // namespace kiln::runtime

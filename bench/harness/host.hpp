// Makes preparing and checking gigabytes of data quick. None of this is timed.
#pragma once

#include <functional>

#include "harness/row.hpp"

namespace bench {

/// Splits 0 to `count` among the host's cores and calls `work(begin, end)` on each. Rethrows what it throws.
void split_among_cores(Index count, const std::function<void(Index, Index)>& work);

/// Calls `body(i)` for each `i` from 0 to `count`, on all cores.
template <class Body>
void on_all_cores(Index count, Body body) {
  split_among_cores(count, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) body(i);
  });
}

/// Has the C library keep freed memory, so that each row's vectors do not fault their pages in again.
/// It is for GPUs: on the CPU it would change the memory that is being timed.
void recycle_host_memory();

}  // namespace bench

// Copies into local memory that go on while a group computes, and the loop that keeps several under way.
#pragma once

#include "kiln/detail/abi/matrix.hpp"
#include "kiln/group/team.hpp"
#include "kiln/group/tile/share.hpp"
#include "kiln/kernel/item.hpp"

namespace kiln {

/// Starts to copy one value from an array into local memory. It may be used after `await_fetches`, or in its
/// step of a `pipeline`. Only a value of 4, 8 or 16 bytes that is aligned to its size travels by itself.
template <class T>
void fetch(T& local, const T& source) {
  if constexpr (sizeof(T) == alignof(T) && (sizeof(T) == 4 || sizeof(T) == 8 || sizeof(T) == 16)) {
    detail::copy_aligned<sizeof(T)>(detail::kiln_copy_target(&local), &source);
  } else {
    local = source;
  }
}

/// Waits for all that the team has fetched, and passes its barrier.
inline void await_fetches(const Team& team) {
  detail::kiln_copy_commit();
  detail::kiln_copy_wait(0);
  team.barrier();
}

namespace detail {

/// If `lingers`, the work of `use` goes on until the `settle()` of the next step, and keeps its stage so
/// long.
template <int stages, int Rank, class Fetch, class Use, class Settle>
void run_pipeline(const Item<Rank>& item, Index steps, bool lingers, const Fetch& fetch, const Use& use,
                  const Settle& settle) {
  static_assert(stages >= 1, "kiln: a pipeline has at least one stage");
  const int ahead = stages - (lingers ? 2 : 1);
  const auto start = [&](Index step, int stage) {
    if (step < steps) fetch(step, stage);
    kiln_copy_commit();
  };
  KILN_DETAIL_UNROLL(1)
  for (int step = 0; step < ahead; ++step) start(step, step);
  int used = 0;
  int filled = ahead;
  KILN_DETAIL_UNROLL(1)
  for (Index step = 0; step < steps; ++step) {
    // One barrier both publishes this step's stage and frees the one that is filled next.
    if (stages > 1) kiln_copy_wait(ahead - 1);
    item.barrier();
    if (lingers) use(step, used, /*lingering=*/std::true_type{});
    start(step + ahead, filled);
    if (stages == 1) kiln::await_fetches(item);
    lingers ? settle() : use(step, used, /*lingering=*/std::false_type{});
    used = used + 1 == stages ? 0 : used + 1;
    filled = filled + 1 == stages ? 0 : filled + 1;
  }
}

}  // namespace detail

/// Calls `use(step, stage)` for each step below `steps`, once all that `fetch(step, stage)` has put in local
/// memory has arrived. Up to `stages - 1` later steps are fetched meanwhile. `stage` is `step % stages`, and
/// names the storage. All items of the group make the call, with the same `steps`. It ends with a barrier.
template <int stages, int Rank, class Fetch, class Use>
void pipeline(const Item<Rank>& item, Index steps, const Fetch& fetch, const Use& use) {
  const auto use_at_once = [&](Index step, int stage, auto lingering) {
    if constexpr (!lingering) use(step, stage);
  };
  detail::run_pipeline<stages>(item, steps, /*lingers=*/false, fetch, use_at_once, [] {});
  item.barrier();
}

}  // namespace kiln

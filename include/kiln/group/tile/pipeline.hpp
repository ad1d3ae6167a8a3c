// Copies into local memory that go on while a group computes, and the loop that keeps several under way.
#pragma once

#include "kiln/detail/abi/matrix.hpp"
#include "kiln/group/tile/share.hpp"
#include "kiln/kernel/item.hpp"

namespace kiln {
namespace detail {

/// Starts to fill `count` values in local memory, which take 4, 8 or 16 bytes and are aligned to them: with
/// the first `present` of `source`, and then with zeros.
template <unsigned count, class T>
void start_copy(T* local, const T* source, unsigned present) {
  constexpr unsigned bytes = count * sizeof(T);
  if (ask_unit(MatrixQuery::copies_ahead) != 0)
    return kiln_copy_start(local, source, bytes, present * sizeof(T));
  if (present == count) return copy_aligned<bytes>(local, source);
  constexpr AlignedBytes<bytes> zeros{};
  copy_aligned<bytes>(local, &zeros);
  KILN_DETAIL_UNROLL(1)
  for (unsigned n = 0; count > 1 && n < present; ++n) local[n] = source[n];
}

template <class T>
inline constexpr bool can_travel =
    sizeof(T) == alignof(T) && (sizeof(T) == 4 || sizeof(T) == 8 || sizeof(T) == 16);

}  // namespace detail

/// Starts to copy one value from an array into local memory. It has arrived after the next barrier, or in its
/// step of a `pipeline`. Only a value of 4, 8 or 16 bytes that is aligned to its size travels by itself.
template <class T>
void fetch(T& local, const T& source) {
  if constexpr (detail::can_travel<T>) {
    detail::start_copy<1>(&local, &source, 1);
  } else {
    local = source;
  }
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
    if (stages == 1) {
      kiln_copy_wait(0);
      item.barrier();
    }
    lingers ? settle() : use(step, used, /*lingering=*/std::false_type{});
    used = used + 1 == stages ? 0 : used + 1;
    filled = filled + 1 == stages ? 0 : filled + 1;
  }
  // With no steps, nothing has yet waited for what was fetched before the pipeline.
  kiln_copy_wait(0);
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

// The CPU body of `parallel_scan`. A first launch finds the total of each chunk but the last, and a second
// runs through each chunk from the total before it. No thread waits for another, which could be asleep.
#pragma once

#include "kiln/group/reduce.hpp"
#include "kiln/loops/scan/terms.hpp"
#include "kiln/runtime/scratch.hpp"

namespace kiln::detail {

/// The iterations of one chunk of a scan. It is the same for any number of threads, and so is the rounding.
[[gnu::visibility("default")]] Index scan_chunk_size(Index iterations);

inline namespace KILN_DETAIL_MODE {

template <class Loop>
struct ChunkScan : Loop {
  using T = typename Loop::T;
  using Loop::axis, Loop::init, Loop::op;

  Index chunk_size = 0;
  /// For each chunk but the last: its total, and after the first launch that of `init` and all up to it.
  T* totals = nullptr;
  /// Set for the first launch alone: how many of its chunks are done.
  std::uint32_t* finished = nullptr;

  KILN_DETAIL_CHUNK void operator()() const {
    const Index chunk = current_item().group(0), first = chunk * chunk_size;
    const Index end = lesser(first + chunk_size, axis.extent);
    this->template with_functions<has_plugin>({0, 1}, [&](const auto& value_of, const auto& use_at) {
      // A chunk's own total joins `start` last, since a large float would swallow small ones one by one.
      T own = value_of(first);
      if (finished != nullptr) {
        for (Index k = first + 1; k < end; ++k) own = detail::combine(op, own, value_of(k));
        return publish(chunk, own);
      }
      const T start = chunk == 0 ? T(init) : T(totals[chunk - 1]);
      use_at(first, start);
      for (Index k = first + 1; k < end; ++k) {
        const T next = value_of(k);
        use_at(k, detail::combine(op, start, own));
        own = detail::combine(op, own, next);
      }
      if (end == axis.extent) *this->result = detail::combine(op, start, own);
    });
  }

 private:
  void publish(Index chunk, const T& total) const {
    const Index count = (axis.extent - 1) / chunk_size;
    totals[chunk] = total;
    if (!is_last_to_arrive(*finished, count)) return;
    T running = init;
    for_each_rolled(count, [&](Index k) { totals[k] = running = detail::combine(op, running, totals[k]); });
  }
};

template <class Loop>
void scan_loop_on_cpu(const Submission& submission, ScratchLease& scratch, const Loop& loop,
                      const char* label) {
  using T = typename Loop::T;
  ChunkScan<Loop> scan{loop, scan_chunk_size(loop.axis.extent)};
  const PendingLaunch launch{submission, descriptor<ChunkScan<Loop>, cpu_body>, &scan, label};
  const Index chunks = divide_up(loop.axis.extent, scan.chunk_size);
  if (chunks > 1) {
    scan.totals = static_cast<T*>(scratch.memory(static_cast<std::size_t>(chunks) * sizeof(T)));
    scan.finished = scratch.counters(1);
    launch.start({.groups = {chunks - 1, 1, 1}, .iterations_per_item = scan.chunk_size});
    scan.finished = nullptr;
  }
  launch.start({.groups = {chunks, 1, 1}, .iterations_per_item = scan.chunk_size});
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail

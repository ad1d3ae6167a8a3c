// Stream compaction: the values whose condition holds, in order. Both are anything that `[i]` reads.
#pragma once

#include <bit>
#include <cstdint>

#include "kiln/arrays/scan/chain.hpp"
#include "kiln/arrays/scan/lines.hpp"
#include "kiln/detail/mode.hpp"
#include "kiln/patterns/parallel_reduce.hpp"

namespace kiln::detail {

/// Reads as its own index.
struct Positions {
  Index operator[](Index i) const { return i; }
};

/// The lanes of a subgroup below the caller's, as a ballot has them.
inline std::uint64_t lanes_below(const Subgroup& subgroup) {
  return (std::uint64_t{1} << subgroup.lane()) - 1;
}

inline int count_lanes(const Subgroup& subgroup, std::uint64_t lanes) {
  return subgroup.width() <= 32 ? std::popcount(static_cast<std::uint32_t>(lanes)) : std::popcount(lanes);
}

/// Completes `chain` and `depth`, which are part of the closure, and queues the selection.
[[gnu::visibility("default")]] void start_selection(const PendingLaunch& launch, ScratchLease& scratch,
                                                    Chain& chain, int& depth, Index size, int batch);

inline namespace KILN_DETAIL_MODE {

/// Each subgroup takes consecutive elements, and ranks them by ballots.
template <class T, class Condition, class Values>
struct TileSelection {
  /// Loads that an item starts at once.
  static constexpr int batch = sizeof(T) <= 8 ? 16 : sizeof(T) <= 32 ? 4 : 1;

  Chain chain;
  Condition condition;
  Values values;
  Index size;
  T* out;
  /// How many values `out` holds: room for all, or else exactly as many as an earlier kernel counted.
  Index out_size;
  /// Null, or where the last tile leaves the number selected.
  Index* count;
  /// Elements for each item: a multiple of `batch`, up to 64.
  int depth = batch;

  void operator()() const {
    const Seat seat = flat_seat();
    const Subgroup subgroup(seat);
    if constexpr (sizeof(T) <= 8) kiln_request(register_budget(48));
    Index number = chain.start(seat);
    const Index tile = chain.take_tile(number);
    const Index base = tile * seat.count * depth;
    const int last = static_cast<int>(lesser(size - base, seat.count * depth)) - 1;
    const int first = subgroup.index() * subgroup.width() * depth + subgroup.lane();
    const auto offset = [&](int k) { return first + k * subgroup.width(); };

    // Past the end an item reads the last element again, so that no branch comes between the loads.
    const auto position = [&](int k) { return base + static_cast<std::uint32_t>(lesser(offset(k), last)); };
    std::uint64_t kept = 0;
    KILN_DETAIL_UNROLL(1)
    for (int done = 0; done < depth; done += batch) {
      bool holds[batch];
      unroll<batch>([&](int k) { holds[k] = static_cast<bool>(condition[position(done + k)]); });
      std::uint32_t bits = 0;
      unroll<batch>([&](int k) { bits |= (holds[k] ? 1U : 0U) << k; });
      kept |= std::uint64_t{bits} << done;
    }
    const int inside = last < first ? 0 : (last - first) / subgroup.width() + 1;
    if (inside < 64) kept &= (std::uint64_t{1} << inside) - 1;

    auto* const room = static_cast<Index*>(kiln_dynamic_local());
    const Index own = std::popcount(kept);
    const Index earlier_items = scan_items(seat, room, own, static_cast<int>(seat.index), true, plus).value();
    const Strip strip{0, 0, static_cast<int>(seat.index), static_cast<int>(seat.count), true};
    const Index earlier_tiles =
        chain.link(seat, strip, tile, earlier_items + own, room + subgroup.count(), plus).value();
    if (chain.pass != Chain::last_pass) return;

    const Index through_own = earlier_tiles + earlier_items + own;
    const bool is_last = tile + 1 == chain.tiles && seat.index == seat.count - 1;
    if (through_own > out_size || (is_last && count == nullptr && through_own != out_size)) {
      kiln_fail("the condition gave two answers for one element; store it in an array first", nullptr, 0);
    }
    T* const own_out = out + earlier_tiles + subgroup.broadcast(earlier_items);
    std::uint32_t written = 0;
    KILN_DETAIL_UNROLL(1)
    for (int done = 0; done < depth; done += batch) {
      Slots<T, batch> loaded;
      unroll<batch>([&](int k) { loaded.values[k] = values[position(done + k)]; });
      const auto bits = static_cast<std::uint32_t>(kept >> done);
      unroll<batch>([&](int k) {
        const bool keeps = (bits >> k & 1) != 0;
        const std::uint64_t lanes = subgroup.ballot(keeps);
        if (keeps) own_out[written + count_lanes(subgroup, lanes & lanes_below(subgroup))] = loaded.values[k];
        written += count_lanes(subgroup, lanes);
      });
    }
    if (is_last && count != nullptr) *count = through_own;
    chain.finish(seat);
  }
};

template <class T, class Condition, class Values>
Array<T> select_on_gpu(const Submission& submission, Index size, const Condition& condition,
                       const Values& values) {
  // Up to here it is cheaper to make room for every element than to count them first.
  constexpr Index max_spare_bytes = 16 << 20;
  const Queue& queue = submission.queue();
  const bool counts_first = size * Index{sizeof(T)} > max_spare_bytes;
  Index count = size;
  if (counts_first) {
    const auto holds = [condition](Index i) -> Index { return static_cast<bool>(condition[i]) ? 1 : 0; };
    count = detail::reduce_to_host({submission.operation(), &queue}, Shape<1>(size), Partial<Index>(0), plus,
                                   holds)
                .value();
  }
  const Array<T> result(count, queue.device());
  ScratchLease scratch(queue);
  using Selection = TileSelection<T, Condition, Values>;
  Selection selection{{},
                      condition,
                      values,
                      size,
                      result.data(),
                      count,
                      counts_first ? nullptr : static_cast<Index*>(scratch.result(sizeof(Index)))};
  start_selection({submission, descriptor<Selection, gpu_body>, &selection, submission.operation()}, scratch,
                  selection.chain, selection.depth, size, Selection::batch);
  if (!counts_first) scratch.read_result(&count, sizeof(Index));
  return result.slice(Slice{0, count});
}

/// Counts each chunk, or with `out` set, copies its values.
template <class T, class Condition, class Values>
struct ChunkSelection {
  static constexpr Index chunk = 1 << 15;

  Condition condition;
  Values values;
  Index size;
  /// Where each chunk's values start, and where the last one's end.
  Index* starts;
  T* out;

  void operator()(Index task) const {
    const Index begin = task * chunk;
    if (out == nullptr) {
      const Index end = lesser(begin + chunk, size);
      std::uint32_t count = 0;
      for (Index i = begin; i < end; ++i) count += static_cast<bool>(condition[i]) ? 1 : 0;
      starts[task + 1] = count;
      return;
    }
    // Writing every value, and moving on only past those that are kept, leaves no branch to mispredict.
    const Index end = starts[task + 1];
    for (Index i = begin, next = starts[task]; next < end; ++i) {
      out[next] = values[i];
      next += static_cast<bool>(condition[i]) ? 1 : 0;
    }
  }
};

template <class T, class Condition, class Values>
Array<T> select_on_cpu(const Submission& submission, Index size, const Condition& condition,
                       const Values& values) {
  using Selection = ChunkSelection<T, Condition, Values>;
  const Queue& queue = submission.queue();
  const Index chunks = divide_up(size, Selection::chunk);
  const Array<Index> starts(chunks + 1, queue.device());
  Selection selection{condition, values, size, starts.data(), nullptr};
  detail::run_tasks(submission, chunks, selection);
  queue.synchronize();
  selection.starts[0] = 0;
  for (Index task = 0; task < chunks; ++task) selection.starts[task + 1] += selection.starts[task];
  const Array<T> result(selection.starts[chunks], queue.device());
  selection.out = result.data();
  if (!result.empty()) detail::run_tasks(submission, chunks, selection);
  return result;
}

template <class T, class Condition, class Values>
Array<T> select(const Submission& submission, Index size, const Condition& condition, const Values& values) {
  if (size == 0) return Array<T>(0, submission.queue().device());
  return wants_cpu_body(submission.queue()) ? detail::select_on_cpu<T>(submission, size, condition, values)
                                            : detail::select_on_gpu<T>(submission, size, condition, values);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail

// The GPU body of stream compaction, in two steps that may share a launch.
//
// Marking is the only pass over the condition. It keeps a bit for each element, and finds where each
// subgroup's values go. Writing lists a chunk's marked places in local memory, so that its stores fill whole
// cache lines.
#pragma once

#include <bit>
#include <cstdint>

#include "kiln/detail/abi/mode.hpp"
#include "kiln/detail/algorithms/cache_line.hpp"
#include "kiln/detail/algorithms/launching.hpp"
#include "kiln/detail/algorithms/scan/chain.hpp"
#include "kiln/runtime/buffer.hpp"

namespace kiln::detail {

/// The lanes of a subgroup below the caller's, as a ballot has them.
inline std::uint64_t lanes_below(const Subgroup& subgroup) {
  return (std::uint64_t{1} << subgroup.lane()) - 1;
}

inline int count_lanes(const Subgroup& subgroup, std::uint64_t lanes) {
  return subgroup.width() <= 32 ? std::popcount(static_cast<std::uint32_t>(lanes)) : std::popcount(lanes);
}

struct SelectionPlan {
  /// A subgroup's chunk has this many elements for each lane.
  static constexpr Index depth = 32;
  /// Within a chunk.
  using Place = std::uint16_t;

  Index size = 0;
  Chain chain{};
  /// Consecutive chunks for each subgroup.
  int rounds = 1;
  bool writes = false;
  /// A word for each lane of each chunk.
  std::uint32_t* marks = nullptr;
  /// For each subgroup, how many elements before its own are selected.
  Index* starts = nullptr;
  /// Where the last tile leaves the number selected. Null in a launch that only writes.
  Index* count = nullptr;
  /// Null, or where to tell the host that `count` is ready.
  std::uint32_t* flag = nullptr;
};

/// Completes `plan`, which is part of the closure, and holds its memory.
class [[gnu::visibility("default")]] SelectionLaunches {
 public:
  SelectionLaunches(const PendingLaunch& launch, SelectionPlan& plan);

  /// Marks the elements, perhaps writes them too, and waits for their number.
  Index mark(bool writes);
  void write();

 private:
  const PendingLaunch& launch_;
  SelectionPlan& plan_;
  ScratchLease scratch_;
  ChainedGroups groups_;
  Buffer memory_;
};

inline namespace KILN_DETAIL_MODE {

template <class T, class Condition, class Values>
struct TileSelection {
  static constexpr int depth = SelectionPlan::depth;
  /// Conditions, and values, that an item loads at once.
  static constexpr int marked = 16;
  static constexpr int written = fitting<T>(64, 8);

  SelectionPlan plan;
  Condition condition;
  Values values;
  T* out = nullptr;

  void operator()() const {
    const Seat seat = flat_seat();
    const Subgroup subgroup(seat);
    if constexpr (sizeof(T) <= 8) kiln_request(register_budget(48));
    const Chain& chain = plan.chain;
    const Chain::Turn turn = chain.start(seat);
    Index tile = turn.group;
    if (plan.count != nullptr) tile = chain.take_tile(tile);
    const Index number = tile * subgroup.count() + subgroup.index();
    const Index first_chunk = number * plan.rounds;

    Index start = 0;
    if (plan.count != nullptr) {
      start = mark_tile(seat, turn.words, tile, first_chunk);
      if (chain.pass != Chain::last_pass) return;
      if (subgroup.lane() == 0) plan.starts[number] = start;
    } else {
      start = plan.starts[number];
    }
    KILN_DETAIL_UNROLL(1)
    for (int round = 0; round < plan.rounds && plan.writes; ++round)
      start += write_chunk(subgroup, first_chunk + round, start);
  }

 private:
  std::uint32_t& marks_of(const Subgroup& subgroup, Index chunk) const {
    return plan.marks[chunk * subgroup.width() + subgroup.lane()];
  }

  /// Returns how many elements before the subgroup's are selected.
  Index mark_tile(Seat seat, std::uint32_t* words, Index tile, Index first_chunk) const {
    const Subgroup subgroup(seat);
    const Chain& chain = plan.chain;
    Index own = 0;
    KILN_DETAIL_UNROLL(1)
    for (Index chunk = first_chunk; chunk < first_chunk + plan.rounds; ++chunk) {
      const std::uint32_t marks =
          chain.is_new(tile) ? mark_chunk(subgroup, chunk) : marks_of(subgroup, chunk);
      marks_of(subgroup, chunk) = marks;
      own += std::popcount(marks);
    }
    auto* const room = static_cast<Index*>(kiln_dynamic_local());
    const Index items = scan_items(seat, room, own, static_cast<int>(seat.index), true, plus).value();
    const Strip strip{words, 0, static_cast<int>(seat.index), static_cast<int>(seat.count), 1};
    chain.publish(strip, tile, items + own);
    const Index tiles =
        chain.link<1>(seat, strip, tile, items + own, room + subgroup.count() + 1, plus).value();
    if (strip.is_last_item()) room[subgroup.count()] = tiles;
    kiln_barrier();
    const Index start = items + room[subgroup.count()];
    if (tile + 1 == chain.tiles && seat.index + 1 == seat.count) {
      *plan.count = start + own;
      if (plan.flag != nullptr) kiln::atomic_store(*plan.flag, 1, Order::release, Scope::system);
    }
    // Writing takes over the local memory.
    kiln_barrier();
    return subgroup.broadcast(start);
  }

  /// Past the end a lane reads its last element again, so that no branch comes between the loads.
  std::uint32_t mark_chunk(const Subgroup& subgroup, Index chunk) const {
    const int width = subgroup.width();
    const Index first = chunk * depth * width + subgroup.lane();
    if (first >= plan.size) return 0;
    const int last = static_cast<int>(lesser(plan.size - first, depth * width) - 1) / width;
    std::uint32_t marks = 0;
    KILN_DETAIL_UNROLL(1)
    for (int done = 0; done <= last; done += marked) {
      bool holds[marked];
      int offset = done * width;
      unroll<marked>([&](int k) {
        holds[k] = static_cast<bool>(condition[first + offset]);
        offset = lesser32(offset + width, last * width);
      });
      std::uint32_t bits = 0;
      unroll<marked>([&](int k) { bits |= (holds[k] ? 1U : 0U) << k; });
      marks |= bits << done;
    }
    return marks & UINT32_MAX >> (depth - 1 - last);
  }

  /// Returns how many values it wrote.
  int write_chunk(const Subgroup& subgroup, Index chunk, Index start) const {
    const int width = subgroup.width();
    auto* const places =
        static_cast<SelectionPlan::Place*>(kiln_dynamic_local()) + subgroup.index() * width * depth;
    std::uint32_t marks = marks_of(subgroup, chunk);
    int count = 0;
    KILN_DETAIL_UNROLL(1)
    for (int place = subgroup.lane(), done = 0; done < depth; done += 8, marks >>= 8) {
      unroll<8>([&](int k) {
        const bool keeps = (marks & 1U << k) != 0;
        const std::uint64_t lanes = subgroup.ballot(keeps);
        if (keeps)
          places[count + count_lanes(subgroup, lanes & lanes_below(subgroup))] =
              static_cast<SelectionPlan::Place>(place);
        count += count_lanes(subgroup, lanes);
        place += width;
      });
    }
    subgroup.barrier();

    const Index first = chunk * depth * width;
    // After a failure, `start` may come from memory that nothing wrote.
    if (start < 0 || start > first) count = 0;
    const auto lead = static_cast<int>((0 - elements_to_line(out, start)) & (width - 1));
    KILN_DETAIL_UNROLL(1)
    for (int next = subgroup.lane() - lead; next < count && count > 0; next += written * width) {
      Slots<T, written> loaded;
      unroll<written>([&](int k) {
        loaded.values[k] = values[first + places[lesser32((next + k * width) & INT32_MAX, count - 1)]];
      });
      unroll<written>([&](int k) {
        if (static_cast<unsigned>(next + k * width) < static_cast<unsigned>(count))
          (out + start + next)[k * width] = loaded.values[k];
      });
    }
    subgroup.barrier();
    return count;
  }
};

template <class T, class Condition, class Values, class Allocate>
Index select_on_gpu(const Submission& submission, Index size, const Condition& condition,
                    const Values& values, const Allocate& allocate) {
  // Up to here it is cheaper to make room for every element than to count them first.
  constexpr Index max_spare_bytes = 16 << 20;
  TileSelection<T, Condition, Values> selection{{size}, condition, values};
  const PendingLaunch launch{submission, descriptor<decltype(selection), gpu_body>, &selection,
                             submission.operation()};
  SelectionLaunches launches(launch, selection.plan);
  if (size * Index{sizeof(T)} <= max_spare_bytes) {
    selection.out = allocate(size);
    return launches.mark(true);
  }
  const Index count = launches.mark(false);
  selection.out = allocate(count);
  if (count > 0) launches.write();
  return count;
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail

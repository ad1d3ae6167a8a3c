// The GPU body of stream compaction, in two steps that may share a launch.
//
// Marking is the only pass over the condition. It keeps a bit for each element, and looks back to find where
// each subgroup's values go. Writing lists a chunk's marked elements in local memory, so that its stores fill
// whole cache lines.
#pragma once

#include <bit>

#include "kiln/detail/algorithms/cache_line.hpp"
#include "kiln/detail/algorithms/select/plan.hpp"
#include "kiln/detail/algorithms/tuning.hpp"
#include "kiln/group/load_store.hpp"
#include "kiln/group/rank.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

template <class T, class Condition, class Values>
struct TileSelection {
  static constexpr int depth = SelectionPlan::depth;
  /// Conditions, and values, that an item loads at once.
  static constexpr int mark_batch = 16;
  static constexpr int write_batch = fitting<T>(64, 8);

  SelectionPlan plan;
  Condition condition;
  Values values;
  /// Null in a launch that only marks.
  T* out = nullptr;

  void operator()() const {
    if constexpr (sizeof(T) <= 8) limit_registers<tuning::select_registers>();
    const Item<1> item = current_item();
    // The group has whole subgroups. Rounding its size shows that to the compiler, which then knows theirs.
    const auto items = static_cast<std::uint32_t>(item.group_size() & -item.subgroup().width());
    const Subgroup subgroup({static_cast<std::uint32_t>(item.local(0)), items});
    // Local memory has the offsets of each subgroup's chunk, and then the look-back's room.
    auto* const offsets = dynamic_local<SelectionPlan::Offset>(item);
    LookBack<Index> look_back(item, plan.look_back,
                              reinterpret_cast<Index*>(offsets + item.group_size() * depth));
    const Index number = look_back.tile() * subgroup.count() + subgroup.index();
    const Index first_chunk = number * plan.chunks;

    Index start = 0;
    if (plan.count != nullptr) {
      int own = 0;
      KILN_DETAIL_UNROLL(1)
      for (Index chunk = first_chunk; chunk < first_chunk + plan.chunks; ++chunk) {
        std::uint32_t& kept = marks_of(subgroup, chunk);
        own += std::popcount(kept = look_back.is_first_run() ? mark_chunk(subgroup, chunk) : kept);
      }
      const int so_far = group_inclusive_scan(item, own);
      const std::optional<Index> before = look_back.exclusive_prefix(so_far, 0);
      if (!before) return;
      if (look_back.is_last_tile() && item.local(0) + 1 == item.group_size()) {
        *plan.count = *before + so_far;
        if (plan.flag != nullptr) atomic_store(*plan.flag, 1, Order::release, Scope::system);
      }
      start = *before + subgroup.broadcast(so_far - own);
      if (subgroup.lane() == 0) plan.starts[number] = start;
    } else {
      start = plan.starts[number];
    }
    KILN_DETAIL_UNROLL(1)
    for (int k = 0; k < plan.chunks && out != nullptr; ++k)
      start += write_chunk(subgroup, first_chunk + k, start,
                           offsets + subgroup.index() * subgroup.width() * depth);
  }

 private:
  /// As words, since a short array of `bool`s would be packed into registers, and unpacked again.
  struct Conditions {
    const TileSelection& selection;
    Index size() const { return selection.plan.size; }
    std::uint32_t operator[](Index i) const { return static_cast<bool>(selection.condition[i]) ? 1 : 0; }
  };

  std::uint32_t& marks_of(const Subgroup& subgroup, Index chunk) const {
    return plan.marks[chunk * subgroup.width() + subgroup.lane()];
  }

  /// Chunks are striped over their lanes.
  std::uint32_t mark_chunk(const Subgroup& subgroup, Index chunk) const {
    const int width = subgroup.width();
    const Index first = chunk * depth * width;
    const int own = (count_in_tile(plan.size, first, depth * width) + width - 1 - subgroup.lane()) / width;
    std::uint32_t marks = 0;
    KILN_DETAIL_UNROLL(1)
    for (int done = 0; done < own; done += mark_batch) {
      const auto holds = load_striped<mark_batch>(subgroup, Conditions{*this}, first + done * width);
      std::uint32_t bits = 0;
      unroll<mark_batch>([&](int k) { bits |= holds[k] << k; });
      marks |= bits << done;
    }
    return own == depth ? marks : marks & ((1U << own) - 1);
  }

  /// Returns how many values it wrote.
  int write_chunk(const Subgroup& subgroup, Index chunk, Index start, SelectionPlan::Offset* offsets) const {
    const int width = subgroup.width();
    std::uint32_t marks = marks_of(subgroup, chunk);
    int count = 0;
    KILN_DETAIL_UNROLL(1)
    for (int offset = subgroup.lane(), done = 0; done < depth; done += 8, marks >>= 8) {
      unroll<8>([&](int k) {
        const bool keeps = (marks & 1U << k) != 0;
        const LaneRank rank = subgroup_rank(subgroup, subgroup.ballot(keeps));
        if (keeps) offsets[count + rank.before] = static_cast<SelectionPlan::Offset>(offset);
        count += rank.count;
        offset += width;
      });
    }
    subgroup.barrier();

    const Index first = chunk * depth * width;
    // After a failure, `start` may come from memory that nothing wrote.
    if (start < 0 || start > first) count = 0;
    // The first lanes sit out the first store, so that each later one starts a cache line.
    const auto idle = static_cast<int>((0 - elements_to_line(out, start)) & (width - 1));
    KILN_DETAIL_UNROLL(1)
    for (int next = subgroup.lane() - idle; next < count && count > 0; next += write_batch * width) {
      Slots<T, write_batch> loaded;
      unroll<write_batch>([&](int k) {
        loaded.values[k] = values[first + offsets[lesser32((next + k * width) & INT32_MAX, count - 1)]];
      });
      unroll<write_batch>([&](int k) {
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
  const PendingLaunch launch = pending_on_gpu(submission, selection);
  SelectionLaunches launches(launch, selection.plan);
  if (size * Index{sizeof(T)} <= max_spare_bytes) {
    selection.out = allocate(size);
    return launches.mark();
  }
  const Index count = launches.mark();
  selection.out = allocate(count);
  if (count > 0) launches.write();
  return count;
}

}  // namespace kiln::detail::inline KILN_DETAIL_MODE

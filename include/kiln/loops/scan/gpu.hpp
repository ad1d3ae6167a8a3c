// The GPU body of `parallel_scan`, in one pass. A group puts the values of its tile in local memory, scans
// them there, looks back for the total of the earlier tiles, and hands each result to the user's function.
// Neighbouring items run neighbouring iterations, so that the accesses of both functions coalesce.
#pragma once

#include "kiln/group/look_back.hpp"
#include "kiln/loops/scan/terms.hpp"

namespace kiln::detail {

/// The items of a group that keeps `item_bytes` of local memory for each. Throws if not even one fits.
[[gnu::visibility("default")]] Index scan_group_items(const PendingLaunch& launch, std::size_t item_bytes);

inline namespace KILN_DETAIL_MODE {

template <class Loop>
struct TileScanLoop : Loop {
  using T = typename Loop::T;
  using Loop::op;
  /// Iterations for each item. An odd number spreads the items' runs over the banks of local memory.
  static constexpr int depth = static_cast<int>(fitting<T>(128, 16) - 1) | 1;

  LookBackPlan plan{};
  /// Where the kernel's own part of launch-sized local memory starts, after that of the arguments.
  std::size_t local_offset = 0;

  void operator()() const {
    const Item<1> item = current_item();
    const auto own = static_cast<int>(item.local(0)), items = static_cast<int>(item.group_size());
    T* const tile = LocalRegion<T, 1>{0, local_offset}.view().data();
    LookBack<T> look_back(item, plan, tile + items * depth);
    const Index first = look_back.tile() * items * depth;
    const auto count = static_cast<int>(lesser(this->axis.extent - first, items * depth));
    const bool is_whole = count == items * depth;
    const int own_count = own < count ? (count - own - 1) / items + 1 : 0;
    const auto place = [&](Index k) { return own + static_cast<int>(k) * items; };

    this->template with_functions<true>(local_id_of(item), [&](const auto& value_of, const auto& use_at) {
      if (is_whole) {
        Slots<T, depth> loaded;
        for_each_independent(depth, [&](Index k) { loaded.values[k] = value_of(first + place(k)); });
        unroll<depth>([&](int k) { tile[place(k)] = loaded.values[k]; });
      } else {
        for_each_rolled(own_count, [&](Index k) { tile[place(k)] = value_of(first + place(k)); });
      }
      item.barrier();
      const std::optional<T> start = scan(item, look_back, tile + own * depth, count - own * depth);
      if (!start) return;
      item.barrier();
      const auto finish = [&](Index k) {
        const T earlier = tile[place(k) > 0 ? place(k) - 1 : 0];
        use_at(first + place(k), place(k) > 0 ? detail::combine(op, *start, earlier) : T(*start));
      };
      if (is_whole) {
        for_each_independent(depth, finish);
      } else {
        for_each_rolled(own_count, finish);
      }
      if (own == 0 && look_back.is_last_tile()) *this->result = detail::combine(op, *start, tile[count - 1]);
    });
  }

 private:
  /// Scans the tile in place, and returns what comes before it. The caller has the first `depth` of the
  /// `left` values from `run` on.
  std::optional<T> scan(const Item<1>& item, LookBack<T>& look_back, T* run, int left) const {
    const int count = lesser32(left, depth);
    Partial<T> own;
    for (int k = 0; k < count; ++k) own.add(run[k], op);
    Partial<T> running = kiln::group_exclusive_scan(item, own, Partial<T>(), SkippingAbsent(op));
    const T total = SkippingAbsent(op)(running, own).value();
    return look_back.exclusive_prefix(total, this->init, op, [&] {
      for (int k = 0; k < count; ++k) {
        running.add(run[k], op);
        run[k] = running.value();
      }
    });
  }
};

template <class Loop>
void scan_loop_on_gpu(Submission& submission, const Loop& loop, const char* label) {
  using T = typename Loop::T;
  using Scan = TileScanLoop<Loop>;
  Scan scan{loop};
  const PendingLaunch launch{submission, descriptor<Scan, gpu_body>, &scan, label};
  // The look-back needs at most two more values for each item.
  const Index items = scan_group_items(launch, (Scan::depth + 2) * sizeof(T)), tile = items * Scan::depth;
  const Index room = LookBack<T>::room_for(items, submission.queue().device().capabilities().subgroup_width);
  scan.local_offset = submission.reserve_local(Shape(tile + room), sizeof(T), alignof(T));
  const TileGrid grid = LookBack<T>::grid(divide_up(loop.axis.extent, tile), items, tile * Index{sizeof(T)});
  for (LookBackLaunches launches(submission.queue(), grid); launches.next(scan.plan);) {
    launch.start(flat_geometry(scan.plan.groups, items));
  }
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail

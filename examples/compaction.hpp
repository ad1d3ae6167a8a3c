// Stream compaction in one launch, built from the pieces in kiln/group.
#pragma once

#include <bit>
#include <cstdint>
#include <kiln/kiln.hpp>
#include <optional>

/// The values whose flag is set, in order, as `kiln::filter(values, flags)` gives them.
template <class T>
kiln::Array<T> compact(const kiln::Array<T>& values, const kiln::Array<bool>& flags) {
  using kiln::Index;
  using kiln::View;
  static constexpr int items = 256;
  static constexpr int depth = 32;  // a bit of `marks` for each

  const auto kernel = [](kiln::Item<1> item, kiln::LookBack<Index>& look_back, View<const T> values,
                         View<const bool> flags, View<T> kept, View<Index> count) {
    // Each subgroup takes a part of the group's tile. Striped, its loads coalesce.
    const kiln::Subgroup subgroup = item.subgroup();
    const Index first = (item.group_origin(0) + subgroup.index() * subgroup.width()) * depth;
    const auto keeps = kiln::load_striped<depth>(subgroup, flags, first, false);
    const auto own = kiln::load_striped<depth>(subgroup, values, first);

    // Count what this item keeps, then what the items before it keep, then what earlier tiles do.
    std::uint32_t marks = 0;
    kiln::unroll<depth>([&](int k) { marks |= (keeps[k] ? 1U : 0U) << k; });
    const int so_far = kiln::group_inclusive_scan(item, std::popcount(marks));
    const std::optional<Index> before = look_back.exclusive_prefix(so_far, 0);
    if (!before) return;
    if (item.global(0) + 1 == item.size()) count(0) = *before + so_far;

    // The subgroup's values start where its first lane's count began.
    Index next = *before + subgroup.broadcast(so_far - std::popcount(marks));
    kiln::unroll<depth>([&](int k) {
      const bool is_kept = (marks >> k & 1) != 0;
      const kiln::LaneRank rank = kiln::subgroup_rank(subgroup, subgroup.ballot(is_kept));
      if (is_kept) kept(next + rank.before) = own[k];
      next += rank.count;
    });
  };

  if (flags.size() != values.size()) throw kiln::Error("compact: each value needs one flag");
  if (values.empty()) return values;
  const kiln::Array<T> kept(values.size(), values.device());
  // The host reads pinned memory without a copy from the device.
  const bool can_pin = values.device().capabilities().pinned_memory;
  const kiln::Array<Index> count(1, values.device(),
                                 can_pin ? kiln::MemoryKind::pinned : kiln::MemoryKind::device);
  const Index tiles = (values.size() - 1) / (Index{items} * depth) + 1;
  kiln::launch_with_look_back<Index>(kiln::Grid{tiles}.group<items>(), kernel, values, flags, kept, count);
  return kept.slice(kiln::Slice{0, can_pin ? count.host_view()(0) : count.get(0)});
}

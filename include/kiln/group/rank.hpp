// Ranking: where each element goes when elements are gathered by a flag, or by a digit, keeping their order.
#pragma once

#include <bit>
#include <cstdint>
#include <utility>

#include "kiln/group/scan.hpp"
#include "kiln/kernel/atomic.hpp"

namespace kiln {

/// What `subgroup_rank` gives.
struct LaneRank {
  /// How many lanes below the caller's are meant, and how many in all.
  int before;
  int count;
};

/// The caller's rank among `lanes`, which has a bit for each lane, as `ballot` and `match` give them.
inline LaneRank subgroup_rank(const Subgroup& subgroup, std::uint64_t lanes) {
  const auto count = [&](std::uint64_t bits) {
    return subgroup.width() <= 32 ? std::popcount(static_cast<std::uint32_t>(bits)) : std::popcount(bits);
  };
  return {count(lanes & ((std::uint64_t{1} << subgroup.lane()) - 1)), count(lanes)};
}

/// A stable counting sort of a group's keys by a digit of `bits` bits. Every item calls `count` for each of
/// its keys, then `scan`, then `rank` for the same keys. The lanes of a subgroup make their calls together.
/// Equal digits rank by subgroup, then by call, then by lane: the order of tiles striped over subgroups.
template <int bits>
class RadixRank {
  static_assert(bits >= 1 && bits <= 8, "kiln: a RadixRank's digits have from 1 to 8 bits");

 public:
  static constexpr int digits = 1 << bits;

  /// `counters` is local memory for `digits` counters for each subgroup.
  RadixRank(const Item<1>& item, std::uint32_t* counters)
      : item_(item), subgroup_(item.subgroup()), all_(counters), own_(counters + subgroup_.index() * digits) {
    for (int digit = subgroup_.lane(); digit < digits; digit += subgroup_.size()) own_[digit] = 0;
    subgroup_.barrier();
  }

  /// Here and in `rank`, higher bits of `digit` are ignored.
  void count(std::uint32_t digit) const { atomic_add(own_[digit % digits], 1, Order::relaxed, Scope::group); }

  /// Calls `visit(digit, first_rank, count)` for each digit, on one item. If the group has an item for each
  /// digit, that is item `digit`.
  template <class Visit>
  void scan(const Visit& visit) const {
    const auto share = static_cast<int>(detail::divide_up(digits, item_.group_size()));
    const int first = static_cast<int>(item_.local(0)) * share;
    const int end = detail::lesser32(first + share, digits);
    item_.barrier();
    std::uint32_t total = 0;
    for (int digit = first; digit < end; ++digit) {
      for (int other = 0; other < subgroup_.count(); ++other) total += all_[other * digits + digit];
    }
    // Each counter becomes the rank of its subgroup's next key with that digit.
    std::uint32_t next = kiln::group_exclusive_scan(item_, total, 0U);
    for (int digit = first; digit < end; ++digit) {
      const std::uint32_t start = next;
      for (int other = 0; other < subgroup_.count(); ++other)
        next += std::exchange(all_[other * digits + digit], next);
      visit(digit, static_cast<int>(start), static_cast<int>(next - start));
    }
    item_.barrier();
  }

  /// The place of the caller's next key among all of the group's.
  int rank(std::uint32_t digit) const {
    return subgroup_.width() <= 32 ? rank_among<std::uint32_t>(digit) : rank_among<std::uint64_t>(digit);
  }

 private:
  /// `Lanes` has a bit for each lane.
  template <class Lanes>
  int rank_among(std::uint32_t digit) const {
    const bool is_wide = subgroup_.width() >= 32 && subgroup_.size() == subgroup_.width();
    const Lanes peers = bits == 8 && is_wide ? match_four<Lanes>(digit) & match_four<Lanes>(digit >> 4)
                                             : static_cast<Lanes>(subgroup_.match(digit, bits));
    std::uint32_t& next = own_[digit % digits];
    const std::uint32_t place = next + subgroup_rank(subgroup_, peers).before;
    subgroup_.barrier();
    const bool is_last_peer = (peers & ~Lanes{1} << subgroup_.lane()) == 0;
    if (is_last_peer) next = place + 1;
    subgroup_.barrier();
    return static_cast<int>(place);
  }

  /// The lanes whose lowest four bits of `value` are the caller's, in fewer instructions than `match` takes.
  /// Lane `v` works out which lanes hold `v`, and then each lane fetches the answer for the value that it
  /// holds.
  template <class Lanes>
  Lanes match_four(std::uint32_t value) const {
    Lanes holders = ~Lanes{0};
    unroll<4>([&](int bit) {
      const Lanes flip = Lanes{0} - (subgroup_.lane() >> bit & 1);
      holders &= static_cast<Lanes>(subgroup_.ballot((value & 1U << bit) == 0)) ^ flip;
    });
    // Unlike `Subgroup::shuffle`, the primitive takes its lane modulo the width, which saves an instruction.
    Lanes peers = detail::kiln_subgroup_shuffle(static_cast<std::uint32_t>(holders), value);
    if constexpr (sizeof(Lanes) == 8)
      peers |= Lanes{detail::kiln_subgroup_shuffle(holders >> 32, value)} << 32;
    return peers;
  }

  Item<1> item_;
  Subgroup subgroup_;
  std::uint32_t* all_;
  std::uint32_t* own_;
};

}  // namespace kiln

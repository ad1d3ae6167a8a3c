// Stable merges and sorts of a tile in local memory, by the method of Odeh, Green, Mwassi, Shmueli and Birk,
// "Merge Path - Parallel Merging Made Simple" (2012): a binary search tells each item where its part of the
// output starts in the two inputs, and it then merges that part by itself.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kiln/group/order.hpp"
#include "kiln/group/partition_point.hpp"
#include "kiln/group/team.hpp"
#include "kiln/kernel/local.hpp"

namespace kiln {

/// How many of the first `taken` elements of the stable merge of two sorted runs come from the left one.
/// Whatever `less` says, neither run is asked for more than it has.
template <class I, class K, class Less = SortOrder>
I merge_path(const K* left, I left_size, const K* right, I right_size, I taken, const Less& less = {}) {
  return detail::partition_point<I>(taken > right_size ? taken - right_size : 0,
                                    taken < left_size ? taken : left_size,
                                    [&](I i) { return !less(right[taken - 1 - i], left[i]); });
}

namespace detail {

/// Stands for the values of a sort that has only keys.
struct NoPayload {};

/// Parts of a merge that do not join would lose some elements and repeat others.
inline void require_joined(bool parts_join) {
  require(parts_join, "the keys are not in a strict weak order: `a < b` is none if they hold a NaN");
}

template <int depth, class K, class V, class Less>
struct TileSorter {
  static constexpr bool has_values = !std::is_same_v<V, NoPayload>;
  static constexpr bool trusts_order = RadixKey<K> && std::is_same_v<Less, SortOrder>;

  const Team& team;
  K* keys;
  V* values;
  int count;
  const Less& less;
  /// Where the caller's part starts.
  int first = team.index() * depth;

  void sort() const {
    sort_own_part();
    team.barrier();
    for (int items = 1; items < team.size(); items *= 2) {
      const int begin = (team.index() & ~(2 * items - 1)) * depth;
      merge(begin, lesser32(begin + items * depth, count), lesser32(begin + 2 * items * depth, count));
    }
  }

  /// Merges the runs on either side of `middle`, which hold the caller's part.
  void merge(int begin, int middle, int end) const {
    require(count <= depth * team.size(),
            "a sort or a merge has more keys than its items hold at this depth");
    Part part;
    int start = 0;
    const Local<std::uint16_t, trusts_order ? 1 : max_group_items> stops(current_item());
    if (first < count) {
      start =
          begin + merge_path(keys + begin, middle - begin, keys + middle, end - middle, first - begin, less);
      const int stop = merge_part(part, start, middle + first - start, middle, end);
      if constexpr (!trusts_order) stops(team.local_linear()) = static_cast<std::uint16_t>(stop);
    }
    team.barrier();
    if (first < count) put(part);
    if (!trusts_order && first > begin && first < count)
      require_joined(stops(team.local_linear() - 1) == static_cast<std::uint16_t>(start));
    team.barrier();
  }

 private:
  struct Part {
    Slots<K, depth> keys;
    Slots<V, depth> payloads;
  };

  void put(const Part& part) const {
    unroll<depth>([&](int k) {
      if (first + k >= count) return;
      keys[first + k] = part.keys.values[k];
      if constexpr (has_values) values[first + k] = part.payloads.values[k];
    });
  }

  /// Odd-even transposition, in registers. It swaps only neighbours, so it is stable.
  void sort_own_part() const {
    require(count <= depth * team.size(),
            "a sort or a merge has more keys than its items hold at this depth");
    if (first >= count) return;
    Part part;
    unroll<depth>([&](int k) {
      part.keys.values[k] = keys[lesser32(first + k, count - 1)];
      if constexpr (has_values) part.payloads.values[k] = values[lesser32(first + k, count - 1)];
    });
    const auto exchange = [&](int k) {
      const bool swaps =
          (first + k + 1 < count) & static_cast<bool>(less(part.keys.values[k + 1], part.keys.values[k]));
      const auto swap_if = [&]<class T>(T* pair) {
        const T a = pair[0], b = pair[1];
        pair[0] = swaps ? b : a;
        pair[1] = swaps ? a : b;
      };
      swap_if(part.keys.values + k);
      if constexpr (has_values) swap_if(part.payloads.values + k);
    };
    KILN_DETAIL_UNROLL(1)
    for (int round = 0; round < lesser32(count - first, depth); round += 2) {
      unroll<depth / 2>([&](int pair) { exchange(2 * pair); });
      unroll<(depth - 1) / 2>([&](int pair) { exchange(2 * pair + 1); });
    }
    put(part);
  }

  /// Takes `depth` elements, from `left` and `right` on, and returns where it stopped in the left run.
  int merge_part(Part& part, int left, int right, int middle, int end) const {
    K left_key = keys[lesser32(left, end - 1)];
    K right_key = keys[lesser32(right, end - 1)];
    unroll<depth>([&](int k) {
      // With `&` and `|` there is no branch.
      const bool from_right =
          (right < end) & ((left >= middle) | static_cast<bool>(less(right_key, left_key)));
      const int from = from_right ? right : left;
      part.keys.values[k] = from_right ? right_key : left_key;
      if constexpr (has_values) part.payloads.values[k] = values[lesser32(from, end - 1)];
      const K next = keys[lesser32(from + 1, end - 1)];
      left = from_right ? left : from + 1;
      right = from_right ? from + 1 : right;
      left_key = from_right ? left_key : next;
      right_key = from_right ? next : right_key;
    });
    return left;
  }
};

}  // namespace detail

// These work in place on `count` keys in local memory, at most `depth` for each item of the team. A barrier
// must lie between writing the keys and the call, which ends with one. Values, if any, follow their keys.

/// Sorts `count` keys in local memory, stably, and their values with them.
template <int depth, class K, class V, class Less = SortOrder>
void group_sort_by_key(const Team& team, K* keys, V* values, int count, const Less& less = {}) {
  detail::TileSorter<depth, K, V, Less>{team, keys, values, count, less}.sort();
}
/// Sorts `count` keys in local memory, stably.
template <int depth, class K, class Less = SortOrder>
void group_sort(const Team& team, K* keys, int count, const Less& less = {}) {
  kiln::group_sort_by_key<depth, K, detail::NoPayload>(team, keys, nullptr, count, less);
}

/// The first `middle` keys are sorted, and so are the rest.
template <int depth, class K, class V, class Less = SortOrder>
void group_merge_by_key(const Team& team, K* keys, V* values, int middle, int count, const Less& less = {}) {
  require(middle >= 0 && middle <= count, "group_merge: the middle must lie within the keys");
  detail::TileSorter<depth, K, V, Less>{team, keys, values, count, less}.merge(0, middle, count);
}
/// Merges the sorted keys before `middle` with the sorted rest.
template <int depth, class K, class Less = SortOrder>
void group_merge(const Team& team, K* keys, int middle, int count, const Less& less = {}) {
  kiln::group_merge_by_key<depth, K, detail::NoPayload>(team, keys, nullptr, middle, count, less);
}

}  // namespace kiln

// The items of a group that run in lockstep, and what they can exchange without local memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "kiln/detail/abi/folds.hpp"
#include "kiln/detail/abi/primitives.hpp"
#include "kiln/kernel/operators.hpp"
#include "kiln/kernel/plain_data.hpp"

namespace kiln {
namespace detail {

/// An item's linear index in its group, and the number of items there.
struct LocalId {
  std::uint32_t index;
  std::uint32_t count;
};

/// Whether a lowering may know how to combine such values.
template <class T, class Op>
inline constexpr bool is_foldable =
    std::is_arithmetic_v<T> && (sizeof(T) == 4 || sizeof(T) == 8) &&
    (std::is_same_v<Op, Plus> || std::is_same_v<Op, Extremum<false>> || std::is_same_v<Op, Extremum<true>>);

/// Requires `kiln_has_folds()`.
template <bool whole_group, class Op, class T>
T fold_among_items(T value) {
  constexpr FoldOp op = std::is_same_v<Op, Plus>             ? FoldOp::plus
                        : std::is_same_v<Op, Extremum<true>> ? FoldOp::maximum
                                                             : FoldOp::minimum;
  constexpr FoldType narrow = std::is_floating_point_v<T> ? FoldType::float32
                              : std::is_signed_v<T>       ? FoldType::signed32
                                                          : FoldType::unsigned32;
  constexpr auto type = static_cast<FoldType>(static_cast<int>(narrow) + (sizeof(T) == 8 ? 1 : 0));
  const auto bits = __builtin_bit_cast(Word<sizeof(T)>, value);
  return __builtin_bit_cast(T,
                            static_cast<Word<sizeof(T)>>(whole_group ? kiln_group_fold(bits, op, type)
                                                                     : kiln_subgroup_fold(bits, op, type)));
}

}  // namespace detail

/// One item's handle on its subgroup. Subgroups tile a group in linear order, so the last may be short.
/// Every lane of a subgroup must make the same calls to the operations below the queries.
class Subgroup {
 public:
  /// For Kiln's own use.
  explicit Subgroup(detail::LocalId id) : id_(id), width_(detail::kiln_subgroup_width()) {}

  /// Lanes in a whole subgroup: a power of two from 1 to 64.
  int width() const { return static_cast<int>(width_); }
  /// Lanes in this subgroup.
  int size() const {
    // This makes it a constant where the size of the group is one.
    if ((id_.count & (width_ - 1)) == 0) return width();
    const std::uint32_t remaining = id_.count - (id_.index & ~(width_ - 1));
    return static_cast<int>(remaining < width_ ? remaining : width_);
  }
  /// The caller's place in this subgroup.
  int lane() const { return static_cast<int>(id_.index & (width_ - 1)); }
  /// Which subgroup of its group this is.
  int index() const { return static_cast<int>(id_.index / width_); }
  /// Subgroups in the group.
  int count() const { return static_cast<int>((id_.count + width_ - 1) / width_); }

  /// Waits for the other lanes, and orders their accesses to local and global memory.
  void barrier() const { detail::kiln_subgroup_barrier(); }

  /// The `value` of lane `source`, or the caller's own if there is no such lane.
  template <class T>
  T shuffle(const T& value, int source) const {
    const bool exists = static_cast<unsigned>(source) < static_cast<unsigned>(size());
    return read_lane(value, exists ? source : lane());
  }
  /// `shuffle` from the lane that is `distance` below the caller's.
  template <class T>
  T shuffle_up(const T& value, int distance) const {
    return shuffle(value, lane() - distance);
  }
  /// `shuffle` from the lane that is `distance` above the caller's.
  template <class T>
  T shuffle_down(const T& value, int distance) const {
    return shuffle(value, lane() + distance);
  }
  /// `shuffle` from the lane `lane() ^ mask`.
  template <class T>
  T shuffle_xor(const T& value, int mask) const {
    return shuffle(value, lane() ^ mask);
  }
  /// The `value` of one lane, which all lanes name.
  template <class T>
  T broadcast(const T& value, int source = 0) const {
    return shuffle(value, source);
  }

  /// A bit for each lane whose `predicate` holds, with lane 0 lowest.
  std::uint64_t ballot(bool predicate) const { return detail::kiln_subgroup_ballot(predicate); }
  /// Whether `predicate` holds in some lane.
  bool any(bool predicate) const { return ballot(predicate) != 0; }
  /// Whether `predicate` holds in every lane.
  bool all(bool predicate) const { return !any(!predicate); }

  /// A bit for each lane whose `value` has the same lowest `bits` bits as the caller's. Each bit costs a
  /// ballot.
  template <class T>
  std::uint64_t match(T value, int bits = 8 * sizeof(T)) const {
    static_assert(std::is_scalar_v<T> || detail::is_float16<T>, "kiln: match compares numbers");
    const std::uint64_t word = detail::bits_of(value);
    std::uint64_t peers = ballot(true);
    for (int bit = 0; bit < bits; ++bit) {
      const bool set = (word >> bit & 1) != 0;
      const std::uint64_t lanes = ballot(set);
      peers &= set ? lanes : ~lanes;
    }
    return peers;
  }

  /// The values of all lanes combined in order, for every lane.
  template <class T, class Op = detail::Plus>
  auto reduce(const T& own, Op op = {}) const {
    detail::Collected<T, Op> value = own;
    if constexpr (detail::is_foldable<T, Op>) {
      if (detail::kiln_has_folds()) return detail::fold_among_items<false, Op>(value);
    }
    for (int distance = 1; distance < width(); distance *= 2) {
      const auto later = read_lane(value, lane() + distance);
      if (lane() + distance < size()) value = detail::combine(op, value, later);
    }
    return read_lane(value, 0);
  }

  /// The values of the lanes up to and including the caller, combined in order.
  template <class T, class Op = detail::Plus>
  auto inclusive_scan(const T& own, Op op = {}) const {
    detail::Collected<T, Op> value = own;
    for (int distance = 1; distance < width(); distance *= 2) {
      const auto earlier = read_lane(value, lane() - distance);
      if (lane() >= distance) value = detail::combine(op, earlier, value);
    }
    return value;
  }

  /// `init` and the values of the lanes before the caller, combined in order.
  template <class T, class Op = detail::Plus, class Init = T>
  auto exclusive_scan(const T& value, const Init& init, Op op = {}) const {
    using Total = detail::Collected<T, Op, Init>;
    const Total earlier = read_lane(inclusive_scan<Total>(value, op), lane() - 1);
    const Total start = init;
    return lane() == 0 ? start : detail::combine(op, start, earlier);
  }

 private:
  /// Unspecified bytes if there is no such lane.
  template <class T>
  T read_lane(const T& value, int source) const {
    static_assert(PlainData<T>,
                  "kiln: lanes exchange plain data: trivially destructible and not polymorphic");
    if (width_ == 1) return value;
    std::uint32_t words[(sizeof(T) + 3) / 4] = {};
    detail::to_bytes(words, value);
    shuffle_words(words, static_cast<std::uint32_t>(source), std::make_index_sequence<(sizeof(T) + 3) / 4>{});
    return detail::from_bytes<T>(words);
  }

  // Constant subscripts keep the words in registers.
  template <std::size_t... k>
  static void shuffle_words(std::uint32_t* words, std::uint32_t source, std::index_sequence<k...>) {
    ((words[k] = detail::kiln_subgroup_shuffle(words[k], source)), ...);
  }

  // In this order, the registers that a `Subgroup` is returned in match its members. In the other, LLVM
  // leaves it in private memory.
  detail::LocalId id_;
  std::uint32_t width_;
};

}  // namespace kiln

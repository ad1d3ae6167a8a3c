// A set of numbers as a hash table with linear probing, for tests of membership.
#pragma once

#include <bit>
#include <cstdint>

#include "kiln/detail/expression/math.hpp"
#include "kiln/group/order.hpp"
#include "kiln/kernel/atomic.hpp"

namespace kiln::detail {

/// A slot holds a member's position, counted from 1, so that 32-bit atomics serve every type.
template <class T>
struct HashSet {
  static constexpr Index max_members = Index{1} << 30;

  const T* members;
  std::uint32_t* slots;
  /// The number of slots, a power of two, less one.
  std::uint32_t mask;

  /// Few slots are taken, since the lanes of a subgroup all wait for the longest probe.
  static Index slots_for(Index count) {
    return static_cast<Index>(
        std::bit_ceil(static_cast<std::uint64_t>((count < 1 << 16 ? 16 : 3) * count + 1)));
  }

  void insert(Index position) const {
    const T member = members[position];
    if (IsNan{}(member)) return;
    for (std::uint32_t slot = hash_of(member) & mask;; slot = (slot + 1) & mask) {
      std::uint32_t held = kiln::atomic_load(slots[slot]);
      if (held == 0)
        held = kiln::atomic_compare_exchange(slots[slot], 0, static_cast<std::uint32_t>(position + 1));
      if (held == 0 || members[held - 1] == member) return;
    }
  }

  /// Whether a member has this value, whatever its type.
  bool operator()(const auto& value) const {
    for (std::uint32_t slot = hash_of(detail::convert<T>(value)) & mask; slots[slot] != 0;
         slot = (slot + 1) & mask) {
      if (Equal{}(members[slots[slot] - 1], value)) return true;
    }
    return false;
  }

 private:
  static std::uint32_t hash_of(const T& value) {
    // 2^64 over the golden ratio. Each product moves bits up, and each shift moves them down again.
    constexpr std::uint64_t odd = 0x9e3779b9'7f4a7c15;
    std::uint64_t bits = kiln::radix_bits(Component<false>{}(value)) * odd;
    if constexpr (Complex<T>) bits = (bits ^ bits >> 32 ^ kiln::radix_bits(value.imag())) * odd;
    return static_cast<std::uint32_t>((bits ^ bits >> 32) * odd >> 32);
  }
};

}  // namespace kiln::detail

// Lets a GPU move narrow elements several at a time. One load for each byte cannot fill the memory bus.
//
// A pack is some neighbouring elements, which move as a few words in one access. Where all operands are dense
// and aligned, the host counts a sweep in packs instead of elements.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kiln/detail/expression/formula.hpp"

namespace kiln::detail {

/// The most that a pack takes, and what the arrays are aligned to.
inline constexpr Index pack_bytes = 16;

/// Whether each of a formula's operands is an array of elements of that size.
template <class Formula, std::size_t bytes>
inline constexpr bool loads_only = Formula::operands == 0;
template <class T, std::size_t bytes>
inline constexpr bool loads_only<Load<T>, bytes> = sizeof(T) == bytes;
template <class F, class Sequence, class... Parts, std::size_t bytes>
inline constexpr bool loads_only<Call<F, Sequence, Parts...>, bytes> = (loads_only<Parts, bytes> && ...);

/// The elements in a pack, for batches of `depth` and results of so many bytes; 1 if packs would gain
/// nothing.
template <class Formula>
constexpr Index pack_size(Index depth, std::size_t result_bytes) {
  if (Formula::operands == 0 || depth < 4 || result_bytes > 2) return 1;
  if (loads_only<Formula, 1> && result_bytes <= 1) return lesser(depth, pack_bytes);
  return loads_only<Formula, 1> || loads_only<Formula, 2> ? lesser(depth, pack_bytes / 2) : 1;
}

// A pack is taken apart and put together by shifts. Given a vector of elements, LLVM would go back to moving
// them one by one.
using PackWord [[gnu::may_alias]] = std::uint32_t;

template <Index size, class Formula, int count>
void fetch_pack(const Reader<Formula>& reader, typename Formula::Fetched* to, const Offsets<count>& first) {
  constexpr std::size_t bytes = Formula::bytes / Formula::operands;
  unroll<size>([&](Index k) {
    alignas(bytes) std::byte elements[Formula::operands][bytes];
    const void* data[Formula::operands];
    unroll<Formula::operands>([&](int operand) {
      const void* const pack = static_cast<const Word<bytes>*>(reader.data(operand)) + first.of[operand];
      const PackWord word =
          static_cast<const PackWord*>(__builtin_assume_aligned(pack, size * bytes))[k * bytes / 4];
      to_bytes(elements[operand], static_cast<Word<bytes>>(word >> k * bytes % 4 * 8));
      data[operand] = elements[operand];
    });
    Formula::template fetch<0>(to[k], data, Offsets<count>{}.of);
  });
}

template <Index size, class T>
void store_pack(T* to, const T* values) {
  constexpr Index in_word = 4 / sizeof(T);
  PackWord* const words = static_cast<PackWord*>(__builtin_assume_aligned(to, size * sizeof(T)));
  unroll<size / in_word>([&](Index number) {
    std::uint32_t word = 0;
    unroll<in_word>(
        [&](Index k) { word |= std::uint32_t{bits_of(values[number * in_word + k])} << k * sizeof(T) * 8; });
    words[number] = word;
  });
}

}  // namespace kiln::detail

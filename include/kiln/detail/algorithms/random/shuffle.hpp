// A random permutation whose elements are each computed alone, with no sort.
//
// An index is a pair of digits, and each round of a Feistel network adds a keyed hash of one to the other,
// which can be undone. The few results past the end are put through again (Mitchell, Stokes, Frank and
// Holmes, "Bandwidth-Optimal Random Shuffling for GPUs", 2022).
#pragma once

#include <cstdint>

#include "kiln/kernel/shape.hpp"
#include "kiln/kernel/unroll.hpp"

namespace kiln::detail {

class Shuffle {
 public:
  static constexpr int rounds = 20;

  /// `keys` has a random word for each round. Digits of fewer than 16 values would mix too slowly.
  Shuffle(Index size, const std::uint32_t* keys) : keys_(keys), size_(size) {
    while (low_bits_ < 31 && Index{1} << 2 * low_bits_ < size) ++low_bits_;
    if (size >> low_bits_ >= high_size_)
      high_size_ = static_cast<std::uint32_t>(divide_up(size, Index{1} << low_bits_));
  }

  Index operator()(Index index) const {
    const std::uint32_t mask = (1U << low_bits_) - 1;
    do {
      auto high = static_cast<std::uint32_t>(index >> low_bits_),
           low = static_cast<std::uint32_t>(index) & mask;
      unroll<rounds / 2>([&](int k) {
        high += static_cast<std::uint32_t>(std::uint64_t{hash(low + keys_[2 * k])} * high_size_ >> 32);
        high -= high >= high_size_ ? high_size_ : 0;
        low = (low + (hash(high + keys_[2 * k + 1]) >> (32 - low_bits_))) & mask;
      });
      index = Index{high} << low_bits_ | low;
    } while (index >= size_);
    return index;
  }

 private:
  /// Its highest bits are the good ones. The factors are those of Philox.
  static std::uint32_t hash(std::uint32_t word) {
    word *= 0xd2511f53;
    return (word ^ word >> 15) * 0xcd9e8d57;
  }

  const std::uint32_t* keys_;
  Index size_;
  int low_bits_ = 4;
  std::uint32_t high_size_ = 16;
};

}  // namespace kiln::detail

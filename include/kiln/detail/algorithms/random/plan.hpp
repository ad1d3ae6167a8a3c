// What the bodies that fill an array with random numbers share.
//
// Elements come in blocks of rows, with `random_columns` in a row. Each column of a block has a counter,
// which Philox turns into four words, and a distribution into that column's elements. So stores coalesce and
// loops vectorize, and an element depends only on the seed, on how many random arrays came before, and on its
// row-major index.
#pragma once

#include <cstdint>

#include "kiln/kernel/library.hpp"
#include "kiln/kernel/random.hpp"

namespace kiln::detail {

inline constexpr int random_columns = 64;

/// What sets one random array apart from all others.
struct RandomStream {
  std::uint64_t seed;
  std::uint64_t number;
};

/// The closure of both bodies.
template <class T, class Distribution>
struct RandomFill {
  static constexpr Index block = random_columns * Distribution::draws;

  T* out;
  Index count;
  Distribution distribution;
  RandomStream stream{};
  /// The consecutive blocks that a group of the CPU takes, or in which an item of a GPU takes one column.
  Index depth = 0;

  auto draw(Index block_number, Index column) const {
    const auto half = [](std::uint64_t word, int k) { return static_cast<std::uint32_t>(word >> 32 * k); };
    const auto first = static_cast<std::uint64_t>(block_number) * random_columns;
    // Philox's first round does not multiply the odd words, so its first products are the same for all
    // columns.
    return distribution(
        philox4x32({half(stream.number, 0), half(first, 0) + static_cast<std::uint32_t>(column),
                    half(stream.number, 1), half(first, 1)},
                   {half(stream.seed, 0), half(stream.seed, 1)}));
  }
};

#pragma GCC visibility push(default)

void restart_random_streams(std::uint64_t seed);
[[noreturn]] void refuse_empty_interval();

/// Sets `stream` and `depth`, which are part of the closure, and queues the body. Even no blocks use up a
/// stream.
void start_random_fill(const PendingLaunch& launch, Index blocks, RandomStream& stream, Index& depth);

#pragma GCC visibility pop

}  // namespace kiln::detail

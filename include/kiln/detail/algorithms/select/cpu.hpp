// The CPU body of stream compaction. One launch marks and counts each chunk, and a second copies its values.
#pragma once

#include <bit>
#include <cstdint>

#include "kiln/detail/algorithms/launching.hpp"
#include "kiln/runtime/buffer.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

template <class T, class Condition, class Values>
struct ChunkSelection {
  static constexpr Index chunk = 1 << 15;
  /// Conditions that are evaluated together, in vectors, before they are packed into marks.
  static constexpr Index block = 512;

  Condition condition;
  Values values;
  Index size;
  /// How many values each chunk has, and after the first launch where they start.
  Index* starts;
  /// A bit for each element, up to a whole block.
  std::uint64_t* marks;
  /// Null in the first launch.
  T* out;

  void operator()(Index task) const {
    const Index end = lesser((task + 1) * chunk, size);
    out == nullptr ? mark(task, end) : copy(task, end);
  }

 private:
  void mark(Index task, Index end) const {
    Index count = 0;
    for (Index first = task * chunk; first < end; first += block) {
      unsigned char holds[block] = {};
      for_each_independent(lesser(block, end - first),
                           [&](Index k) { holds[k] = static_cast<bool>(condition[first + k]) ? 1 : 0; });
      for (Index word = 0; word < block / 64; ++word) {
        std::uint64_t bits = 0;
        // The product gathers the lowest bits of eight bytes in its highest byte.
        unroll<8>([&](Index k) {
          bits |= from_bytes<std::uint64_t>(holds + 64 * word + 8 * k) * 0x0102'0408'1020'4080 >> 56 << 8 * k;
        });
        marks[first / 64 + word] = bits;
        count += std::popcount(bits);
      }
    }
    starts[task] = count;
  }

  void copy(Index task, Index end) const {
    T* next = out + starts[task];
    for (Index first = task * chunk; first < end; first += 64) {
      for (std::uint64_t bits = marks[first / 64]; bits != 0; bits &= bits - 1)
        *next++ = values[first + std::countr_zero(bits)];
    }
  }
};

template <class T, class Condition, class Values, class Allocate>
Index select_on_cpu(const Submission& submission, Index size, const Condition& condition,
                    const Values& values, const Allocate& allocate) {
  using Selection = ChunkSelection<T, Condition, Values>;
  const Index chunks = divide_up(size, Selection::chunk);
  const Index mark_bytes = divide_up(size, Selection::block) * Selection::block / 8;
  const Buffer memory = Buffer::allocate(submission.queue().device(), chunks * sizeof(Index) + mark_bytes);
  auto* const starts = static_cast<Index*>(memory.data());
  Selection selection{condition, values, size, starts, reinterpret_cast<std::uint64_t*>(starts + chunks), {}};
  detail::run_tasks(submission, chunks, selection);
  submission.queue().synchronize();
  Index count = 0;
  for (Index task = 0; task < chunks; ++task) count += std::exchange(starts[task], count);
  selection.out = allocate(count);
  if (count > 0) detail::run_tasks(submission, chunks, selection);
  return count;
}

}  // namespace kiln::detail::inline KILN_DETAIL_MODE

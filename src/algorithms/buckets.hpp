// The two steps of a sample sort that move a block of records to their buckets. `buckets[i]` is where record
// `i` belongs.
//
// With few buckets, each record would wait for the last one's update of the same counter. It is then faster
// to pass over the block in vectors, once for each bucket.
#pragma once

#include <cstdint>
#include <span>

#include "algorithms/wide_vectors.hpp"
#include "kiln/detail/abi/records.hpp"

namespace kiln::detail {

inline void count_by_bucket(const std::uint32_t* buckets, Index count, std::span<Index> totals) {
  if (std::ssize(totals) > vector_bytes() / 4) {
    for (Index i = 0; i < count; ++i) ++totals[buckets[i]];
    return;
  }
  with_wide_vectors([=] {
    for (std::uint32_t bucket = 0; bucket < totals.size(); ++bucket) {
      std::uint32_t found = 0;
      for (Index i = 0; i < count; ++i) found += buckets[i] == bucket ? 1 : 0;
      totals[bucket] += found;
    }
  });
}

/// As below, for whole vectors of AVX-512, which the processor must have. Returns how many records it moved.
template <class Record>
Index compress_by_bucket(const std::uint32_t* buckets, const Record* records, Index count,
                         std::span<Record*> next);

/// Appends each record at its bucket's `next`, which moves on.
template <class Record>
void scatter_by_bucket(const std::uint32_t* buckets, const Record* records, Index count,
                       std::span<Record*> next) {
  Index i = 0;
  if constexpr (sizeof(Record) == 4 || sizeof(Record) == 8) {
    if (vector_bytes() == 64 && next.size() * sizeof(Record) <= 32)
      i = compress_by_bucket(buckets, records, count, next);
  }
  for (; i < count; ++i) *next[buckets[i]]++ = records[i];
}

}  // namespace kiln::detail

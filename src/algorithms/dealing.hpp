// Deals a block of records into buckets, for a sort on several threads. `buckets[i]` is where record `i`
// belongs.
#pragma once

#include <bit>
#include <cstdint>
#include <span>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#include "algorithms/wide_vectors.hpp"
#include "kiln/detail/abi/records.hpp"

namespace kiln::detail {

// With few buckets, each record waits for the last one's update of the same counter. It is then faster to
// pass over the block in vectors, once for each bucket.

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

#if defined(__x86_64__)
/// Returns how many records it dealt. Compressing straight to memory would be slow on some processors.
template <class Record>
[[gnu::target("avx512f,avx512vl,popcnt")]] Index deal_vectors(const std::uint32_t* buckets,
                                                              const Record* records, Index count,
                                                              std::span<Record*> next) {
  constexpr Index lanes = 64 / sizeof(Record);
  const Index whole = count / lanes * lanes;
  for (int bucket = 0; bucket < std::ssize(next); ++bucket) {
    Record* to = next[bucket];
    for (Index i = 0; i < whole; i += lanes) {
      const __m512i all = _mm512_loadu_si512(records + i);
      if constexpr (lanes == 16) {
        const __mmask16 own =
            _mm512_cmpeq_epi32_mask(_mm512_loadu_si512(buckets + i), _mm512_set1_epi32(bucket));
        _mm512_mask_storeu_epi32(to, (1 << std::popcount(own)) - 1,
                                 _mm512_mask_compress_epi32(all, own, all));
        to += std::popcount(own);
      } else {
        const __mmask8 own =
            _mm256_cmpeq_epi32_mask(_mm256_loadu_epi32(buckets + i), _mm256_set1_epi32(bucket));
        _mm512_mask_storeu_epi64(to, (1 << std::popcount(own)) - 1,
                                 _mm512_mask_compress_epi64(all, own, all));
        to += std::popcount(own);
      }
    }
    next[bucket] = to;
  }
  return whole;
}
#endif

/// Appends each record at its bucket's `next`, which moves on.
template <class Record>
void deal_by_bucket(const std::uint32_t* buckets, const Record* records, Index count,
                    std::span<Record*> next) {
  Index i = 0;
#if defined(__x86_64__)
  if constexpr (sizeof(Record) == 4 || sizeof(Record) == 8) {
    if (vector_bytes() == 64 && next.size() * sizeof(Record) <= 32)
      i = deal_vectors(buckets, records, count, next);
  }
#endif
  for (; i < count; ++i) *next[buckets[i]]++ = records[i];
}

}  // namespace kiln::detail

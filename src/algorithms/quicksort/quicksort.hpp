// Sorts unsigned records with Highway's vectorized quicksort, in the widest vectors that suit this processor.
#pragma once

#include <algorithm>
#include <cstdint>

#include "algorithms/wide_vectors.hpp"
#include "kiln/detail/abi/records.hpp"

namespace kiln::detail {

/// An unsigned record of 128 bits, laid out as Highway's.
struct alignas(16) WideRecord {
  std::uint64_t low, high;

  friend bool operator<(const WideRecord& a, const WideRecord& b) {
    return a.high != b.high ? a.high < b.high : a.low < b.low;
  }
};

/// Each width is compiled in a file of its own, for records of 2, 4, 8 and 16 bytes.
template <int bytes>
struct VectorQuicksort {
  template <class Record>
  static void sort(Record* records, Index count);
};

template <class Record>
void quicksort(Record* records, Index count) {
#if defined(__x86_64__)
  // With AVX-512 the sort compresses straight to memory, which takes AMD's Zen 4 hundreds of cycles.
  if (vector_bytes() == 64 && !__builtin_cpu_is("amdfam19h"))
    return VectorQuicksort<64>::sort(records, count);
  if (vector_bytes() >= 32) return VectorQuicksort<32>::sort(records, count);
#elif defined(__aarch64__)
  return VectorQuicksort<16>::sort(records, count);
#endif
  std::sort(records, records + count);
}

}  // namespace kiln::detail

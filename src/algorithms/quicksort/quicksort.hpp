// Sorts unsigned records with Highway's vectorized quicksort, in the widest vectors that suit this processor.
#pragma once

#include <algorithm>

#include "algorithms/quicksort/widths.hpp"
#include "algorithms/wide_vectors.hpp"
#include "kiln/detail/abi/records.hpp"

namespace kiln::detail {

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

// Chooses how to sort dense rows, by the device, the keys and the shape.
#pragma once

#include <type_traits>

#include "kiln/detail/algorithms/sort/cpu.hpp"
#include "kiln/detail/algorithms/sort/gpu.hpp"
#include "kiln/detail/algorithms/sort/gpu_radix.hpp"

namespace kiln::detail {

/// Whether keys with no values may be read from the memory that they are sorted into.
template <class K>
bool sorts_in_place(const Queue& queue) {
  // A radix sort of bytes has only one pass, and the CPU's sort of numbers starts by moving them to buckets.
  return !RadixKey<K> || (sizeof(K) > 1 && !wants_cpu_body(queue));
}

inline namespace KILN_DETAIL_MODE {

template <class K, class V, class Less>
void sort_rows(const Submission& submission, Rows rows, const SortPass<K, V>& pass, const Less& less) {
  static_assert(std::is_invocable_r_v<bool, const Less&, const K&, const K&>,
                "kiln: a sort's order takes two keys and says whether the first comes before the second");
  const bool on_cpu = wants_cpu_body(submission.queue());
  if constexpr (RadixKey<K> && std::is_same_v<Less, SortOrder>) {
    using Kind = NumberSort::Kind;
    constexpr Kind kind = std::is_same_v<K, bfloat16> ? Kind::brain_floating
                          : Floating<K>               ? Kind::floating
                          : std::is_signed_v<K>       ? Kind::signed_integer
                                                      : Kind::unsigned_integer;
    if (on_cpu) {
      return sort_numbers_on_cpu(submission, {kind, sizeof(K), pass.has_payload ? sizeof(V) : 0, rows, less,
                                              pass.keys_in, pass.keys_out, pass.values_in, pass.values_out});
    }
    // Below the first, merging takes no more launches. From the second on, one row fills the device.
    constexpr Index shortest_for_radix = 4096 << sizeof(K) / 2, shortest_of_several = sizeof(K) << 19;
    if (rows.length > (rows.count == 1 ? shortest_for_radix : shortest_of_several)) {
      Index row = 0;
      while (row < rows.count &&
             detail::radix_sort_on_gpu(submission, rows.length, pass.from(row * rows.length), less))
        ++row;
      if (row == rows.count) return;
    }
  } else if (on_cpu) {
    return detail::merge_sort_on_cpu(submission, rows, pass, less);
  }
  detail::merge_sort_on_gpu(submission, rows, pass, less);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail

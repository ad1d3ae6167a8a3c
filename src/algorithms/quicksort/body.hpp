// Defines VectorQuicksort for the instruction set that the including file has chosen.
#pragma once

#include <type_traits>

#include "algorithms/highway.hpp"
#include "algorithms/quicksort/widths.hpp"

#define VQSORT_ONLY_STATIC 1
#include <hwy/contrib/sort/traits-inl.h>
#include <hwy/contrib/sort/traits128-inl.h>
#include <hwy/contrib/sort/vqsort-inl.h>

namespace kiln::detail {
namespace hn = hwy::HWY_NAMESPACE;

template <class Order, class Lane>
HWY_ATTR static void sort_lanes(Lane* lanes, std::ptrdiff_t count) {
  const hn::SortTag<Lane> vector;
  // Highway asserts that it needs less than half of this.
  HWY_ALIGN Lane room[4096 / sizeof(Lane)];
  hn::Sort(vector, hn::detail::SharedTraits<Order>(), lanes, count, room);
}

template <int bytes>
template <class Record>
void VectorQuicksort<bytes>::sort(Record* records, std::ptrdiff_t count) {
  static_assert(HWY_LANES(std::uint8_t) == bytes);
  if constexpr (std::is_same_v<Record, WideRecord>) {
    sort_lanes<hn::detail::Traits128<hn::detail::OrderAscending128>>(&records->low, 2 * count);
  } else {
    sort_lanes<hn::detail::TraitsLane<hn::detail::OrderAscending<Record>>>(records, count);
  }
}

template void VectorQuicksort<HWY_LANES(std::uint8_t)>::sort(std::uint16_t*, std::ptrdiff_t);
template void VectorQuicksort<HWY_LANES(std::uint8_t)>::sort(std::uint32_t*, std::ptrdiff_t);
template void VectorQuicksort<HWY_LANES(std::uint8_t)>::sort(std::uint64_t*, std::ptrdiff_t);
template void VectorQuicksort<HWY_LANES(std::uint8_t)>::sort(WideRecord*, std::ptrdiff_t);

}  // namespace kiln::detail

// Elements of 1, 2, 4 and 8 bytes have vector loops for the common strides.
#include "algorithms/cpu/patch_copy.hpp"

#include <cstdint>
#include <cstring>
#include <utility>

#include "algorithms/wide_vectors.hpp"
#include "kiln/detail/algorithms/copy/cpu.hpp"

namespace kiln::detail {
namespace {

/// Shorter rows are copied down their columns.
constexpr Index shortest_row = 6;

/// Calls `f` with an integer of that size, and returns false if there is none.
template <class F>
bool with_unit(Index bytes, const F& f) {
  if (bytes == 4) return f(std::uint32_t{}), true;
  if (bytes == 8) return f(std::uint64_t{}), true;
  if (bytes == 1) return f(std::uint8_t{}), true;
  if (bytes == 2) return f(std::uint16_t{}), true;
  return false;
}

void copy_singly(Plane to, Plane from, Index rows, Index count, auto bytes) {
  for (Index row = 0; row < rows; ++row) {
    std::byte* const target = to.data + row * to.row_stride;
    const std::byte* const source = from.data + row * from.row_stride;
    KILN_DETAIL_UNROLL(4)
    for (Index k = 0; k < count; ++k) std::memcpy(target + k * to.stride, source + k * from.stride, bytes);
  }
}

template <class Unit, Index step>
void gather_row(std::byte* __restrict to, const std::byte* __restrict from, Index count) {
  constexpr Index bytes = sizeof(Unit);
#if defined(__clang__)
#pragma clang loop interleave_count(1)
#endif
  for (Index k = 0; k < count; ++k) std::memcpy(to + k * bytes, from + k * step * bytes, bytes);
}

/// Returns false unless the source's elements are `step` apart. The destination's are dense.
template <class Unit, Index step>
bool gather(Plane to, Plane from, Index rows, Index count) {
  if (from.stride != step * Index{sizeof(Unit)}) return false;
  with_wide_vectors([=] {
    for (Index row = 0; row < rows; ++row)
      gather_row<Unit, step>(to.data + row * to.row_stride, from.data + row * from.row_stride, count);
  });
  return true;
}

template <class Unit>
void copy_units(Plane to, Plane from, Index rows, Index count) {
  constexpr Index bytes = sizeof(Unit);
  const auto transpose = [&](Index from_pitch, Index to_pitch, Index height, Index width) {
    const Transposer<Unit> transposer{from.data, to.data, height, width, from_pitch, to_pitch};
    transposer.transpose_tile(from.data, to.data, height, width);
  };
  if (std::min(rows, count) >= Transposer<Unit>::side) {
    if (to.stride == bytes && from.row_stride == bytes && from.stride != 0)
      return transpose(from.stride, to.row_stride, count, rows);
    if (from.stride == bytes && to.row_stride == bytes)
      return transpose(from.row_stride, to.stride, rows, count);
  }
  if (to.stride == bytes) {
    if (gather<Unit, 0>(to, from, rows, count) || gather<Unit, 2>(to, from, rows, count)) return;
    if constexpr (bytes >= 4) {
      if (gather<Unit, -1>(to, from, rows, count) || gather<Unit, 3>(to, from, rows, count) ||
          gather<Unit, 4>(to, from, rows, count)) {
        return;
      }
    }
  }
  copy_singly(to, from, rows, count, std::integral_constant<std::size_t, bytes>{});
}

void split_units(std::byte* __restrict evens, std::byte* __restrict odds, const std::byte* __restrict from,
                 Index pairs, auto bytes) {
#if defined(__clang__)
#pragma clang loop interleave_count(1)
#endif
  for (Index k = 0; k < pairs; ++k) {
    std::memcpy(evens + k * bytes, from + 2 * k * bytes, bytes);
    std::memcpy(odds + k * bytes, from + (2 * k + 1) * bytes, bytes);
  }
}

}  // namespace

void copy_patch(Plane to, Plane from, Index rows, Index count, Index element_bytes) {
  if (count < shortest_row && rows > count) {
    std::swap(rows, count);
    std::swap(to.row_stride, to.stride);
    std::swap(from.row_stride, from.stride);
  }
  if (to.stride == element_bytes && from.stride == element_bytes)
    return copy_singly({to.data, 0, to.row_stride}, {from.data, 0, from.row_stride}, 1, rows,
                       count * element_bytes);
  if (with_unit(element_bytes, [&]<class Unit>(Unit) { copy_units<Unit>(to, from, rows, count); })) return;
  if (element_bytes == 16)
    return copy_singly(to, from, rows, count, std::integral_constant<std::size_t, 16>{});
  copy_singly(to, from, rows, count, element_bytes);
}

void split_pairs(std::byte* evens, std::byte* odds, const std::byte* from, Index pairs, Index element_bytes) {
  const auto in_vectors = [&]<class Unit>(Unit) {
    with_wide_vectors(
        [=] { split_units(evens, odds, from, pairs, std::integral_constant<Index, sizeof(Unit)>{}); });
  };
  if (!with_unit(element_bytes, in_vectors)) split_units(evens, odds, from, pairs, element_bytes);
}

}  // namespace kiln::detail

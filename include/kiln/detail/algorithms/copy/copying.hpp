// Copies on one device, with kernels for each size of element rather than for each type.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "kiln/detail/algorithms/map/elementwise.hpp"
#include "kiln/kernel/local.hpp"
#include "kiln/loops/reduction.hpp"

namespace kiln::detail {

template <class Unit, std::size_t count>
struct Words {
  Unit words[count];
};

/// What an element is copied as.
template <class T, class Unit = Word<alignof(T)>>
using Bits = std::conditional_t<sizeof(T) == sizeof(Unit), Unit, Words<Unit, sizeof(T) / sizeof(Unit)>>;

/// One side of a tile: a part of the axis along which the source, or the destination, is densest.
struct TileSide {
  Index extent = 0;
  /// At least 2.
  std::uint32_t size = 0;
  /// Dividing by `size` is multiplying by this, over 2^32.
  std::uint32_t reciprocal = 0;
  /// Modulo 2^32. The host sees to it that offsets within a tile fit in 32 signed bits.
  std::uint32_t from_stride = 0, to_stride = 0;

  /// Divides `slot` by the size, and returns the remainder.
  std::uint32_t take(std::uint32_t& slot) const {
    const std::uint32_t whole = slot;
    slot = static_cast<std::uint32_t>(std::uint64_t{whole} * reciprocal >> 32);
    return whole - slot * size;
  }
  std::uint32_t size_from(Index origin) const {
    return static_cast<std::uint32_t>(lesser(size, extent - origin));
  }
};

struct Tiles {
  TileSide read, written;
  /// Of each tile: its offsets in the source and the destination, and its indices along the two sides.
  Nest<4> origins;
};

#pragma GCC visibility push(default)

/// Has the driver copy, and returns true, if both sides are contiguous and of one size.
bool copy_if_contiguous(const Queue& queue, const Operand& to, const Operand& from);

/// Queues a copy on the CPU, and returns true, if it turns dense rows of plain words into dense columns.
bool transpose_on_cpu(const Submission& submission, const Operand& to, const Operand& from);

/// Completes `tiles`, which is part of the closure, and queues it. Returns false instead if tiles do not pay.
bool start_in_tiles(const PendingLaunch& launch, std::span<const Operand> operands, Tiles& tiles,
                    Index depth);

#pragma GCC visibility pop

inline namespace KILN_DETAIL_MODE {

/// Turns tiles over in local memory, so that both the loads and the stores coalesce.
template <class T>
struct TileCopier {
  static constexpr Index depth = fitting<T>(64, 16);
  /// For 256 items. Rows of 8 or more are padded to an odd length, which spreads a column over the banks.
  static constexpr Index room = 288 * depth;

  const T* from;
  T* to;
  Tiles tiles{};

  void operator()() const {
    const Seat seat = flat_seat();
    const Local<T, room> tile(seat);
    const Offsets<4> origin = tiles.origins.locate(kiln_group_id(0));
    const TileSide& read = tiles.read;
    const TileSide& written = tiles.written;
    const std::uint32_t columns = read.size_from(origin.of[2]);
    const std::uint32_t rows = written.size_from(origin.of[3]);
    const std::uint32_t padding = read.size >= 8 ? ~read.size & 1 : 0;

    // Slots outside the tile take its first element, since a load under a condition makes an item wait.
    const T* const source = from + origin.of[0];
    Slots<T, depth> held;
    std::uint32_t places[depth];
    unroll<depth>([&](std::uint32_t k) {
      std::uint32_t row = seat.index + k * seat.count;
      const std::uint32_t column = read.take(row);
      const auto offset = static_cast<std::int32_t>(row * written.from_stride + column * read.from_stride);
      held.values[k] = source[row < rows && column < columns ? offset : 0];
      places[k] = seat.index + k * seat.count + row * padding;
    });
    unroll<depth>([&](Index k) { tile(places[k]) = held.values[k]; });
    kiln_barrier();
    T* const target = to + origin.of[1];
    unroll<depth>([&](std::uint32_t k) {
      std::uint32_t column = seat.index + k * seat.count;
      const std::uint32_t row = written.take(column);
      if (row >= rows || column >= columns) return;
      target[static_cast<std::int32_t>(row * written.to_stride + column * read.to_stride)] =
          tile(row * (read.size + padding) + column);
    });
  }
};

/// `T` is some `Bits`. The source broadcasts to the destination, which is not empty and does not overlap it.
template <class T>
void copy_elements(const Submission& submission, const Operand& to, const Operand& from) {
  if (copy_if_contiguous(submission.queue(), to, from)) return;
  if (wants_cpu_body(submission.queue()) && transpose_on_cpu(submission, to, from)) return;
  const Operand operands[] = {from, to};
  if constexpr (sizeof(T) <= 16) {
    using Copier = TileCopier<T>;
    if (!wants_cpu_body(submission.queue())) {
      Copier copier{static_cast<const T*>(from.data), static_cast<T*>(to.data)};
      const PendingLaunch launch{submission, descriptor<Copier, lean_gpu_body>, &copier,
                                 submission.operation()};
      if (start_in_tiles(launch, operands, copier.tiles, Copier::depth)) return;
    }
  }
  detail::write_elements<T>(submission, Load<T>{}, operands);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail

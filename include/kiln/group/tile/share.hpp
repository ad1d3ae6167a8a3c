// Which elements of a `Tile` an item holds.
//
// That depends on the target, which the headers do not know. So all here is computed from primitives that a
// lowering turns into constants, and the loops over an item's elements are unrolled only then.
#pragma once

#include <cstdint>

#include "kiln/detail/abi/matrix.hpp"
#include "kiln/kernel/subgroup.hpp"

namespace kiln::detail {

/// Calls `f(n)` for `n` below `count`, in a loop that a GPU unrolls.
template <class F>
void each_slot(unsigned count, const F& f) {
  for (unsigned n = 0; n < count; ++n) {
    kiln_unroll(n);
    f(n);
  }
}

inline unsigned ask_unit(MatrixQuery query, MatrixType type = MatrixType::other) {
  return kiln_matrix_unit(query, type);
}

constexpr bool is_power_of_two(Index n) { return n > 0 && (n & (n - 1)) == 0; }
constexpr unsigned least_of(unsigned a, unsigned b) { return b < a ? b : a; }
constexpr unsigned most_of(unsigned a, unsigned b) { return b > a ? b : a; }
constexpr unsigned steps_over(unsigned length, unsigned step) { return (length + step - 1) / step; }

/// A place in a tile. An element's is the sum of two, with no bit in common: the item's `own`, and one that
/// is `fixed` when compiling. Kept apart, the second becomes the constant of an address.
struct TilePlace {
  unsigned row, column;

  TilePlace transposed() const { return {column, row}; }
};

/// A number that lies in one or two stretches of the bits of a lane's number.
class LaneField {
 public:
  explicit LaneField(unsigned mask) : low_(mask & ~(mask + (mask & -mask))), high_(mask ^ low_) {}

  unsigned values() const { return 1U << __builtin_popcount(low_ | high_); }
  unsigned of(unsigned lane) const { return (lane & low_) >> start(low_) | (lane & high_) >> gap(); }
  /// The bits of the lanes in which it is `value`.
  unsigned lane_bits(unsigned value) const {
    return (value << start(low_) & low_) | (value << gap() & high_);
  }

 private:
  static unsigned start(unsigned bits) { return __builtin_ctz(bits | 64); }
  unsigned gap() const { return start(high_) - __builtin_popcount(low_); }

  unsigned low_, high_;
};

/// The parameters of a `Tile` but for its type.
struct TileShape {
  unsigned rows, columns, items, across;
};

/// Without a matrix unit, the columns of the grid of so many lanes.
constexpr unsigned plain_lane_columns(unsigned lanes) { return lanes >= 16 ? 4 : lanes >= 4 ? 2 : 1; }
/// A routine keeps several rows of sums in registers, so some items get this many and the others none.
inline constexpr unsigned routine_rows = 8;

/// The most elements that an item holds on any device.
constexpr unsigned most_slots(TileShape shape) {
  constexpr unsigned largest_block = 16;
  const unsigned items = most_of(shape.items, 1);
  unsigned most = least_of(most_of(steps_over(shape.rows, items), routine_rows), shape.rows) * shape.columns;
  for (unsigned lanes = 2; lanes <= 64 && (shape.items == 0 || lanes <= items); lanes *= 2) {
    const unsigned subgroups = most_of(items / lanes, 1);
    const unsigned across = least_of(shape.across, subgroups);
    const unsigned block = lanes >= 32 ? largest_block : lanes / plain_lane_columns(lanes);
    const unsigned rows = steps_over(shape.rows, block * subgroups / across) * block;
    const unsigned columns = steps_over(shape.columns / across, largest_block) * largest_block;
    most = most_of(most, shape.columns == 1 ? rows : rows * columns / lanes);
  }
  return most;
}

/// Blocks of rows are dealt out to the `down` subgroups that lie above each other, and `across` of them share
/// the columns. An item keeps its `rows` by `columns` elements in row-major slots.
template <TileShape shape>
struct TileShare {
  /// All lanes in a row of the grid hold the element of a tile with one column.
  static constexpr bool is_column = shape.columns == 1;

  /// `index` is the item's place in its group.
  explicit TileShare(unsigned index)
      : lanes(shape.items == 0 ? kiln_subgroup_width() : least_of(shape.items, kiln_subgroup_width())),
        has_unit(ask_unit(MatrixQuery::row_lanes) != 0 && lanes == kiln_subgroup_width()),
        row_lanes(has_unit ? ask_unit(MatrixQuery::row_lanes) : lanes - plain_lane_columns(lanes)),
        row_field(row_lanes),
        column_field((lanes - 1) & ~row_lanes),
        lane_rows(row_field.values()),
        lane_columns(column_field.values()),
        lane(index & (lanes - 1)),
        lane_row(row_field.of(lane)),
        lane_column(column_field.of(lane)) {
    const unsigned subgroups = shape.items == 0 ? 1 : shape.items / lanes;
    const unsigned subgroup = index / lanes & (subgroups - 1);
    across = lanes == 1 ? 1 : least_of(shape.across, subgroups);
    down = subgroups / across;
    width = shape.columns / across;
    if (lanes == 1) {
      const unsigned least = ask_unit(MatrixQuery::has_routine, MatrixType::float32) != 0 ? routine_rows : 1;
      block_rows = least_of(most_of(steps_over(shape.rows, down), least), shape.rows);
      run = 1;
    } else {
      block_rows = has_unit ? ask_unit(MatrixQuery::block_rows) : lane_rows;
      run = has_unit ? ask_unit(MatrixQuery::run) : width >= 32 ? 4 : 2;
    }
    row_blocks = steps_over(shape.rows, block_rows * down);
    column_blocks = steps_over(width, block_columns());
    rows = row_blocks * rows_in_block();
    columns = is_column ? 1 : column_blocks * run;
    corner = {subgroup % down * block_rows, subgroup / down * width};
    own = {corner.row + lane_row, is_column ? 0 : corner.column + lane_column * run};
    is_first_copy = !is_column || (lane_column == 0 && subgroup < down);
  }

  unsigned block_columns() const { return lane_columns * run; }
  unsigned rows_in_block() const { return block_rows / lane_rows; }
  unsigned slot(unsigned i, unsigned j) const { return i * columns + j; }

  /// How far the item's row `i` and column `j` are from `own`.
  unsigned row_offset(unsigned i) const {
    return lanes == 1 ? i : i / rows_in_block() * block_rows * down + i % rows_in_block() * lane_rows;
  }
  unsigned column_offset(unsigned j) const { return j / run * block_columns() + j % run; }

  /// Whether some slots lie outside the tile.
  bool pads_rows() const { return shape.rows % (block_rows * down) != 0; }
  bool pads_columns() const { return !is_column && width % block_columns() != 0; }
  bool is_padded() const { return pads_rows() || pads_columns(); }
  /// Whether the item's whole subgroup holds nothing.
  bool is_idle() const { return shape.rows <= block_rows * (down - 1) && corner.row >= shape.rows; }

  /// Calls `f(i, j, place)` for each element that the item holds.
  template <class F>
  void each_element(const F& f) const {
    each_slot(rows, [&](unsigned i) {
      const unsigned row = own.row + row_offset(i);
      if (pads_rows() && row >= shape.rows) return;
      each_slot(columns, [&](unsigned j) {
        const unsigned column = own.column + column_offset(j);
        if (!pads_columns() || column < shape.columns) f(i, j, TilePlace{row, column});
      });
    });
  }

  /// Calls `f(slot, fixed)` for each slot, inside the tile or not.
  template <class F>
  void each_place(const F& f) const {
    each_slot(rows, [&](unsigned i) {
      each_slot(columns, [&](unsigned j) { f(slot(i, j), TilePlace{row_offset(i), column_offset(j)}); });
    });
  }

  /// The same for the start of each run.
  template <class F>
  void each_run(const F& f) const {
    each_slot(rows, [&](unsigned i) {
      each_slot(column_blocks, [&](unsigned block) {
        f(slot(i, block * run), TilePlace{row_offset(i), block * block_columns()});
      });
    });
  }

  /// The `value` of another of the tile's lanes.
  template <class T>
  T from_lane(const T& value, unsigned source) const {
    if (lanes == 1) return value;
    return Subgroup({lane, max_group_items}).shuffle(value, static_cast<int>(source & (lanes - 1)));
  }

  /// With four columns in the grid: the lane in column `n` gets the `words[n]` of each lane in its row.
  void transpose_in_row(std::uint32_t* words) const {
    each_slot(4, [&](unsigned trade) {
      const unsigned distance = trade / 2 + 1, low = trade % 2 * (3 - distance), high = low + distance;
      const bool is_upper = (lane_column & distance) != 0;
      const std::uint32_t first = words[low], second = words[high];
      const std::uint32_t got = from_lane(is_upper ? first : second, lane ^ column_field.lane_bits(distance));
      words[low] = is_upper ? got : first;
      words[high] = is_upper ? second : got;
    });
  }

  unsigned lanes;
  bool has_unit;
  unsigned row_lanes;
  LaneField row_field, column_field;
  unsigned lane_rows, lane_columns;
  unsigned lane, lane_row, lane_column;
  unsigned across = 0, down = 0;
  /// The columns of one subgroup.
  unsigned width = 0;
  unsigned block_rows = 0, run = 0;
  unsigned row_blocks = 0, column_blocks = 0;
  unsigned rows = 0, columns = 0;
  /// The first element of the subgroup, and of the item.
  TilePlace corner{}, own{};
  /// False in all items but one of those that hold the same element.
  bool is_first_copy = false;
};

/// How many values of a type one access can move.
template <class T>
inline constexpr unsigned chunk_elements = 16 % sizeof(T) == 0 ? 16 / sizeof(T) : 1;

template <unsigned count>
struct alignas(count) AlignedBytes {
  unsigned char bytes[count];
};

template <unsigned bytes>
void copy_aligned(void* to, const void* from) {
  // The `sizeof` instantiates the type, without which clang would take it to be aligned to one byte.
  using Bytes = AlignedBytes<bytes>;
  __builtin_memcpy(static_cast<Bytes*>(to), static_cast<const Bytes*>(from), sizeof(Bytes));
}

/// Copies a power of two of values, at most `chunk_elements`, between addresses that are aligned to them all.
template <class T>
void copy_run(T* to, const T* from, unsigned count) {
  if (count == 1) {
    *to = *from;
  } else if (count * sizeof(T) == 16) {
    copy_aligned<16>(to, from);
  } else if (count * sizeof(T) == 8) {
    copy_aligned<8>(to, from);
  } else if (count * sizeof(T) == 4) {
    copy_aligned<4>(to, from);
  } else {
    copy_aligned<2>(to, from);
  }
}

/// Calls `take(n, value)` for `count` neighbouring values, which it reads in as few accesses as can be.
/// `address(n)` is that of the value `n`.
template <class T, class Address, class Take>
void read_run(unsigned count, const Address& address, const Take& take) {
  const unsigned piece = least_of(count, chunk_elements<T>);
  each_slot(count / piece, [&](unsigned n) {
    alignas(16) Slots<T, chunk_elements<T>> held;
    detail::copy_run<T>(held.values, address(n * piece), piece);
    each_slot(piece, [&](unsigned e) { take(n * piece + e, held.values[e]); });
  });
}

/// The same for writing each `give(n)`.
template <class T, class Address, class Give>
void write_run(unsigned count, const Address& address, const Give& give) {
  const unsigned piece = least_of(count, chunk_elements<T>);
  each_slot(count / piece, [&](unsigned n) {
    alignas(16) Slots<T, chunk_elements<T>> held;
    each_slot(piece, [&](unsigned e) { held.values[e] = static_cast<T>(give(n * piece + e)); });
    detail::copy_run<T>(address(n * piece), held.values, piece);
  });
}

}  // namespace kiln::detail

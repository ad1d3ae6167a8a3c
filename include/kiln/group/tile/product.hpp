// Adds a product to the sums that an item holds of a `Tile`, in the best of four ways that the target has:
//
// | Way       | Where                                                                     |
// |-----------|---------------------------------------------------------------------------|
// | `alone`   | A subgroup is one item. It runs plain loops, or the target's routine      |
// | `jointly` | Several subgroups share an instruction, which reads local memory itself   |
// | `by_unit` | Each subgroup reads the factors of one instruction after another          |
// | `plainly` | Each lane multiplies its own rows by its own columns                      |
#pragma once

#include <cstdint>
#include <type_traits>

#include "kiln/group/tile/local_tile.hpp"
#include "kiln/group/tile/share.hpp"
#include "kiln/group/tile/window.hpp"
#include "kiln/kernel/half.hpp"

namespace kiln {

/// How exactly `float`s are multiplied.
enum class Precision : std::uint8_t {
  /// With all their bits.
  full,
  /// A device may keep only 11 significant bits of each factor, and be several times as fast.
  tf32,
};

namespace detail {

template <class Factor, class Sum>
constexpr MatrixType matrix_type(Precision precision) {
  using enum MatrixType;
  if (std::is_same_v<Sum, float>) {
    if (std::is_same_v<Factor, float>) return precision == Precision::tf32 ? tf32 : float32;
    if (std::is_same_v<Factor, kiln::half>) return float16;
    if (std::is_same_v<Factor, kiln::bfloat16>) return bfloat16;
  }
  if (std::is_same_v<Sum, std::int32_t>) {
    if (std::is_same_v<Factor, std::int8_t>) return int8;
    if (std::is_same_v<Factor, std::uint8_t>) return uint8;
  }
  return std::is_same_v<Sum, double> && std::is_same_v<Factor, double> ? float64 : other;
}

/// The operator of `std::complex` would look for infinities in each product.
template <class Sum>
Sum add_term(const Sum& sum, const Sum& a, const Sum& b) {
  if constexpr (requires { Sum(a.real(), a.imag()); }) {
    return Sum(sum.real() + a.real() * b.real() - a.imag() * b.imag(),
               sum.imag() + a.real() * b.imag() + a.imag() * b.real());
  } else {
    return sum + a * b;
  }
}

/// A `Tile` as a factor.
template <class T, TileShape shape>
struct HeldFactor {
  using value_type = T;
  static constexpr int rows = shape.rows, columns = shape.columns;

  /// The item's own element, or zero for padding.
  T own(unsigned i, unsigned j) const {
    const bool is_inside = !share.pads_columns() || share.own.column + share.column_offset(j) < columns;
    return j < share.columns && is_inside ? slots[share.slot(i, j)] : zero<T>();
  }

  /// The element in the item's row `i`, and any column.
  T in_row(unsigned i, unsigned column) const {
    const unsigned holder = share.column_field.lane_bits(column / share.run % share.lane_columns);
    return share.from_lane(slots[share.slot(i, slot_column(column))],
                           (share.lane & share.row_lanes) | holder);
  }

  /// As for a `Window`, of a subgroup's tile. `own` lies in the first block.
  template <class Take>
  void read(TilePlace own, TilePlace fixed, TilePlace size, bool is_padded, const Take& take) const {
    // Lanes that want one column each want different slots, so every slot of a run is offered.
    const unsigned offers = size.column == 1 ? share.run : 1;
    each_slot(size.row, [&](unsigned i) {
      each_slot(size.column, [&](unsigned j) {
        const unsigned row = own.row + fixed.row + i, column = own.column + fixed.column + j;
        const unsigned holder = share.row_field.lane_bits(row % share.lane_rows) |
                                share.column_field.lane_bits(column / share.run % share.lane_columns);
        const unsigned slot_row = least_of((fixed.row + i) / share.lane_rows, share.rows - 1);
        T value = zero<T>();
        each_slot(offers, [&](unsigned e) {
          const T offered =
              share.from_lane(slots[share.slot(slot_row, slot_column(fixed.column + j) + e)], holder);
          const bool is_inside = !is_padded || (row < rows && column < columns);
          if (is_inside && (offers == 1 || column % share.run == e)) value = offered;
        });
        take(i, j, value);
      });
    });
  }

  /// Requires subgroups of one item.
  Window<const T, rows, columns> unswizzled() const {
    return {slots, {-Index{share.own.row}, share.rows, columns}, {0, columns, 1}};
  }

  unsigned slot_column(unsigned column) const {
    return column / share.block_columns() * share.run + column % share.run;
  }

  const T* slots;
  TileShare<shape> share;
};

template <class X>
inline constexpr bool is_held = false;
template <class T, TileShape shape>
inline constexpr bool is_held<HeldFactor<T, shape>> = true;

template <class Sum, TileShape shape, class Left, class Right, Precision precision>
class TileProduct {
  using T = typename Left::value_type;
  static constexpr MatrixType type = matrix_type<T, Sum>(precision);
  static constexpr unsigned terms = Left::columns;
  /// The most terms that a lane supplies to one instruction, for each of its rows.
  static constexpr unsigned most_terms = 8;
  static constexpr unsigned most_rows = most_slots({shape.rows, 1, shape.items, shape.across}) + 16;

 public:
  TileProduct(Sum* sums, unsigned index) : sums_(sums), share_(index) {
    if constexpr (type != MatrixType::other)
      depth_ = share_.has_unit ? ask_unit(MatrixQuery::depth, type) : 0;
  }

  /// A caller that has seen to joint products itself spares the compiler their code.
  template <bool may_join = true>
  void add(const Left& left, const Right& right) const {
    if (kiln_subgroup_width() == 1) return alone(left.unswizzled(), right.unswizzled());
    // Matrix instructions hang or give nonsense if a lane is missing. This is what the checks for that see.
    kiln_subgroup_ballot(true);
    if (may_join && is_joint()) {
      start_jointly(left, right);
      await(0);
    } else if (share_.is_idle()) {
      return;
    } else if (depth_ != 0) {
      by_unit(left, right);
    } else {
      plainly(left, right);
    }
  }

  bool is_joint() const {
    if constexpr (can_join) {
      return depth_ != 0 && ask_unit(MatrixQuery::joins_subgroups, type) != 0 &&
             share_.down % joined_subgroups == 0 && !share_.pads_rows() && share_.width % 16 == 0 &&
             share_.width <= 256 && share_.rows * share_.columns <= 224 && terms % depth_ == 0;
    }
    return false;
  }

  /// Requires `is_joint()`.
  void start_jointly(const Left& left, const Right& right) const {
    if constexpr (can_join) {
      const unsigned steps = terms / depth_;
      const unsigned top = share_.corner.row & ~(joined_subgroups * share_.block_rows - 1);
      each_slot(steps, [&](unsigned step) {
        const T* const from_right = right.address({0, share_.corner.column}, {step * depth_, 0});
        each_slot(share_.row_blocks, [&](unsigned block) {
          const unsigned i = block * share_.rows_in_block();
          const auto start = [&](const T* from_left, std::uint32_t form) {
            kiln_matrix_start(type, sums_ + share_.slot(i, 0), share_.width, from_left, form, from_right,
                              decltype(right.transposed())::form,
                              step + 1 == steps && block + 1 == share_.row_blocks);
          };
          if constexpr (is_held<Left>) {
            Fragment held;
            read_left(left, block, step, held.values);
            start(held.values, 0);
          } else {
            start(left.address({top, 0}, {share_.row_offset(i), step * depth_}), Left::form);
          }
        });
      });
    }
  }

  /// Waits for all joint products but the last `pending`.
  void await(unsigned pending) const {
    if constexpr (can_join)
      kiln_matrix_wait(type, sums_, pending == 0 ? share_.rows * share_.columns : 0, pending);
  }

 private:
  /// What a lane supplies for two rows of the left factor, or two blocks of the right.
  struct alignas(16) Fragment {
    T values[2 * most_terms];
  };

  /// `Factor` has the terms along its columns. Only 16-bit factors can be read across them.
  template <class Factor>
  static constexpr bool is_staged_for_joining() {
    if constexpr (InLocalTile<Factor>) {
      return line_bytes_in(Factor::form) >= 32 && (sizeof(T) == 2 || Factor::has_dense_rows);
    }
    return false;
  }

  static constexpr bool can_join = [] {
    if constexpr (InLocalTile<Right> && shape.items >= joined_subgroups * 32 && type != MatrixType::other) {
      return is_staged_for_joining<decltype(std::declval<Right>().transposed())>() &&
             (is_held<Left> ? sizeof(T) == 2 : is_staged_for_joining<Left>());
    }
    return false;
  }();

  template <class A, class B>
  void alone(const A& a, const B& b) const {
    const auto greatest = [](Index x, Index y) { return x < y ? y : x; };
    const Index top = greatest(share_.own.row, a.down.begin());
    const Index bottom = lesser(lesser(share_.own.row + share_.rows, shape.rows), a.down.end());
    const Index first = greatest(a.across.begin(), b.down.begin());
    const Index last = lesser(terms, lesser(a.across.end(), b.down.end()));
    const Index left = b.across.begin(), right = lesser(shape.columns, b.across.end());
    if (top >= bottom || first >= last || left >= right) return;
    Sum* const sums = sums_ + (top - share_.own.row) * shape.columns;
    if (type != MatrixType::other && ask_unit(MatrixQuery::has_routine, type) != 0) {
      return kiln_matrix_routine(type, sums + left, shape.columns, a.address(top, first), a.down.stride,
                                 a.across.stride, b.address(first, left), b.down.stride, b.across.stride,
                                 bottom - top, right - left, last - first);
    }
    KILN_DETAIL_UNROLL(1)
    for (Index i = 0; i < bottom - top; ++i) {
      KILN_DETAIL_UNROLL(1)
      for (Index k = first; k < last; ++k) {
        const auto factor = static_cast<Sum>(*a.address(top + i, k));
        for (Index j = left; j < right; ++j) {
          Sum& sum = sums[i * shape.columns + j];
          sum = detail::add_term(sum, factor, static_cast<Sum>(*b.address(k, j)));
        }
      }
    }
  }

  void plainly(const Left& left, const Right& right) const {
    constexpr unsigned depth = least_of(least_of(chunk_elements<T>, 4), terms & -terms);
    const bool is_padded = share_.is_padded();
    const auto add_terms = [&](unsigned first) {
      Slots<Sum, most_rows * depth> a;
      each_slot(share_.rows, [&](unsigned i) {
        const auto keep = [&](unsigned, unsigned k, const T& value) {
          a.values[i * depth + k] = static_cast<Sum>(value);
        };
        if constexpr (is_held<Left>) {
          each_slot(depth, [&](unsigned k) { keep(0, k, left.in_row(i, first + k)); });
        } else {
          left.read({share_.own.row, 0}, {share_.row_offset(i), first}, {1, depth}, is_padded, keep);
        }
      });
      each_slot(share_.column_blocks, [&](unsigned block) {
        Slots<Sum, depth * most_terms> b;
        right.read({0, share_.own.column}, {first, block * share_.block_columns()}, {depth, share_.run},
                   is_padded, [&](unsigned k, unsigned j, const T& value) {
                     b.values[k * most_terms + j] = static_cast<Sum>(value);
                   });
        each_slot(depth, [&](unsigned k) {
          each_slot(share_.rows, [&](unsigned i) {
            each_slot(share_.run, [&](unsigned j) {
              Sum& sum = sums_[share_.slot(i, block * share_.run + j)];
              sum = detail::add_term(sum, a.values[i * depth + k], b.values[k * most_terms + j]);
            });
          });
        });
      });
    };
    // A tile stays in registers only if its terms are constants, but some drivers take minutes over long
    // code. Memory needs no constants, though a lane that runs ahead of its loads gains from them.
    const bool runs_ahead = ask_unit(MatrixQuery::copies_ahead) != 0;
    const bool is_short = terms * share_.rows * share_.columns <= (runs_ahead ? 8192 : 512);
    const unsigned unrolled = (is_held<Left> || is_held<Right>) && is_short ? terms
                              : runs_ahead                                  ? least_of(terms & -terms, 16)
                                                                            : depth;
    KILN_DETAIL_UNROLL(1)
    for (unsigned round = 0; round < terms / unrolled; ++round) {
      each_slot(unrolled / depth, [&](unsigned n) { add_terms(round * unrolled + n * depth); });
    }
  }

  unsigned lane_terms() const { return depth_ / share_.lane_columns; }
  bool pads_factors() const { return share_.is_padded() || terms % depth_ != 0; }
  /// A lane's terms come in runs, as its columns do, unless the unit loads blocks: those give it single
  /// words.
  unsigned term_run() const {
    if (is_held<Left> || is_held<Right>) return share_.run;
    return most_of(ask_unit(MatrixQuery::loads_blocks) != 0 ? 1 : share_.run, 4 / sizeof(T));
  }

  /// Whether 16 rows of `Factor`, which has the terms along its columns, take one `kiln_matrix_load`.
  template <class Factor>
  bool loads_at_once() const {
    if constexpr (InLocalTile<Factor>) {
      return ask_unit(MatrixQuery::loads_blocks) != 0 && !pads_factors() && term_run() * sizeof(T) == 4 &&
             (sizeof(T) == 2 || Factor::has_dense_rows);
    }
    return false;
  }

  template <class Factor>
  void load_at_once(const Factor& factor, unsigned own_row, TilePlace fixed, T* to) const {
    if constexpr (InLocalTile<Factor>) {
      const unsigned line = share_.lane % 8, late = share_.lane / 8 % 2, lower = share_.lane / 16;
      const TilePlace own = Factor::has_dense_rows
                                ? TilePlace{own_row + lower * 8 + line, late * chunk_elements<T>}
                                : TilePlace{own_row + lower * 8, late * 8 + line};
      kiln_matrix_load(to, factor.address(own, fixed), !Factor::has_dense_rows);
    }
  }

  void read_left(const Left& left, unsigned block, unsigned step, T* to) const {
    const unsigned top = block * share_.rows_in_block();
    if (loads_at_once<Left>())
      return load_at_once(left, share_.corner.row, {share_.row_offset(top), step * depth_}, to);
    const unsigned count = lane_terms(), run = term_run();
    each_slot(share_.rows_in_block(), [&](unsigned i) {
      if constexpr (is_held<Left>) {
        each_slot(count, [&](unsigned k) { to[i * count + k] = left.own(top + i, step * count + k); });
      } else {
        each_slot(count / run, [&](unsigned n) {
          left.read({share_.own.row, share_.lane_column * run},
                    {share_.row_offset(top + i), step * depth_ + n * run * share_.lane_columns}, {1, run},
                    pads_factors(),
                    [&](unsigned, unsigned k, const T& value) { to[i * count + n * run + k] = value; });
        });
      }
    });
  }

  void read_right(const Right& right, unsigned block, unsigned step, T* to) const {
    const auto form = static_cast<RightForm>(ask_unit(MatrixQuery::right_form, type));
    const unsigned first = step * depth_, left = block * share_.block_columns(), row = share_.lane_row;
    const unsigned run = term_run();
    const unsigned column = form == RightForm::by_column
                                ? row
                                : row % share_.lane_columns * share_.run + row / share_.lane_columns;
    const bool as_sums = form == RightForm::as_sums;
    const TilePlace own = as_sums ? TilePlace{row, share_.own.column}
                                  : TilePlace{share_.lane_column * run, share_.corner.column + column};
    const TilePlace size = as_sums ? TilePlace{1, run} : TilePlace{run, 1};
    each_slot(lane_terms() / run, [&](unsigned n) {
      right.read(own, {first + n * run * share_.lane_columns, left}, size, pads_factors(),
                 [&](unsigned k, unsigned j, const T& value) { to[n * run + k + j] = value; });
    });
  }

  void by_unit(const Left& left, const Right& right) const {
    if constexpr (type != MatrixType::other) {
      bool in_pairs = false;
      if constexpr (InLocalTile<Right>)
        in_pairs = share_.column_blocks % 2 == 0 && loads_at_once<decltype(right.transposed())>();
      const unsigned together = in_pairs ? 2 : 1;
      each_slot(steps_over(terms, depth_), [&](unsigned step) {
        Fragment a[most_rows / 8];
        each_slot(share_.row_blocks, [&](unsigned block) { read_left(left, block, step, a[block].values); });
        each_slot(share_.column_blocks / together, [&](unsigned pair) {
          Fragment b;
          if (!in_pairs) {
            read_right(right, pair, step, b.values);
          } else if constexpr (InLocalTile<Right>) {
            load_at_once(right.transposed(), share_.corner.column,
                         {pair * 2 * share_.block_columns(), step * depth_}, b.values);
          }
          each_slot(together, [&](unsigned n) {
            each_slot(share_.row_blocks, [&](unsigned block) {
              Sum* const sums =
                  sums_ + share_.slot(block * share_.rows_in_block(), (pair * together + n) * share_.run);
              kiln_matrix_step(type, sums, share_.columns, a[block].values, b.values + n * lane_terms());
            });
          });
        });
      });
    }
  }

  Sum* sums_;
  TileShare<shape> share_;
  /// The terms of one instruction, or 0.
  unsigned depth_ = 0;
};

}  // namespace detail
}  // namespace kiln

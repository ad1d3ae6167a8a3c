// What the GPU bodies of a product share, and the two in which an item has one quad of the result.
#pragma once

#include "kiln/detail/algorithms/product/finish.hpp"
#include "kiln/detail/algorithms/product/plan.hpp"
#include "kiln/detail/expression/math.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

/// The closure of every body.
template <class T, class Finish>
struct GpuProduct {
  using Element = T;
  using Sum = ProductSum<T>;
  using Out = typename Finish::Result;
  static constexpr bool is_scaled = std::same_as<Finish, Scaling<Sum, Out>>;
  /// The numbers of the operands.
  static constexpr int of_c = Finish::operands, of_a = of_c + 1, of_b = of_c + 2;
  using At = Offsets<of_c + 3>;

  /// The work of one tile.
  struct Share {
    /// Of its matrices.
    At origin;
    Index top, left, terms;
    /// The first term of its first line of each factor.
    const T *a, *b;
    /// Where its matrix starts among the partial sums, in quads.
    Index partial;
    bool is_needed;
  };

  Finish finish;
  Out* c;
  ProductPlan plan{};
  At row_strides{}, column_strides{};
  Nest<of_c + 3> stack{};

  ProductToFill to_fill() { return {plan, row_strides.of, column_strides.of, stack.to_fill()}; }

  static Sum widened(const T& element, [[maybe_unused]] const Factor& factor) {
    if constexpr (Complex<T>) {
      return {element.real(), factor.conjugate ? -element.imag() : element.imag()};
    } else {
      return static_cast<Sum>(element);
    }
  }

  const T* start_of(const Factor& factor, Index offset, Index line, Index term) const {
    return static_cast<const T*>(factor.data) +
           (offset + line * factor.line_stride + term * factor.term_stride);
  }

  Share share_of(std::uint32_t tile) const {
    const std::uint32_t in_band = plan.band.take(tile);
    const Index left = Index{plan.across.take(tile)} * plan.tile_columns;
    const Index top = Index{plan.bands.take(tile) * plan.band_tiles + in_band} * plan.tile_rows;
    const Index split = plan.splits.take(tile);
    const Index first = split * plan.split_terms;
    const At origin = stack.locate(tile);
    const bool is_outside = (plan.triangle > 0 && left >= top + plan.tile_rows) ||
                            (plan.triangle < 0 && top >= left + plan.tile_columns);
    return {origin,
            top,
            left,
            lesser(plan.split_terms, plan.terms - first),
            start_of(plan.a, origin.of[of_a], top, first),
            start_of(plan.b, origin.of[of_b], left, first),
            split * plan.split_quads + tile * plan.rows * row_quads(),
            top < plan.rows && !is_outside};
  }

  /// Writes the results of four sums of a row, of which at least one is inside the matrix.
  void store(const At& origin, Index row, Index column, const Sum* sums) const {
    const At first = origin.advanced(row, row_strides).advanced(column, column_strides);
    const int count = at_most(plan.columns - column, 4);
    Fetched fetched;
    finish.fetch(fetched, c, first, column_strides, count, plan.packs_results);
    write(c + first.of[of_c], sums, fetched, count, plan.packs_results);
  }

  /// The same for a square of 4 by 4 sums at some place in a group's tile, which may be outside the matrix,
  /// and whose sums may be partial. It spoils `sums`.
  void deliver(const Share& share, int down, int across, Sum* sums) const {
    const Index top = share.top + down, column = share.left + across;
    if (column >= plan.columns) return;
    if (plan.packs_squares && top + 4 <= plan.rows && column + 4 <= plan.columns) {
      const At first = share.origin.advanced(top, row_strides).advanced(column, column_strides);
      Fetched fetched[4];
      unroll<4>([&](int n) {
        finish.fetch(fetched[n], c, first.advanced(n, row_strides), column_strides, 4, true);
      });
      unroll<4>([&](int n) {
        write(c + first.advanced(n, row_strides).of[of_c], sums + 4 * n, fetched[n], 4, true);
      });
      return;
    }
    KILN_DETAIL_UNROLL(1)
    for (Index row = top; row < lesser(top + 4, plan.rows); ++row) {
      if (plan.split_count == 1) {
        store(share.origin, row, column, sums);
      } else {
        detail::store_quad(
            static_cast<Sum*>(plan.partials) + (4 * (share.partial + row * row_quads()) + column), sums);
      }
      // An index that is not a constant would take the sums out of their registers.
      unroll<12>([&](int n) { sums[n] = sums[n + 4]; });
    }
  }

  Index row_quads() const { return (plan.columns + 3) >> 2; }

 private:
  using Fetched = typename Finish::Fetched;

  void write(Out* to, const Sum* sums, const Fetched& fetched, int count, bool is_packed) const {
    Slots<Out, 4> results;
    // The places past the edge repeat the first, so that a fused function sees no values that do not exist.
    unroll<4>([&](int k) {
      if constexpr (Complex<Sum>) {
        const Sum own = sums[k], first = sums[0];
        const auto real = k < count ? own.real() : first.real(), imag = k < count ? own.imag() : first.imag();
        results.values[k] = finish(Sum(real, imag), fetched, k);
      } else {
        results.values[k] = finish(k < count ? Sum{sums[k]} : Sum{sums[0]}, fetched, k);
      }
    });
    if constexpr (Number<Out>) {
      if (is_packed && count == 4) return detail::store_quad(to, results.values);
    }
    unroll<4>([&](int k) {
      if (k < count) to[k * column_strides.of[of_c]] = results.values[k];
    });
  }
};

/// For tiny matrices, and for few terms. It needs no local memory and no barrier.
template <class Base>
struct DirectProduct : Base {
  using T = typename Base::Element;
  using Sum = typename Base::Sum;
  using Base::plan;

  void operator()() const {
    Index number = current_item().global(0);
    if (number >= plan.split_quads) return;
    const Index column = 4 * plan.row_quads.take(number);
    const Index row = plan.matrix_rows.take(number);
    const auto origin = this->stack.locate(number);
    const T* from_a = this->start_of(plan.a, origin.of[Base::of_a], row, 0);
    const T* from_b = this->start_of(plan.b, origin.of[Base::of_b], column, 0);
    const int columns = at_most(plan.columns - column, 4);
    Sum sums[4] = {};
    KILN_DETAIL_UNROLL(1)
    for (int left = static_cast<int>(plan.terms); left > 0; left -= 4) {
      Quad<T> a, b[4];
      a.load(from_a, plan.a.term_stride, left, plan.a.is_packed);
      if (plan.b.is_packed && columns == 4 && left >= 4) {
        unroll<4>([&](int k) { b[k].load_packed(from_b + k * plan.b.term_stride); });
      } else {
        unroll<4>([&](int k) {
          b[k].load_spaced(from_b + k * plan.b.term_stride, plan.b.line_stride, k < left ? columns : 0);
        });
      }
      unroll<16>([&](int n) {
        sums[n % 4] = detail::multiply_add(Base::widened(a[n / 4], plan.a),
                                           Base::widened(b[n / 4][n % 4], plan.b), sums[n % 4]);
      });
      from_a += 4 * plan.a.term_stride;
      from_b += 4 * plan.b.term_stride;
    }
    this->store(origin, row, column, sums);
  }
};

template <class Sum>
void add_quad(Sum* sums, const Sum* terms, Index stride = 1, int count = 4) {
  Quad<Sum> quad;
  quad.load(terms, stride, count, stride == 1);
  unroll<4>([&](int k) { sums[k] = static_cast<Sum>(Add{}(sums[k], quad[k])); });
}

/// Leaves the total of the sums of `sharers` items, which are `apart` in the group, in the first of them.
template <class Sum>
void add_shares(const Item<1>& item, Sum* sums, int sharer, int sharers, int apart) {
  Sum* const own = dynamic_local<Sum>(item) + 4 * item.local(0);
  KILN_DETAIL_UNROLL(1)
  for (int half = sharers / 2; half > 0; half /= 2) {
    if (sharer >= half && sharer < 2 * half) detail::store_quad(own, sums);
    item.barrier();
    if (sharer < half) detail::add_quad(sums, own + 4 * half * apart);
  }
}

/// Adds the partial sums of a product whose terms were split, always in the same order.
template <class Base>
struct ProductTotals : Base {
  using Sum = typename Base::Sum;
  using Base::plan;

  void operator()() const {
    const Item<1> item = current_item();
    const auto index = static_cast<int>(item.local(0));
    const int sharers = 1 << plan.sharing_bits;
    const int width = static_cast<int>(item.group_size()) >> plan.sharing_bits;
    const int sharer = index / width;
    Index number = item.group(0) * width + (index & (width - 1));
    const bool is_inside = number < plan.split_quads;
    const Sum* const partials = static_cast<const Sum*>(plan.partials) + 4 * number;
    const Index column = 4 * plan.row_quads.take(number);
    const Index row = plan.matrix_rows.take(number);
    const Index splits = is_inside ? plan.split_count : 0, apart = 4 * plan.split_quads;
    Sum sums[4] = {};
    if (plan.triangle != 0 && column > (row | (plan.tile_rows - 1))) {
      // The result is symmetric, and only the tile across the diagonal was computed.
      const Index pitch = 4 * this->row_quads();
      KILN_DETAIL_UNROLL(1)
      for (Index split = sharer; split < splits; split += sharers) {
        detail::add_quad(sums, partials + (split * apart + (column - row) * (pitch - 1)), pitch,
                         at_most(plan.columns - column, 4));
      }
    } else {
      KILN_DETAIL_UNROLL(4)
      for (Index split = sharer; split < splits; split += sharers)
        detail::add_quad(sums, partials + split * apart);
    }
    detail::add_shares(item, sums, sharer, sharers, width);
    if (sharer != 0 || !is_inside) return;
    this->store(this->stack.locate(number), row, column, sums);
  }
};

}  // namespace kiln::detail::inline KILN_DETAIL_MODE

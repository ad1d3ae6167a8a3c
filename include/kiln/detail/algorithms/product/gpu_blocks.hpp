// The GPU body of a product in ordinary arithmetic. Each item has a block of sums in its registers.
//
// The host chooses how a group's items are arranged, so one kernel serves square, tall, thin and small tiles,
// and factors with any strides. While a group multiplies one pair of panels in local memory, the next is on
// its way into the items' registers.
#pragma once

#include "kiln/detail/algorithms/product/gpu.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

/// `local + index`, in a form that the optimizer does not widen to pointers of 64 bits.
template <class Sum>
Sum* in_local(Sum* local, int index) {
  return reinterpret_cast<Sum*>(reinterpret_cast<unsigned char*>(local) +
                                static_cast<unsigned>(index) * unsigned{sizeof(Sum)});
}

/// One item's part in copying a factor to local memory, panel after panel.
template <class Base, int quads>
class PanelCopy {
 public:
  using T = typename Base::Element;
  using Sum = typename Base::Sum;

  /// The group has `lines` lines from `first` on. In local memory a line's terms are `pitch` apart.
  PanelCopy(const Factor& factor, const PanelPlan& panel, int index, const T* first, int lines, int pitch)
      : factor_(factor),
        panel_(panel),
        pitch_(pitch),
        lines_(lines),
        along_(4 * (index & ((1 << panel.quad_bits) - 1))),
        row_(index >> panel.quad_bits) {
    const int line = factor.along_terms ? row_ : along_, term = factor.along_terms ? along_ : row_;
    source_ = first + (line * factor.line_stride + term * factor.term_stride);
    place_ = panel.start + (term >> 2) * panel.slab + (term & 3) * pitch + line;
  }

  /// Goes on to the next panel, or to the first of the group's next matrix.
  void advance(bool to_next_matrix) {
    source_ += to_next_matrix ? panel_.to_next_matrix : panel_.to_next_panel;
  }

  /// Starts loading the panel, of which `terms` are inside the factor.
  void fetch(int terms) {
    const int count = (factor_.along_terms ? terms : lines_) - along_;
    const int rows = (factor_.along_terms ? lines_ : terms) - row_;
    // Items past the edge take the way of their neighbours. Taking the other, they would wait for those
    // loads.
    if (factor_.is_packed && (count >= 4 || count <= 0)) {
      unroll<quads>([&](int k) {
        held_[k].clear();
        if (count > 0 && k * panel_.row_step < rows) held_[k].load_packed(source_ + k * panel_.source_step);
      });
    } else {
      const Index stride = factor_.along_terms ? factor_.term_stride : factor_.line_stride;
      unroll<quads>([&](int k) {
        held_[k].load_spaced(source_ + k * panel_.source_step, stride,
                             k * panel_.row_step < rows ? count : 0);
      });
    }
  }

  void put(Sum* local, int pair) const {
    const auto each_quad = [&](const auto& store) {
      unroll<quads>([&](int k) {
        Sum values[4];
        unroll<4>([&](int n) { values[n] = Base::widened(held_[k][n], factor_); });
        if (row_ + k * panel_.row_step < panel_.quad_rows)
          store(pair + place_ + k * panel_.place_step, values);
      });
    };
    if (factor_.along_terms) {
      each_quad([&](int to, const Sum* values) {
        unroll<4>([&](int n) { *in_local(local, to + n * pitch_) = values[n]; });
      });
    } else {
      each_quad([&](int to, const Sum* values) { detail::store_quad(in_local(local, to), values); });
    }
  }

 private:
  const Factor& factor_;
  const PanelPlan& panel_;
  const int pitch_, lines_;
  /// Where the item's first quad is: along its direction and across it, in the factor, and in local memory.
  const int along_, row_;
  const T* source_;
  int place_;
  Quad<T> held_[quads];
};

/// The squares of a large block interleave with those of 3 other items down the tile, and of 7 across it.
template <class Base, BlockShape shape>
struct BlockProduct : Base {
  using Sum = typename Base::Sum;
  using Base::plan;

  static constexpr bool is_large = shape.is_large();
  static constexpr int squares = shape.tall * shape.wide;
  using Copy = PanelCopy<Base, shape.quads>;

  /// The first row of an item's square, given where it would be if each item had one. Likewise its column.
  static int row_of(int row, int square) { return (row & ~15) * shape.tall + 16 * square + (row & 15); }
  static int column_of(int column, int square) {
    return (column & ~31) * shape.wide + 32 * square + (column & 31);
  }

  void operator()() const {
    limit_registers<shape.registers>();
    const Item<1> item = current_item();
    auto share = this->share_of(static_cast<std::uint32_t>(item.group(0)));
    if (!share.is_needed) return;
    const BlockPlan& blocks = plan.blocks;
    const auto index = static_cast<int>(item.local(0));
    const int a_pitch = is_large ? large_block_pitch : plan.tile_rows;
    const int b_pitch = is_large ? large_block_pitch : plan.tile_columns;
    Copy a(plan.a, blocks.a, index, share.a, at_most(plan.rows - share.top, plan.tile_rows), a_pitch);
    Copy b(plan.b, blocks.b, index, share.b, at_most(plan.columns - share.left, plan.tile_columns), b_pitch);

    // Items form squares of two by two, since local memory serves a quad to such neighbours in one step.
    const int pair_bit = is_large || blocks.down_bits > 0 ? 1 : 0;
    const int x = index >> pair_bit & ((1 << blocks.across_bits) - 1);
    const int y =
        ((index >> blocks.across_bits & ~pair_bit) | (index & pair_bit)) & ((1 << blocks.down_bits) - 1);
    const int slice = is_large ? 0 : index >> (blocks.across_bits + blocks.down_bits);
    const int slices = is_large ? 1 : blocks.slices;

    Sum* const local = dynamic_local<Sum>(item);
    // The host keeps a group's terms within 31 bits.
    const auto all = static_cast<int>(share.terms), first = lesser32(all, blocks.depth);
    a.fetch(first), b.fetch(first);
    KILN_DETAIL_UNROLL(1)
    for (std::uint32_t tile = static_cast<std::uint32_t>(item.group(0)) + plan.groups;; tile += plan.groups) {
      // Large blocks leave no registers for fetching the next matrix while this one is delivered.
      const bool has_next = !is_large && tile < plan.tiles;
      Slots<Sum[16], squares> room;
      Sum(*const sums)[16] = room.values;
      unroll<squares * 16>([&](int n) { sums[n / 16][n % 16] = Sum{}; });
      int pair = 0, left = all;
      KILN_DETAIL_UNROLL(1)
      do {
        a.put(local, pair), b.put(local, pair);
        item.barrier();
        const int terms = lesser32(left, blocks.depth);
        left -= blocks.depth;
        a.advance(!is_large && left <= 0), b.advance(!is_large && left <= 0);
        const int next = left > 0 ? lesser32(left, blocks.depth) : first;
        if (left > 0 || has_next) a.fetch(next), b.fetch(next);
        int in_a = pair + slice * blocks.a.slab + row_of(4 * y, 0);
        int in_b = pair + blocks.b.start + slice * blocks.b.slab + column_of(4 * x, 0);
        // Slices past the last term add zeros, so that all items go round together.
        int term = 0;
        KILN_DETAIL_UNROLL(1)
        do {
          unroll<4>([&](int k) {
            if constexpr (is_large) {
              add_term(sums, in_local(local, in_a) + k * a_pitch, in_local(local, in_b) + k * b_pitch);
            } else {
              add_term(sums, in_local(local, in_a + k * a_pitch), in_local(local, in_b + k * b_pitch));
            }
          });
          in_a += slices * blocks.a.slab;
          in_b += slices * blocks.b.slab;
        } while ((term += 4 * slices) < terms);
        if (blocks.second_pair == 0 || (!is_large && left <= 0)) item.barrier();
        pair = blocks.second_pair - pair;
      } while (left > 0);
      if constexpr (!is_large) add_slices(item, slice, sums[0]);
      if (slice == 0) deliver_all(share, sums, 4 * y, 4 * x);
      if (!has_next) return;
      share.origin = share.origin.advanced(plan.matrices_apart, this->stack.strides[1]);
    }
  }

 private:
  static void add_term(Sum (*sums)[16], const Sum* from_a, const Sum* from_b) {
    Quad<Sum> a[shape.tall], b[shape.wide];
    unroll<shape.tall>([&](int k) { a[k].load_packed(from_a + row_of(0, k)); });
    unroll<shape.wide>([&](int k) { b[k].load_packed(from_b + column_of(0, k)); });
    unroll<4 * shape.tall>([&](int i) {
      unroll<4 * shape.wide>([&](int j) {
        Sum& sum = sums[i / 4 * shape.wide + j / 4][i % 4 * 4 + j % 4];
        sum = detail::multiply_add(a[i / 4][i % 4], b[j / 4][j % 4], sum);
      });
    });
  }

  /// Leaves the totals of all slices in the items of the first.
  void add_slices(const Item<1>& item, int slice, Sum* sums) const {
    const BlockPlan& blocks = plan.blocks;
    if (blocks.slices == 1) return;
    Sum* const local = dynamic_local<Sum>(item);
    const int own = 4 * static_cast<int>(item.local(0)), row = 4 * static_cast<int>(item.group_size());
    KILN_DETAIL_UNROLL(1)
    for (int half = blocks.slices / 2; half > 0; half /= 2) {
      if (slice >= half && slice < 2 * half)
        unroll<4>([&](int n) { detail::store_quad(in_local(local, own + n * row), sums + 4 * n); });
      item.barrier();
      const int other = own + (4 * half << (blocks.across_bits + blocks.down_bits));
      if (slice < half)
        unroll<4>([&](int n) { detail::add_quad(sums + 4 * n, in_local(local, other + n * row)); });
    }
    item.barrier();
  }

  /// One square at a time, so that a fused expression is compiled only for one.
  void deliver_all(const typename Base::Share& share, const Sum (*sums)[16], int row, int column) const {
    KILN_DETAIL_UNROLL(1)
    for (int square = 0; square < squares; ++square) {
      Slots<Sum, 16> chosen;
      unroll<16>([&](int n) { chosen.values[n] = Sum{}; });
      unroll<squares>([&](int each) {
        if (each == square) unroll<16>([&](int n) { chosen.values[n] = sums[each][n]; });
      });
      this->deliver(share, row_of(row, square / shape.wide), column_of(column, square % shape.wide),
                    chosen.values);
    }
  }
};

}  // namespace kiln::detail::inline KILN_DETAIL_MODE

// The GPU body of a vector times a matrix. It reads each element of the matrix once, straight into registers.
#pragma once

#include "kiln/detail/algorithms/product/gpu.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

/// Some items share each quad of the result, and take squares of its 4 lines by 4 terms in turn.
template <class Base>
struct VectorProduct : Base {
  using T = typename Base::Element;
  using Sum = typename Base::Sum;
  using Base::plan;

  static constexpr int squares = squares_in_flight(sizeof(T));

  void operator()() const {
    const Item<1> item = current_item();
    const auto index = static_cast<int>(item.local(0));
    const int sharers = 1 << plan.sharing_bits,
              width = static_cast<int>(item.group_size()) >> plan.sharing_bits;
    // Neighbouring items read neighbouring quads.
    const bool along_terms = plan.b.along_terms;
    const int sharer = along_terms ? index & (sharers - 1) : index / width;
    Index group = item.group(0);
    const Index split = plan.splits.take(group);
    const Index quad = group * width + (along_terms ? index >> plan.sharing_bits : index & (width - 1));
    Index number = quad;
    const Index column = 4 * plan.row_quads.take(number);
    const bool is_inside = quad < plan.split_quads;
    const auto origin = this->stack.locate(is_inside ? number : 0);
    const Index first = split * plan.split_terms + 4 * sharer;
    const Index end = lesser((split + 1) * plan.split_terms, plan.terms);

    Sum sums[4] = {};
    if (is_inside) {
      add_terms(sums, this->start_of(plan.a, origin.of[Base::of_a], 0, first),
                this->start_of(plan.b, origin.of[Base::of_b], column, first), static_cast<int>(end - first),
                4 * sharers, at_most(plan.columns - column, 4));
    }
    detail::add_shares(item, sums, sharer, sharers, along_terms ? 1 : width);
    if (sharer != 0 || !is_inside) return;
    if (plan.split_count == 1) return this->store(origin, 0, column, sums);
    detail::store_quad(static_cast<Sum*>(plan.partials) + 4 * (split * plan.split_quads + quad), sums);
  }

 private:
  struct Square {
    Quad<T> a, b[4];
  };

  /// The item's squares are `step` terms apart, and `left` terms remain from its first.
  void add_terms(Sum* sums, const T* from_a, const T* from_b, int left, int step, int lines) const {
    const Factor &a = plan.a, &b = plan.b;
    const Index within = b.along_terms ? b.term_stride : b.line_stride;
    const Index apart = b.along_terms ? b.line_stride : b.term_stride;
    const auto advance = [&] {
      from_a += step * a.term_stride, from_b += step * b.term_stride, left -= step;
    };
    KILN_DETAIL_UNROLL(1)
    while (a.is_packed && b.is_packed && lines == 4 && left >= (squares - 1) * step + 4) {
      Square held[squares];
      unroll<squares>([&](int n) {
        held[n].a.load_packed(from_a);
        unroll<4>([&](int k) { held[n].b[k].load_packed(from_b + k * apart); });
        advance();
      });
      add_squares<squares>(sums, held);
    }
    KILN_DETAIL_UNROLL(1)
    while (left > 0) {
      const int count = b.along_terms ? left : lines, quads = b.along_terms ? lines : left;
      Square held;
      held.a.load(from_a, a.term_stride, left, a.is_packed);
      if (b.is_packed && count >= 4 && quads >= 4) {
        unroll<4>([&](int k) { held.b[k].load_packed(from_b + k * apart); });
      } else {
        unroll<4>([&](int k) { held.b[k].load_spaced(from_b + k * apart, within, k < quads ? count : 0); });
      }
      add_squares<1>(sums, &held);
      advance();
    }
  }

  template <int count>
  void add_squares(Sum* sums, const Square* held) const {
    const auto add = [&](const auto& element_of) {
      unroll<16 * count>([&](int n) {
        const Square& square = held[n / 16];
        const int term = n / 4 % 4, line = n % 4;
        sums[line] = detail::multiply_add(Base::widened(square.a[term], plan.a),
                                          Base::widened(element_of(square, term, line), plan.b), sums[line]);
      });
    };
    if (plan.b.along_terms)
      return add([](const Square& square, int term, int line) { return square.b[line][term]; });
    add([](const Square& square, int term, int line) { return square.b[term][line]; });
  }
};

}  // namespace kiln::detail::inline KILN_DETAIL_MODE

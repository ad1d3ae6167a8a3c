// The GPU body of a product on matrix units. A group holds one `Tile` of sums.
#pragma once

#include "kiln/detail/algorithms/product/gpu.hpp"
#include "kiln/group/tile.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

/// The stages of a `LocalTile`, in memory that later holds the sums.
template <class T, int M, int N, int stages, bool has_dense_rows>
struct BorrowedStages {
  static constexpr int stage_count = stages;

  WholeStage<T, M, N, has_dense_rows ? Major::row : Major::column> operator[](int stage) const {
    return {first + static_cast<unsigned>(stage) * (M * N), {}};
  }

  T* first;
};

template <class Base, UnitShape shape>
struct UnitProduct : Base {
  using T = typename Base::Element;
  using Sum = typename Base::Sum;
  using Share = typename Base::Share;
  using Base::plan;

  static constexpr int rows = shape.rows, columns = shape.columns, depth = shape.depth;
  static constexpr Precision precision = std::same_as<T, float> ? Precision::tf32 : Precision::full;
  using Sums = Tile<Sum, rows, columns, shape.items, shape.across>;
  using StoredSums = WholeStage<Sum, rows, columns, Major::row>;

  void operator()() const {
    // With no unit for the type the kernel is empty, which the host sees by its local memory.
    if (ask_unit(MatrixQuery::depth, matrix_type<T, Sum>(precision)) == 0) return;
    const Item<1> item = current_item();
    const Share share = this->share_of(static_cast<std::uint32_t>(item.group(0)));
    if (!share.is_needed) return;
    const Local<AlignedBytes<16>, shape.local_bytes(sizeof(T)) / 16> memory(item);
    Sums sums(item);
    unroll<4>([&](auto form) {
      constexpr bool a_along_terms = (form & 1) != 0, b_along_terms = (form & 2) != 0;
      if constexpr (reads_any_form(sizeof(T)) || (a_along_terms && b_along_terms)) {
        if (!reads_any_form(sizeof(T)) ||
            (plan.a.along_terms == a_along_terms && plan.b.along_terms == b_along_terms))
          multiply<a_along_terms, b_along_terms>(item, share, reinterpret_cast<T*>(memory.data()), sums);
      }
    });
    const StoredSums stored(reinterpret_cast<Sum*>(memory.data()), {});
    sums.store(stored);
    item.barrier();
    deliver_all(static_cast<unsigned>(item.local(0)), share, stored);
  }

 private:
  template <bool a_along_terms, bool b_along_terms>
  void multiply(const Item<1>& item, const Share& share, T* memory, Sums& sums) const {
    const BorrowedStages<T, rows, depth, shape.stages, a_along_terms> a{memory};
    const BorrowedStages<T, depth, columns, shape.stages, !b_along_terms> b{memory +
                                                                            shape.stages * rows * depth};
    sums.template multiply_add<precision>(
        item, a, b, (share.terms + depth - 1) / depth, [&](Index step, const auto& to_a, const auto& to_b) {
          const Index first = step * depth;
          to_a.fetch(item, lines_of<rows, a_along_terms>(plan.a, share.a, plan.rows - share.top, first,
                                                         share.terms));
          to_b.transposed().fetch(item, lines_of<columns, b_along_terms>(
                                            plan.b, share.b, plan.columns - share.left, first, share.terms));
        });
  }

  /// The host has seen to it that a factor of narrower elements than 8 bytes is dense and aligned along the
  /// given axis. Saying so leaves the kernel only the fast ways to fetch.
  template <int count, bool along_terms>
  static Window<const T, count, depth> lines_of(const Factor& factor, const T* start, Index lines,
                                                Index first, Index terms) {
    if constexpr (sizeof(T) == 8)
      return {start, {0, lines, factor.line_stride}, {first, terms, factor.term_stride}};
    constexpr Index chunks = ~Index{chunk_elements<T> - 1};
    return {static_cast<const T*>(__builtin_assume_aligned(start, 16)),
            {0, lines, along_terms ? factor.line_stride & chunks : 1},
            {first, terms, along_terms ? 1 : factor.term_stride & chunks}};
  }

  /// Each item takes the same quad of every so many rows.
  void deliver_all(unsigned index, const Share& share, const StoredSums& stored) const {
    constexpr unsigned row_quads = columns / 4, step = shape.items / row_quads;
    const unsigned top = index / row_quads, left = index % row_quads * 4;
    const auto each_quad = [&](unsigned row, const auto& use) {
      Sum quad[4];
      stored.read({row, left}, {}, {1, 4}, false,
                  [&](unsigned, unsigned k, const Sum& sum) { quad[k] = sum; });
      use(quad);
    };
    if (plan.packs_results && plan.split_count == 1 && !this->finish.reads_old() &&
        share.top + rows <= plan.rows && share.left + columns <= plan.columns) {
      auto at = share.origin.advanced(share.top + top, this->row_strides)
                    .advanced(share.left + left, this->column_strides);
      KILN_DETAIL_UNROLL(4)
      for (unsigned n = 0; n < rows / step; ++n, at = at.advanced(step, this->row_strides))
        each_quad(top + n * step, [&](const Sum* quad) { this->store_whole(at, quad); });
      return;
    }
    KILN_DETAIL_UNROLL(1)
    for (unsigned row = top; row < rows; row += step)
      each_quad(row, [&](const Sum* quad) {
        this->deliver(share, static_cast<int>(row), static_cast<int>(left), quad);
      });
  }
};

}  // namespace kiln::detail::inline KILN_DETAIL_MODE

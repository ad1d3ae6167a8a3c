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

/// `LocalTile::fetch` for what the host has seen to: dense rows, which are aligned to chunks unless their
/// elements take 8 bytes. That makes it a fraction of the code.
template <unsigned items, class Stage, class T>
void fetch_rows(unsigned index, const Stage& to, const T* first, Index stride, int rows, int columns,
                bool is_aligned) {
  constexpr unsigned chunk = chunk_elements<T>, row_chunks = Stage::columns / chunk,
                     step = items / row_chunks;
  const TilePlace own{index / row_chunks, index % row_chunks * chunk};
  const T* const from = first + (own.row * stride + own.column);
  const auto each_chunk = [&](const auto& copy) {
    each_slot(Stage::rows / step, [&](unsigned n) {
      const int length =
          static_cast<int>(own.row + n * step) < rows ? columns - static_cast<int>(own.column) : 0;
      copy(to.address(own, {n * step, 0}), from + n * step * stride,
           static_cast<unsigned>(length > 0 ? lesser32(length, chunk) : 0));
    });
  };
  if constexpr (sizeof(T) == 8) {
    if (!is_aligned) {
      return each_chunk([](T* place, const T* source, unsigned present) {
        unroll<2>([&](unsigned k) { detail::start_copy<1>(place + k, source + k, k < present ? 1 : 0); });
      });
    }
  }
  if (rows >= Stage::rows && columns >= Stage::columns)
    return each_chunk(
        [](T* place, const T* source, unsigned) { detail::start_copy<chunk>(place, source, chunk); });
  each_chunk(
      [](T* place, const T* source, unsigned present) { detail::start_copy<chunk>(place, source, present); });
}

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
    if constexpr (shape.registers < 255) limit_registers<shape.registers>();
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
    if constexpr (Base::is_scaled) {
      if (store_directly(share, sums)) return;
    }
    const StoredSums stored(reinterpret_cast<Sum*>(memory.data()), {});
    sums.store(stored);
    item.barrier();
    const auto index = static_cast<unsigned>(item.local(0));
    constexpr unsigned row_quads = columns / 4;
    const unsigned left = index % row_quads * 4;
    KILN_DETAIL_UNROLL(1)
    for (unsigned top = index / row_quads * 4; top < rows; top += shape.items / row_quads * 4) {
      Sum square[16];
      stored.read({top, left}, {}, {4, 4}, false,
                  [&](unsigned i, unsigned j, const Sum& sum) { square[4 * i + j] = sum; });
      this->deliver(share, static_cast<int>(top), static_cast<int>(left), square);
    }
  }

 private:
  /// Spares a whole tile the way through local memory, if its results need nothing but the sums.
  bool store_directly(const Share& share, const Sums& sums) const {
    using Out = typename Base::Out;
    constexpr Index chunk = chunk_elements<Out>;
    const Index stride = this->row_strides.of[Base::of_c];
    Out* const first = this->c + (share.origin.of[Base::of_c] + share.top * stride + share.left);
    if (!plan.packs_tiles || this->finish.beta != Sum{} || share.top + rows > plan.rows ||
        share.left + columns > plan.columns)
      return false;
    // With the alignment spelled out, only the fast way to store is compiled.
    const Window<Out, rows, columns> tile{
        static_cast<Out*>(__builtin_assume_aligned(first, 16)), {0, rows, stride & -chunk}, {0, columns, 1}};
    sums.store(tile, [&](const Sum& sum) { return detail::multiply_add(this->finish.alpha, sum, Sum{}); });
    return true;
  }

  template <bool a_along_terms, bool b_along_terms>
  void multiply(const Item<1>& item, const Share& share, T* memory, Sums& sums) const {
    const BorrowedStages<T, rows, depth, shape.stages, a_along_terms> a{memory};
    const BorrowedStages<T, depth, columns, shape.stages, !b_along_terms> b{memory +
                                                                            shape.stages * rows * depth};
    const auto index = static_cast<unsigned>(item.local(0));
    const int height = at_most(plan.rows - share.top, rows),
              width = at_most(plan.columns - share.left, columns);
    const auto terms = static_cast<int>(share.terms);
    sums.template multiply_add<precision>(
        item, a, b, (terms + depth - 1) / depth, [&](Index step, const auto& to_a, const auto& to_b) {
          const int first = static_cast<int>(step) * depth;
          fetch(index, to_a, plan.a, share.a, height, first, terms - first);
          fetch(index, to_b.transposed(), plan.b, share.b, width, first, terms - first);
        });
  }

  /// Fetches so many lines and terms, from the term `first` on. The rows of `to` are the lines.
  template <class Stage>
  static void fetch(unsigned index, const Stage& to, const Factor& factor, const T* start, int lines,
                    int first, int terms) {
    if constexpr (Stage::has_dense_rows) {
      detail::fetch_rows<shape.items>(index, to, start + first, factor.line_stride, lines, terms,
                                      factor.is_packed);
    } else {
      detail::fetch_rows<shape.items>(index, to.transposed(), start + first * factor.term_stride,
                                      factor.term_stride, terms, lines, factor.is_packed);
    }
  }
};

}  // namespace kiln::detail::inline KILN_DETAIL_MODE

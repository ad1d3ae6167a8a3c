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
/// elements take 8 bytes. That makes it a fraction of the code, and as fast at the edges of a matrix as
/// inside it.
template <unsigned items, class Stage, class T>
void fetch_rows(unsigned index, const Stage& to, const T* first, Index stride, int rows, int columns,
                bool is_aligned) {
  constexpr unsigned chunk = chunk_elements<T>, row_chunks = Stage::columns / chunk,
                     step = items / row_chunks;
  const TilePlace own{index / row_chunks, index % row_chunks * chunk};
  const T* const from = first + (own.row * stride + own.column);
  const int length = columns - static_cast<int>(own.column);
  const int height = length > 0 ? rows - static_cast<int>(own.row) : 0;
  const auto each_inside = [&](const auto& copy) {
    each_slot(Stage::rows / step, [&](unsigned n) {
      if (static_cast<int>(n * step) < height) copy(to.address(own, {n * step, 0}), from + n * step * stride);
    });
  };
  // Stores between the copies would slow those down.
  const bool is_cut = length < int{chunk};
  if (height <= static_cast<int>(Stage::rows - step) || is_cut) {
    constexpr AlignedBytes<16> zeros{};
    each_slot(Stage::rows / step, [&](unsigned n) {
      if (static_cast<int>(n * step) >= height)
        detail::copy_aligned<16>(to.address(own, {n * step, 0}), &zeros);
    });
  }
  if (!is_cut && (sizeof(T) < 8 || is_aligned)) {
    each_inside([](T* place, const T* source) { detail::start_chunk<T>(place, source); });
  } else if constexpr (sizeof(T) == 8) {
    each_inside([&](T* place, const T* source) {
      kiln::fetch<T>(place[0], source[0]);
      if (!is_cut) kiln::fetch<T>(place[1], source[1]);
    });
    if (is_cut) each_inside([](T* place, const T* /*source*/) { place[1] = 0; });
  } else {
    // An aligned chunk that starts in an array can be read to its end. What lies past the row is then
    // cleared.
    KILN_DETAIL_UNROLL(1)
    for (unsigned row = 0; static_cast<int>(row) < lesser32(height, Stage::rows); row += step) {
      alignas(16) std::uint32_t words[4];
      detail::copy_aligned<16>(words, from + row * stride);
      unroll<4>([&](int k) {
        const int bits = 8 * (length * int{sizeof(T)} - 4 * k);
        words[k] = bits <= 0 ? 0 : bits < 32 ? words[k] & ((1U << bits) - 1) : words[k];
      });
      detail::copy_aligned<16>(to.address({own.row + row, own.column}, {}), words);
    }
  }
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
      // Lines past the edge give sums that are dropped, so a chunk of them need not be cut.
      constexpr int chunk = chunk_elements<T>;
      if (sizeof(T) < 8) lines = (lines + chunk - 1) / chunk * chunk;
      detail::fetch_rows<shape.items>(index, to.transposed(), start + first * factor.term_stride,
                                      factor.term_stride, terms, lines, factor.is_packed);
    }
  }
};

}  // namespace kiln::detail::inline KILN_DETAIL_MODE

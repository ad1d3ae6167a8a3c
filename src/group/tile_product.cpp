// The product of tiles on a CPU. Blocks of sums stay in vector registers while the terms pass, as in Goto and
// van de Geijn, "Anatomy of High-Performance Matrix Multiplication", ACM TOMS 34(3), 2008.
#include <algorithm>
#include <cstring>
#include <string_view>
#include <utility>

#include "kiln/detail/abi/matrix.hpp"
#include "kiln/kernel/half.hpp"
#include "runtime/backends/cpu/instruction_set.hpp"

namespace kiln::detail {
namespace {

template <class T>
struct Matrix {
  T* data;
  Index row_stride, column_stride;

  T& operator()(Index row, Index column) const { return data[row * row_stride + column * column_stride]; }
  Matrix from(Index row, Index column) const { return {&(*this)(row, column), row_stride, column_stride}; }
};

template <class T, class Sum>
struct Product {
  Matrix<Sum> sums;
  Matrix<const T> left, right;
  Index rows, columns, terms;
};

/// So many terms of a panel of the right factor stay in the first cache.
constexpr Index panel_terms = 64;
constexpr Index most_block_rows = 6;
/// The rows of a left factor that are converted at a time.
constexpr Index strip_rows = 8 * most_block_rows;

/// `bytes` are those of a vector. All is inlined into the function that names the instruction set.
template <class Sum, int bytes>
struct Blocks {
  // NOLINTNEXTLINE(modernize-use-using): g++ drops the attribute from an alias of a dependent type.
  typedef Sum Vector __attribute__((vector_size(bytes)));
  static constexpr Index lanes = bytes / sizeof(Sum);
  /// Only the widest vectors come with 32 registers.
  static constexpr Index most_vectors = bytes == 64 ? 4 : 2;
  static constexpr Index width = most_vectors * lanes;

  template <int rows, int vectors>
  [[gnu::always_inline]] static void add_block(Matrix<Sum> sums, Matrix<const Sum> left,
                                               Matrix<const Sum> right, Index terms) {
    Vector held[rows][vectors];
#pragma GCC unroll 24
    for (int n = 0; n < rows * vectors; ++n)
      std::memcpy(&held[n / vectors][n % vectors], &sums(n / vectors, 0) + n % vectors * lanes, bytes);
    for (Index k = 0; k < terms; ++k) {
      Vector row[vectors];
#pragma GCC unroll 4
      for (int j = 0; j < vectors; ++j) std::memcpy(&row[j], &right(k, 0) + j * lanes, bytes);
#pragma GCC unroll 24
      for (int n = 0; n < rows * vectors; ++n)
        held[n / vectors][n % vectors] += left(n / vectors, k) * row[n % vectors];
    }
#pragma GCC unroll 24
    for (int n = 0; n < rows * vectors; ++n)
      std::memcpy(&sums(n / vectors, 0) + n % vectors * lanes, &held[n / vectors][n % vectors], bytes);
  }

  template <int vectors>
  [[gnu::always_inline]] static void add_blocks(Matrix<Sum> sums, Matrix<const Sum> left,
                                                Matrix<const Sum> right, Index rows, Index terms) {
    Index top = 0;
    for (; rows - top >= most_block_rows && rows - top != 8; top += most_block_rows)
      add_block<most_block_rows, vectors>(sums.from(top, 0), left.from(top, 0), right, terms);
    for (; rows - top >= 4; top += 4)
      add_block<4, vectors>(sums.from(top, 0), left.from(top, 0), right, terms);
    for (; top < rows; ++top) add_block<1, vectors>(sums.from(top, 0), left.from(top, 0), right, terms);
  }

  /// Zipping the first half of some vectors with the second, once for each bit of a lane's number, transposes
  /// them.
  template <std::size_t... n>
  [[gnu::always_inline]] static void transpose(Vector (&square)[lanes],
                                               std::index_sequence<n...> /*each_lane*/) {
#pragma GCC unroll 4
    for (Index round = 1; round < lanes; round *= 2) {
      Vector zipped[lanes];
#pragma GCC unroll 8
      for (Index i = 0; i < lanes / 2; ++i) {
        const Vector a = square[i], b = square[i + lanes / 2];
        zipped[2 * i] = __builtin_shufflevector(a, b, (n / 2 + n % 2 * lanes)...);
        zipped[2 * i + 1] = __builtin_shufflevector(a, b, (lanes / 2 + n / 2 + n % 2 * lanes)...);
      }
      std::memcpy(square, zipped, sizeof zipped);
    }
  }

  /// Fills a panel from dense columns, in whole squares.
  template <class T>
  [[gnu::always_inline]] static Matrix<const Sum> pack_columns(Sum* panel, Matrix<const T> source,
                                                               Index terms, Index columns) {
    for (Index left = 0; left < columns; left += lanes) {
      for (Index top = 0; top < terms; top += lanes) {
        Vector square[lanes];
        for (Index j = 0; j < lanes; ++j) {
          const T* const from = &source(top, left + j);
          Sum line[lanes];
          for (Index k = 0; k < lanes; ++k) line[k] = static_cast<Sum>(from[k]);
          std::memcpy(&square[j], line, bytes);
        }
        transpose(square, std::make_index_sequence<lanes>{});
        for (Index k = 0; k < lanes; ++k) std::memcpy(panel + (top + k) * width + left, &square[k], bytes);
      }
    }
    return {panel, width, 1};
  }

  /// `right` has dense rows of whole vectors, with at least `columns`.
  [[gnu::always_inline]] static void add_panel(Matrix<Sum> sums, Matrix<const Sum> left,
                                               Matrix<const Sum> right, Index rows, Index columns,
                                               Index terms) {
    if (columns == width) return add_blocks<most_vectors>(sums, left, right, rows, terms);
    Index first = 0;
    if (most_vectors > 2 && columns >= 2 * lanes) {
      add_blocks<2>(sums, left, right, rows, terms);
      first = 2 * lanes;
    }
    for (; first < columns; first += lanes) {
      Sum edge[strip_rows][lanes];
      const Index count = std::min(lanes, columns - first);
      for (Index i = 0; count < lanes && i < rows; ++i) {
        for (Index j = 0; j < lanes; ++j) edge[i][j] = j < count ? sums(i, first + j) : 0;
      }
      add_blocks<1>(count < lanes ? Matrix<Sum>{edge[0], lanes, 1} : sums.from(0, first), left,
                    right.from(0, first), rows, terms);
      for (Index i = 0; count < lanes && i < rows; ++i) std::copy_n(edge[i], count, &sums(i, first));
    }
  }
};

/// `source` as sums in dense rows of `pitch`, filled up with zeros to `padded` columns.
template <class Sum, class T>
[[gnu::always_inline]] inline Matrix<const Sum> pack(Sum* __restrict room, Index pitch,
                                                     Matrix<const T> source, Index rows, Index columns,
                                                     Index padded) {
  for (Index i = 0; i < rows; ++i) {
    Sum* const to = room + i * pitch;
    const T* const from = &source(i, 0);
    if (source.column_stride == 1) {
      for (Index j = 0; j < columns; ++j) to[j] = static_cast<Sum>(from[j]);
    } else {
      for (Index j = 0; j < columns; ++j) to[j] = static_cast<Sum>(from[j * source.column_stride]);
    }
    for (Index j = columns; j < padded; ++j) to[j] = 0;
  }
  return {room, pitch, 1};
}

template <int bytes, class T, class Sum>
[[gnu::always_inline]] inline void multiply(const Product<T, Sum>& product) {
  using Block = Blocks<Sum, bytes>;
  alignas(64) Sum strip[strip_rows * panel_terms];
  alignas(64) Sum panel[panel_terms * Block::width];
  for (Index first = 0; first < product.terms; first += panel_terms) {
    const Index terms = std::min(panel_terms, product.terms - first);
    for (Index top = 0; top < product.rows; top += strip_rows) {
      const Index rows = std::min(strip_rows, product.rows - top);
      Matrix<const Sum> left{};
      if constexpr (std::is_same_v<T, Sum>) {
        left = product.left.from(top, first);
      } else {
        left = pack(strip, panel_terms, product.left.from(top, first), rows, terms, terms);
      }
      for (Index column = 0; column < product.columns; column += Block::width) {
        const Index columns = std::min(Block::width, product.columns - column);
        const Index padded = (columns + Block::lanes - 1) / Block::lanes * Block::lanes;
        Matrix<const Sum> right{};
        if constexpr (std::is_same_v<T, Sum>) {
          if (product.right.column_stride == 1 && padded == columns)
            right = product.right.from(first, column);
        }
        if (product.right.row_stride == 1 && padded == columns && terms % Block::lanes == 0)
          right = Block::pack_columns(panel, product.right.from(first, column), terms, columns);
        if (right.data == nullptr)
          right = pack(panel, Block::width, product.right.from(first, column), terms, columns, padded);
        Block::add_panel(product.sums.from(top, column), left, right, rows, columns, terms);
      }
    }
  }
}

#if defined(__x86_64__)
template <class T, class Sum>
[[gnu::target("avx2,fma,f16c")]] void multiply_with_avx2(const Product<T, Sum>& product) {
  multiply<32>(product);
}

template <class T, class Sum>
[[gnu::target("avx512f,avx512bw,avx512dq,avx512vl,fma,f16c")]] void multiply_with_avx512(
    const Product<T, Sum>& product) {
  // Narrow tiles would leave half of each vector empty.
  product.columns * sizeof(Sum) <= 32 ? multiply_with_avx2(product) : multiply<64>(product);
}
#endif

template <class T, class Sum>
void multiply_with_best(const Product<T, Sum>& product) {
#if defined(__x86_64__)
  static const std::string_view richest = runtime::cpu::usable_instruction_sets().back();
  if (richest == "avx512") return multiply_with_avx512(product);
  if (richest == "avx2") return multiply_with_avx2(product);
#endif
  multiply<16>(product);
}

}  // namespace

extern "C" void kiln_matrix_routine(MatrixType type, void* sums, Index sums_stride, const void* left,
                                    Index left_row_stride, Index left_column_stride, const void* right,
                                    Index right_row_stride, Index right_column_stride, Index rows,
                                    Index columns, Index terms) noexcept {
  const auto run = [&]<class T, class Sum>(T, Sum) {
    multiply_with_best<T, Sum>({{static_cast<Sum*>(sums), sums_stride, 1},
                                {static_cast<const T*>(left), left_row_stride, left_column_stride},
                                {static_cast<const T*>(right), right_row_stride, right_column_stride},
                                rows,
                                columns,
                                terms});
  };
  switch (type) {
    case MatrixType::float16:
      return run(half{}, float{});
    case MatrixType::bfloat16:
      return run(bfloat16{}, float{});
    case MatrixType::float64:
      return run(double{}, double{});
    // Unsigned sums wrap round, as those of matrix units do.
    case MatrixType::int8:
      return run(std::int8_t{}, std::uint32_t{});
    case MatrixType::uint8:
      return run(std::uint8_t{}, std::uint32_t{});
    default:
      return run(float{}, float{});
  }
}

}  // namespace kiln::detail

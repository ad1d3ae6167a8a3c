// The items that work on one block of a matrix in local memory. On the CPU a team is one item.
#pragma once

#include <utility>

#include "kiln/kernel/atomic.hpp"
#include "kiln/kernel/library.hpp"
#include "kiln/linalg/kernels/arguments.hpp"
#include "kiln/linalg/kernels/numbers.hpp"

namespace kiln::detail::linalg::inline KILN_DETAIL_MODE {

/// A matrix in local memory.
template <class T>
struct Block {
  T& operator()(int row, int column) const { return data[row * row_stride + column * column_stride]; }

  T* data;
  int rows, columns, row_stride, column_stride = 1;
};

/// A group may hold several teams. They share its barriers, so all must pass the same number.
template <bool serial>
class JobTeam {
 public:
  explicit JobTeam(const Teams& teams) : item_(current_item()), size_(static_cast<int>(teams.size.value())) {
    auto place = static_cast<std::uint32_t>(item_.local(0));
    if constexpr (!serial) lane_ = static_cast<int>(teams.size.take(place));
    job_ = item_.group(0) * teams.per_group + place;
    is_spare_ = job_ >= teams.jobs;
    matrix_ = job_ = smaller(job_, teams.jobs - 1);
    part_ = teams.jobs_per_matrix.take(matrix_);
    local_ = dynamic_local<unsigned char>(item_) + place * teams.local_bytes;
  }

  const Item<1>& item() const { return item_; }
  int lane() const { return serial ? 0 : lane_; }
  int size() const { return serial ? 1 : size_; }
  Index job() const { return job_; }
  /// Which matrix of the batch the job belongs to, and which of that one's jobs it is.
  Index matrix() const { return matrix_; }
  Index part() const { return part_; }
  /// A team past the last job keeps the barriers company, and must leave alone the global memory that others
  /// write.
  bool is_spare() const { return !serial && is_spare_; }

  template <class T>
  T* local(int offset) const {
    return reinterpret_cast<T*>(local_ + offset);
  }

  void barrier() const {
    if constexpr (!serial) item_.barrier();
  }

  /// Sets the matrix's mark, if there are marks.
  void mark(int* marks, int value = 1) const {
    if (marks != nullptr && !is_spare()) kiln::atomic_store(marks[matrix_], value);
  }

  /// Shares out `f(k)` for each `k` below `count`.
  template <class F>
  void each(int count, const F& f) const {
    KILN_DETAIL_UNROLL(1)
    for (int k = lane(); k < count; k += size()) f(k);
  }

  /// Shares out `f(i, j)`, with neighbouring items in one row.
  template <class F>
  void each(int rows, int columns, const F& f) const {
    if constexpr (serial) {
      for (int i = 0; i < rows; ++i) each(columns, [&](int j) { f(i, j); });
    } else {
      each_column(columns, [&](int j, int first, int step) {
        KILN_DETAIL_UNROLL(1)
        for (int i = first; i < rows; i += step) f(i, j);
      });
    }
  }

  /// The same for work that writes to global memory.
  template <class F>
  void store(int rows, int columns, const F& f) const {
    each(is_spare() ? 0 : rows, columns, f);
  }

  /// Sets a block of local memory to `element(i, j)`, which may read global memory, with several reads under
  /// way at once. A spare team gets zeros.
  template <class T, class F>
  void load(const Block<T>& block, const F& element) const {
    if constexpr (serial) {
      each(block.rows, block.columns, [&](int i, int j) { block(i, j) = element(i, j); });
    } else {
      constexpr int depth = Complex<T> ? 4 : 8;
      const int readable = is_spare_ ? 0 : block.rows;
      each_column(block.columns, [&](int j, int first, int step) {
        KILN_DETAIL_UNROLL(1)
        for (int i = first; i < block.rows; i += depth * step) {
          T values[depth];
          unroll<depth>([&](int k) { values[k] = i + k * step < readable ? element(i + k * step, j) : T{}; });
          unroll<depth>([&](int k) {
            if (i + k * step < block.rows) block(i + k * step, j) = values[k];
          });
        }
      });
    }
  }

  // Copies between a block and the corner of a matrix, along whichever axis of that is dense.

  template <class T, class U>
  void copy_in(Block<T> block, Matrix<U> matrix) const {
    align(block, matrix);
    load(block, [&](int i, int j) { return matrix(i, j); });
  }
  template <class T>
  void copy_out(Block<T> block, Matrix<T> matrix) const {
    align(block, matrix);
    store(block.rows, block.columns, [&](int i, int j) { matrix(i, j) = block(i, j); });
  }

 private:
  template <class T, class U>
  static void align(Block<T>& block, Matrix<U>& matrix) {
    const bool is_column_major =
        matrix.column_stride != 1 && (matrix.row_stride == 1 || matrix.row_stride == -1);
    if (!is_column_major && block.columns > 1) return;
    std::swap(matrix.row_stride, matrix.column_stride);
    std::swap(block.row_stride, block.column_stride);
    std::swap(block.rows, block.columns);
  }

  /// Lays the team out as a grid whose width is a power of two, which takes no division. It calls `f` with
  /// each of the item's columns, its first row there, and the step to its next.
  template <class F>
  void each_column(int columns, const F& f) const {
    const int bits = smaller(31 - __builtin_clz((2 * columns - 1) | 1), __builtin_ctz(size_));
    KILN_DETAIL_UNROLL(1)
    for (int j = lane_ & ((1 << bits) - 1); j < columns; j += 1 << bits) f(j, lane_ >> bits, size_ >> bits);
  }

  Item<1> item_;
  int size_;
  int lane_ = 0;
  Index job_, matrix_, part_;
  bool is_spare_;
  unsigned char* local_;
};

/// Calls `f(k)` for `k` from 0 in steps of `step` while it is below `end`, but at least once. Loops with
/// barriers take this form, and no barrier is under a condition, because some OpenCL compilers copy all the
/// code that follows a barrier that may be skipped.
template <class F>
void repeat(int end, int step, const F& f) {
  int k = 0;
  KILN_DETAIL_UNROLL(1)
  do {
    f(k);
  } while ((k += step) < end);
}

/// `row[j] -= factor * other[j]` in the CPU bodies. The two rows do not overlap.
template <class T>
void subtract_row(T* row, T factor, const T* other, Index count) {
  for_each_independent(count, [&](Index j) { row[j] = linalg::minus_product(row[j], factor, other[j]); });
}

/// The same for `factor(k)` times `other(k)`, for each `k` below `terms`. Four at a time spare loads and
/// stores.
template <class T, class Factor, class Other>
void subtract_rows(T* row, int count, int terms, const Factor& factor, const Other& other) {
  int k = 0;
  for (; k + 4 <= terms; k += 4) {
    const T factors[] = {factor(k), factor(k + 1), factor(k + 2), factor(k + 3)};
    const T* const others[] = {other(k), other(k + 1), other(k + 2), other(k + 3)};
    for_each_independent(count, [&](Index j) {
      T rest = row[j];
      unroll<4>([&](int n) { rest = linalg::minus_product(rest, factors[n], others[n][j]); });
      row[j] = rest;
    });
  }
  KILN_DETAIL_UNROLL(1)
  for (; k < terms; ++k) linalg::subtract_row(row, factor(k), other(k), count);
}

}  // namespace kiln::detail::linalg::inline KILN_DETAIL_MODE

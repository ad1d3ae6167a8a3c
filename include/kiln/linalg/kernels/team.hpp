// The items that work on one block of a matrix in local memory. On the CPU a team is one item.
#pragma once

#include "kiln/kernel/atomic.hpp"
#include "kiln/kernel/library.hpp"
#include "kiln/linalg/kernels/arguments.hpp"
#include "kiln/linalg/kernels/numbers.hpp"

namespace kiln::detail::linalg::inline KILN_DETAIL_MODE {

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
  /// A team past the last job keeps the barriers company, and must not touch global memory.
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

  /// Shares out `f(i, j)`, with neighbouring items in one row, or else in one column.
  template <class F>
  void each(int rows, int columns, bool down_columns, const F& f) const {
    if constexpr (serial) {
      for (int i = 0; i < rows; ++i) {
        KILN_DETAIL_UNROLL(1)
        for (int j = 0; j < columns; ++j) f(i, j);
      }
    } else {
      KILN_DETAIL_UNROLL(1)
      for (Walk walk(*this, rows, columns, down_columns); walk.has_more(); walk.advance())
        f(walk.row(), walk.column());
    }
  }

  /// The same for work that writes to global memory.
  template <class F>
  void store(int rows, int columns, bool down_columns, const F& f) const {
    each(is_spare() ? 0 : rows, columns, down_columns, f);
  }

  /// Sets a block of local memory to `element(i, j)`, which may read global memory, with several reads under
  /// way at once. A spare team gets zeros.
  template <class T, class F>
  void load(T* block, int leading, int rows, int columns, bool down_columns, const F& element) const {
    if constexpr (serial) {
      each(rows, columns, false, [&](int i, int j) { block[i * leading + j] = element(i, j); });
    } else {
      constexpr int depth = Complex<T> ? 4 : 8;
      KILN_DETAIL_UNROLL(1)
      for (Walk walk(*this, rows, columns, down_columns); walk.has_more();) {
        T values[depth];
        int places[depth];
        unroll<depth>([&](int k) {
          places[k] = walk.has_more() ? walk.row() * leading + walk.column() : -1;
          values[k] = walk.has_more() && !is_spare_ ? element(walk.row(), walk.column()) : T{};
          walk.advance();
        });
        unroll<depth>([&](int k) {
          if (places[k] >= 0) block[places[k]] = values[k];
        });
      }
    }
  }

 private:
  /// One item's way through a block, which divides only at the start.
  class Walk {
   public:
    Walk(const JobTeam& team, int rows, int columns, bool down_columns)
        : down_(down_columns),
          length_(down_ ? rows : columns),
          lines_(length_ > 0 ? rows + columns - length_ : 0) {
      const auto length = static_cast<unsigned>(length_ > 0 ? length_ : 1);
      line_ = static_cast<int>(static_cast<unsigned>(team.lane_) / length);
      line_step_ = static_cast<int>(static_cast<unsigned>(team.size_) / length);
      place_ = team.lane_ - line_ * length_;
      place_step_ = team.size_ - line_step_ * length_;
    }

    bool has_more() const { return line_ < lines_; }
    int row() const { return down_ ? place_ : line_; }
    int column() const { return down_ ? line_ : place_; }
    void advance() {
      place_ += place_step_;
      const bool wraps = place_ >= length_;
      place_ -= wraps ? length_ : 0;
      line_ += line_step_ + (wraps ? 1 : 0);
    }

   private:
    bool down_;
    int length_, lines_;
    int line_, line_step_, place_, place_step_;
  };

  Item<1> item_;
  int size_;
  int lane_ = 0;
  Index job_, matrix_, part_;
  bool is_spare_;
  unsigned char* local_;
};

/// `row[j] -= factor * other[j]` in the CPU bodies. The two rows do not overlap.
template <class T>
void subtract_row(T* row, T factor, const T* other, Index count) {
  for_each_independent(count, [&](Index j) { row[j] = linalg::minus_product(row[j], factor, other[j]); });
}

}  // namespace kiln::detail::linalg::inline KILN_DETAIL_MODE

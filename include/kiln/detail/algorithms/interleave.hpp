// Joins arrays whose pieces are short, on a GPU. A copy of each would write only parts of cache lines, and
// memory would have to read those back.
#pragma once

#include <cstdint>

#include "kiln/detail/algorithms/cache_line.hpp"
#include "kiln/detail/algorithms/gather.hpp"

namespace kiln::detail {

/// Up to four dense matrices, side by side in one whose rows are `pitch` apart. It stands in for `Picks`.
template <class T>
class Interleaving {
 public:
  struct Fetched {
    const T* from;
    std::uint32_t to;
  };

  /// The result has fewer than 2^31 elements.
  Interleaving(Index rows, Index pitch) : rows_(rows), pitch_(static_cast<std::uint32_t>(pitch)) {}

  bool is_full() const { return count_ == most; }
  void add(const void* data, Index columns) {
    for (int k = count_++; k < most; ++k)
      parts_[k] = {static_cast<const T*>(data), columns_, static_cast<std::uint32_t>(columns)};
    by_columns_ = Divisor(columns_ += static_cast<std::uint32_t>(columns));
  }

  Index columns() const { return columns_; }
  Index size() const { return rows_ * columns_; }
  Fetched fetch(Index i) const {
    auto row = static_cast<std::uint32_t>(i);
    const std::uint32_t column = by_columns_.take(row);
    const T* data = parts_[0].data;
    std::uint32_t offset = row * parts_[0].columns + column;
    unroll<most - 1>([&](int k) {
      const Part& next = parts_[k + 1];
      data = column >= next.start ? next.data : data;
      offset = column >= next.start ? row * next.columns + (column - next.start) : offset;
    });
    return {data + offset, row * pitch_ + column};
  }
  static Fetched source(const Fetched& fetched) { return fetched; }

 private:
  static constexpr int most = 4;
  struct Part {
    const T* data;
    std::uint32_t start, columns;
  };

  Index rows_;
  std::uint32_t pitch_, columns_ = 0;
  int count_ = 0;
  Divisor by_columns_;
  /// The last one fills the places that are left.
  Part parts_[most] = {};
};

inline namespace KILN_DETAIL_MODE {

/// Whether `interleave` suits so many parts of a result whose rows have `pitch` elements.
template <class T>
bool should_interleave(const Queue& queue, Index parts, Index rows, Index pitch) {
  return !wants_cpu_body(queue) && rows > 1 && rows * pitch <= INT32_MAX &&
         pitch * Index{sizeof(T)} < parts * cache_line_bytes;
}

/// Writes those matrices, and gives the place of the next.
template <class T>
T* interleave(const Submission& submission, const Interleaving<T>& parts, T* out) {
  using Fetched = typename Interleaving<T>::Fetched;
  if (parts.size() == 0) return out;
  const TwoSteps move{[](Index /*i*/, const Fetched& place) { return *place.from; },
                      [out](Index /*i*/, const Fetched& place, const T& value) { out[place.to] = value; }};
  detail::move_picked_on_gpu<fitting<T>(64, 8)>(submission, parts, move);
  return out + parts.columns();
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail

// The bytes that a strided array covers, and whether two such sets meet.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "kiln/runtime/footprint.hpp"

namespace kiln::runtime {

/// Runs of bytes of equal length, evenly spaced along each of a few axes.
class Area {
 public:
  Area(const void* first, std::size_t bytes)
      : begin_(reinterpret_cast<std::uintptr_t>(first)), end_(begin_ + bytes), run_bytes_(bytes) {}
  explicit Area(const detail::Elements& elements);

  bool empty() const { return begin_ == end_; }
  std::uintptr_t begin() const { return begin_; }
  std::uintptr_t end() const { return end_; }

  /// Exact, except that it gives up and says yes for strides that interleave in very irregular ways.
  bool overlaps(const Area& other) const;
  /// May say no although the answer is yes.
  bool contains(const Area& other) const {
    return rank_ == 0 ? begin_ <= other.begin_ && other.end_ <= end_ : *this == other;
  }
  /// Becomes the one run that spans both.
  void widen(const Area& other);

  /// Calls `visit(address, bytes)` for each run.
  template <class Visit>
  void for_each_run(const Visit& visit) const {
    if (!empty()) visit_axis(rank_, begin_, visit);
  }

  bool operator==(const Area& other) const {
    return begin_ == other.begin_ && run_bytes_ == other.run_bytes_ &&
           std::ranges::equal(axes(), other.axes());
  }

 private:
  struct Axis {
    std::uint64_t stride, extent;
    bool operator==(const Axis&) const = default;
  };

  std::span<const Axis> axes() const { return std::span(axes_).first(rank_); }

  template <class Visit>
  void visit_axis(int axes, std::uintptr_t address, const Visit& visit) const {
    if (axes == 0) return visit(address, run_bytes_);
    const Axis& axis = axes_[axes - 1];
    for (std::uint64_t k = 0; k < axis.extent; ++k) visit_axis(axes - 1, address + k * axis.stride, visit);
  }

  std::uintptr_t begin_ = 0, end_ = 0;
  std::size_t run_bytes_ = 0;
  int rank_ = 0;
  /// In bytes, the shortest stride first. Most areas have none, and every expression makes some, so the rest
  /// are left uninitialized.
  std::array<Axis, max_rank> axes_;
};

}  // namespace kiln::runtime

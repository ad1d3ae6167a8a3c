// The two ways in which the CPU takes a complex transform: of a tile of lines, and of one long line.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "fft/cache.hpp"
#include "fft/cpu/vectors.hpp"

namespace kiln::detail::fourier {

/// Transforms the lines of a tile in place, and leaves their elements out of order.
template <class T>
class TileTransform {
 public:
  explicit TileTransform(Index length);

  void operator()(T* tile) const { run(tile, 0, length()); }
  Index length() const { return std::ssize(places_) - 1; }
  /// Where it leaves each element. One more, which a `fold` needs, is in its own place.
  Places places() const { return places_.data(); }
  std::size_t bytes() const { return roots_.size() * sizeof(Phasor<T>) + places_.size() * sizeof places_[0]; }

 private:
  struct Level {
    Index radix, span, first_root;
  };

  void run(T* block, std::size_t level, Index size) const;

  const VectorLoops<T>& loops_ = VectorLoops<T>::widest();
  std::vector<Level> levels_;
  std::vector<Phasor<T>> roots_;
  std::vector<std::uint32_t> places_;
};

/// Takes a line for a matrix, and transforms its columns, a tile at a time. Those become the rows of another
/// matrix, whose columns are transformed in turn (Bailey, "FFTs in external or hierarchical memory", 1990).
template <class T>
class LineSplit {
 public:
  using Value = Phasor<T>;

  /// How many rows the first matrix should have; 1 if the length is best not split.
  static Index rows_for(Index length);

  LineSplit(Index rows, Index columns);

  /// How many tiles each of the two passes has.
  Index first_tiles() const { return divide_up(second_.length(), loops_.lanes); }
  Index second_tiles() const { return divide_up(first_.length(), loops_.lanes); }
  /// The scalars in the `room` of either, which is aligned as a vector is.
  Index room() const { return 4 * loops_.lanes * std::max(first_.length(), second_.length()); }

  /// `to` does not overlap `from`.
  void first_pass(Value* to, const Value* from, Index tile, Value scale, T* room) const;
  /// `to` may be `from`.
  void second_pass(Value* to, const Value* from, Index tile, Value scale, T* room) const;

  std::size_t bytes() const { return first_.bytes() + second_.bytes() + turns_.size() * sizeof(T); }

 private:
  /// Loads and transforms a tile of a matrix's columns, from `first` on. Returns how many there are.
  Index transform_columns(const TileTransform<T>& transform, const Value* matrix, Index columns, Index first,
                          Value scale, T* room) const;

  const VectorLoops<T>& loops_ = VectorLoops<T>::widest();
  TileTransform<T> first_, second_;
  /// What `turn` takes, for each tile of the first pass.
  Index period_, turns_per_tile_;
  std::vector<T> turns_;
};

/// For the tables of other plans.
void transform_on_this_thread(std::vector<Phasor<double>>& line);

template <class T>
struct CpuPlan : CachedPlan, Recipe<T> {
  /// Lines that `are_columns` lie side by side in the input or in the result.
  CpuPlan(const char* operation, const LineTransform& line, Index lines, bool are_columns, Index threads);

  /// It has one of these.
  std::optional<TileTransform<T>> tiles;
  std::optional<LineSplit<T>> split;
};

}  // namespace kiln::detail::fourier

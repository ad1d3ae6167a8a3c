// Where a sparse matrix has entries. All formats keep them line by line: a line is a row, or in CSC a column.
#pragma once

#include <limits>
#include <memory>
#include <mutex>

#include "kiln/arrays/copy.hpp"
#include "kiln/arrays/sort.hpp"
#include "kiln/loops/parallel_for.hpp"
#include "kiln/loops/parallel_reduce.hpp"
#include "kiln/runtime/mutex.hpp"
#include "kiln/sparse/views.hpp"

namespace kiln::detail {

/// A product's work is cut into tiles that hold at most this many entries and line ends together, so neither
/// long lines nor empty ones unbalance it.
inline constexpr int tile_capacity = 1024;
/// A cut moves back by up to this many entries to spare a line.
inline constexpr int tile_slack = 32;
inline constexpr int tile_pitch = tile_capacity - tile_slack;

/// Where a tile starts.
template <class I>
struct alignas(2 * sizeof(I)) TileCut {
  I line, entry;
};

template <class I>
struct Pattern;

template <class I>
using SharedPattern = std::shared_ptr<const Pattern<I>>;

/// A pattern with its lines the other way, and the old number of each of its entries.
template <class I>
struct Crosswise {
  SharedPattern<I> pattern;
  Array<Index> order;
};

template <class I>
struct Pattern {
  /// The number of lines, and their length.
  Shape<2> shape;
  Array<I> offsets, indices;
  /// One more than there are tiles.
  Array<TileCut<I>> cuts;
  /// Whether any line lies in more than one tile.
  bool cuts_lines = false;

  /// Made when first needed.
  mutable Crosswise<I> crosswise;
  mutable Mutex mutex;

  Device device() const { return offsets.device(); }
};

#pragma GCC visibility push(default)

/// Throws unless the extents and the number of entries fit an index type whose greatest value is `limit`.
void check_sparse_size(const char* operation, const Shape<2>& shape, Index entries, Index limit);
/// Throws unless an array, which the message calls `what`, has the length that `reason` calls for.
void check_sparse_length(const char* operation, const char* what, Index length, Index wanted,
                         const char* reason);
/// Throws unless a matrix of that shape takes `x` to `y`.
void check_product_shapes(const char* operation, const Shape<2>& shape, Index x, Index y);
void check_same_sparse_shape(const char* operation, const Shape<2>& first, const Shape<2>& second);

[[noreturn]] void refuse_offset(const char* operation, Index line, Index offset, Index entries);
/// `axis` is 0 for a row index and 1 for a column index. One that is below `extent` is out of order.
[[noreturn]] void refuse_entry(const char* operation, Index entry, int axis, Index index, Index extent);
[[noreturn]] void refuse_filling_map(const char* operation);

#pragma GCC visibility pop

inline namespace KILN_DETAIL_MODE {

/// Waits for the first `k` below `count` for which `is_bad(k, arguments...)`, or else `count`.
template <class F, class... A>
Index first_bad(Index count, const F& is_bad, const A&... arguments) {
  const auto flag = [=](Index k, const auto&... views) { return is_bad(k, views...) ? k : count; };
  return kiln::parallel_reduce(count, count, minimum, flag, arguments...);
}

template <class I>
void check_lines(const char* operation, const Shape<2>& shape, int index_axis, const Array<I>& offsets,
                 const Array<I>& indices) {
  const Index entries = indices.size();
  const Index lines = shape[0];
  const auto is_bad_offset = [=](Index line, View<const I> offsets) {
    const Index offset = offsets(line);
    return (line == 0 ? offset != 0 : offset < offsets(line - 1)) ||
           (line == lines ? offset != entries : offset > entries);
  };
  const Index line = detail::first_bad(lines + 1, is_bad_offset, offsets);
  if (line <= lines) refuse_offset(operation, line, offsets.get(line), entries);

  const auto is_bad_entry = [length = shape[1]](Index k, View<const I> offsets, View<const I> indices) {
    if (indices(k) < 0 || indices(k) >= length) return true;
    return k > 0 && indices(k) <= indices(k - 1) && offsets(detail::line_of(offsets, k)) != k;
  };
  const Index entry = detail::first_bad(entries, is_bad_entry, offsets, indices);
  if (entry < entries) refuse_entry(operation, entry, index_axis, indices.get(entry), shape[1]);
}

/// From valid arrays. It waits, so the pattern is ready on every queue.
template <class I>
SharedPattern<I> make_pattern(const Shape<2>& shape, const Array<I>& offsets, const Array<I>& indices) {
  const auto pattern = std::make_shared<Pattern<I>>();
  pattern->shape = shape;
  pattern->offsets = offsets;
  pattern->indices = indices;
  const Index steps = shape[0] + indices.size();
  pattern->cuts = Array<TileCut<I>>(divide_up(steps, tile_pitch) + 1, offsets.device());
  // A walk through the matrix takes one step for each entry and one for each line's end.
  const auto place_cut = [steps](Index tile, View<const I> offsets, View<TileCut<I>> cuts) {
    const Index step = lesser(tile * tile_pitch, steps);
    const Index line =
        detail::partition_point<Index>(0, offsets.size(), [&](Index k) { return offsets(k) + k <= step; }) -
        1;
    const bool is_inside = step - line - offsets(line) > tile_slack;
    cuts(tile) = {static_cast<I>(line), is_inside ? static_cast<I>(step - line) : offsets(line)};
    return Index{is_inside};
  };
  pattern->cuts_lines = kiln::parallel_reduce(pattern->cuts.size(), place_cut, offsets, pattern->cuts) > 0;
  return pattern;
}

// An entry's key is its row-major position in a matrix whose rows are the lines.

/// From ascending keys.
template <class I, class Keys>
SharedPattern<I> pattern_of_keys(const char* operation, const Shape<2>& shape, const Keys& keys) {
  check_sparse_size(operation, shape, keys.size(), std::numeric_limits<I>::max());
  const Array<I> offsets(shape[0] + 1, keys.device());
  const Array<I> indices(keys.size(), keys.device());
  const auto fill = [length = shape[1]](Index k, View<const Index> keys, View<I> offsets, View<I> indices) {
    if (k < indices.size()) indices(k) = static_cast<I>(keys(k) % length);
    if (k >= offsets.size()) return;
    offsets(k) = static_cast<I>(detail::partition_point<Index>(
        0, keys.size(), [&](Index entry) { return keys(entry) < k * length; }));
  };
  kiln::parallel_for(maximum(offsets.size(), indices.size()), fill, keys, offsets, indices);
  return detail::make_pattern(shape, offsets, indices);
}

/// `line * line_weight + index * index_weight` for each entry.
template <class Key, class I>
Array<Key> keys_of(const Pattern<I>& pattern, Index line_weight, Index index_weight) {
  const Array<Key> keys(pattern.indices.size(), pattern.device());
  const auto compute = [=](Index k, View<const I> offsets, View<const I> indices, View<Key> keys) {
    keys(k) = static_cast<Key>(detail::line_of(offsets, k) * line_weight + indices(k) * index_weight);
  };
  kiln::parallel_for(keys.size(), compute, pattern.offsets, pattern.indices, keys);
  return keys;
}

template <class T, int Rank>
Array<T> pick(const Queue& queue, const Array<T, Rank>& from, const Array<Index>& order) {
  const Array<T> picked(order.size(), queue.device());
  kiln::parallel_for(
      queue, order.size(),
      detail::differentiable([](Index k, auto from, auto order, auto picked) { picked(k) = from(order(k)); }),
      from, order, picked);
  return picked;
}

template <class I>
const Crosswise<I>& crosswise_of(const Pattern<I>& pattern) {
  const std::scoped_lock lock(pattern.mutex);
  if (!pattern.crosswise.pattern) {
    const auto keys = detail::keys_of<Index>(pattern, 1, pattern.shape[0]);
    const auto order = kiln::argsort(keys);
    const auto sorted = detail::pick(pattern.device().default_queue(), keys, order);
    pattern.crosswise = {
        detail::pattern_of_keys<I>("transpose", {pattern.shape[1], pattern.shape[0]}, sorted), order};
  }
  return pattern.crosswise;
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail

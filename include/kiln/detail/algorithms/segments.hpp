// Reductions and scans of consecutive segments of a vector, whatever their lengths.
//
// A reduction first builds a pyramid: the totals of blocks of 8 elements, the totals of 8 of those, and so
// on. One item then puts each segment together from at most 14 pieces of each level. So no segment holds up
// the rest, terms keep their order, and floats have a pairwise-like error and the same sum on every device.
#pragma once

#include <type_traits>

#include "kiln/detail/algorithms/loop.hpp"
#include "kiln/detail/algorithms/scan.hpp"
#include "kiln/detail/expression/flat.hpp"

namespace kiln::detail {

/// Reads as true where a key differs from the one before it, as each NaN does.
template <class Reader>
struct KeyChanges {
  Reader keys;

  bool operator[](Index i) const {
    return !static_cast<bool>(keys[i - (i > 0 ? 1 : 0)] == keys[i]) | (i == 0);
  }
};

/// The combination of some neighbouring elements, from the last start of a segment among them.
template <class T>
struct SinceStart {
  T value;
  Word<alignof(T) < 4 ? alignof(T) : 4> has_start;

  explicit operator T() const { return value; }
};

/// Makes a plain scan start afresh at each segment (Blelloch, "Prefix Sums and Their Applications", 1990).
template <class Op>
struct Restarting {
  Op op;

  template <class T>
  SinceStart<T> operator()(const SinceStart<T>& earlier, const SinceStart<T>& later) const {
    return {later.has_start != 0 ? later.value : detail::combine(op, earlier.value, later.value),
            static_cast<decltype(later.has_start)>(earlier.has_start | later.has_start)};
  }
};

/// The terms of that scan. With an `init` it is exclusive: each start reads as `init`, and each other element
/// as the one before it.
template <class T, class Starts, class Values>
struct SegmentTerms {
  using Fetched = SinceStart<T>;

  Starts starts;
  Values values;
  Partial<T> init;

  Fetched fetch(Index i) const {
    const T value = detail::convert<T>(values[i - (init.present() && i > 0 ? 1 : 0)]);
    const bool is_start = starts[i];
    return {is_start && init.present() ? init.value() : value, is_start};
  }
  static Fetched compute(const Fetched& fetched) { return fetched; }
  Fetched operator[](Index i) const { return fetch(i); }
};

template <class T, class Reader, class Op>
struct Pyramid {
  static constexpr Index fan = 8;
  /// A level, or a part of one, that is no longer than this is walked as it is.
  static constexpr Index top = 32;

  Reader values;
  Index size;
  Op op;
  /// The levels above the elements, one after the other.
  T* totals = nullptr;

  /// Of the elements from `begin` up to `end`.
  Partial<T> total(Index begin, Index end) const {
    Partial<T> left, right;
    const auto climb = [&](const auto& level) {
      const bool is_last = end - begin <= top;
      const Index inner_begin = is_last ? end : (begin + fan - 1) & -fan,
                  inner_end = is_last ? end : end & -fan;
      Partial<T> tail = walk(level, inner_end, end);
      left.merge(walk(level, begin, inner_begin), op);
      tail.merge(right, op);
      right = tail;
      begin = inner_begin / fan;
      end = inner_end / fan;
      return begin < end;
    };
    if (climb(values)) {
      const T* level = totals;
      for (Index length = size / fan; climb(level); length /= fan) level += length;
    }
    left.merge(right, op);
    return left;
  }

  /// Of a whole block.
  T block_total(const auto& level, Index block) const {
    T sum = detail::convert<T>(level[block * fan]);
    unroll<fan - 1>(
        [&](Index k) { sum = detail::combine(op, sum, detail::convert<T>(level[block * fan + k + 1])); });
    return sum;
  }

 private:
  Partial<T> walk(const auto& level, Index begin, Index end) const {
    if (begin >= end) return {};
    T sum = detail::convert<T>(level[begin]);
    KILN_DETAIL_UNROLL(4)
    for (Index i = begin + 1; i < end; ++i) sum = detail::combine(op, sum, detail::convert<T>(level[i]));
    return Partial<T>(sum);
  }
};

inline namespace KILN_DETAIL_MODE {

/// Fills in `pyramid.totals`, which lie in the buffer that it returns.
template <class T, class Reader, class Op>
Buffer build_pyramid(const Submission& submission, Pyramid<T, Reader, Op>& pyramid) {
  const Queue& queue = submission.queue();
  Buffer memory = Buffer::allocate(queue.device(), (pyramid.size / (pyramid.fan - 1) + 1) * sizeof(T));
  pyramid.totals = static_cast<T*>(memory.data());
  T *below = nullptr, *level = pyramid.totals;
  for (Index length = pyramid.size; length > pyramid.top; below = level, level += length) {
    length /= pyramid.fan;
    detail::loop_over({submission.operation(), &queue}, length, [pyramid, below, level](Index block) {
      level[block] =
          below == nullptr ? pyramid.block_total(pyramid.values, block) : pyramid.block_total(below, block);
    });
  }
  return memory;
}

/// Scans one or more values. `starts[i]` says whether a segment starts there, and is true at 0.
template <class T, class Starts, class Values, class Op>
void scan_segments_of(const Submission& submission, Index size, const Starts& starts, const Values& values,
                      const Partial<T>& init, const Op& op, T* out) {
  using Terms = ScanTerms<SinceStart<T>, T, SegmentTerms<T, Starts, Values>, Restarting<Op>>;
  detail::scan_lines(submission, Lines{.length = size}, Terms{{starts, values, init}, out, {}, false, {op}});
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail

// The CPU body of a merge sort. The first launch sorts each piece of each row, by insertion and then by
// merging, while it is in the cache. Each later one merges pairs of sorted runs, with every task producing
// one piece.
#pragma once

#include "kiln/detail/algorithms/sort/plan.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

template <class K, class V, class Less>
struct PieceMerge {
  static constexpr Index shortest_run = 8;
  /// An even number of merges take a piece from its shortest runs to one, so it ends where it started.
  static constexpr Index piece = shortest_run << 10;

  Rows rows;
  /// In each row.
  Index pieces;
  /// Short rows go several to a task.
  Index rows_per_task;
  SortPass<K, V> pass;
  /// The memory that the next pass writes.
  SortPass<K, V> spare;
  /// The length of the input's sorted runs; 0 if it is not sorted at all.
  Index run;
  Less less;

  void operator()(Index task) const {
    const Index start = task % pieces * piece;
    const Index count = lesser(piece, rows.length - start);
    const Index first_row = task / pieces * rows_per_task;
    for (Index row = first_row; row < lesser(first_row + rows_per_task, rows.count); ++row) {
      const Index row_start = row * rows.length;
      if (run == 0) sort_short_runs(row_start, start, count);
      // Within a piece, merges go to the spare memory and back. Between pieces there is one, along `pass`.
      SortPass<K, V> step = pass;
      if (run == 0) step = {pass.keys_out, spare.keys_out, pass.values_out, spare.values_out};
      const Index widest = run == 0 ? widest_run(count) : run;
      for (Index width = run == 0 ? shortest_run : run; width <= widest; width *= 2) {
        for (Index done = 0; done < count; done += 2 * width) {
          merge(step, row_start, width, start + done, lesser(2 * width, count - done));
        }
        step = {step.keys_out, const_cast<K*>(step.keys_in), step.values_out, const_cast<V*>(step.values_in)};
      }
    }
  }

 private:
  /// The last width of an even number of merges that cover `count` elements.
  static Index widest_run(Index count) {
    Index covered = shortest_run;
    while (covered < count) covered *= 4;
    return covered / 2;
  }

  void sort_short_runs(Index row_start, Index start, Index count) const {
    K* const keys = pass.keys_out;
    for (Index position = start; position < start + count; ++position) {
      const K key = pass.keys_in[row_start + position];
      const Index first = row_start + position - position % shortest_run;
      Index to = row_start + position;
      for (; to > first && less(key, keys[to - 1]); --to) {
        keys[to] = keys[to - 1];
        if constexpr (SortPass<K, V>::has_payload) pass.values_out[to] = pass.values_out[to - 1];
      }
      keys[to] = key;
      pass.move_value(to, row_start, position);
    }
  }

  /// Writes `count` elements from `start` of the row in which neighbouring runs of `width` are merged.
  void merge(const SortPass<K, V>& step, Index row_start, Index width, Index start, Index count) const {
    const K* const keys = step.keys_in + row_start;
    const Index begin = start & ~(2 * width - 1);
    const Index middle = lesser(begin + width, rows.length);
    const Index end = lesser(middle + width, rows.length);
    const auto left_at = [&](Index output) {
      return begin +
             merge_path(keys + begin, middle - begin, keys + middle, end - middle, output - begin, less);
    };
    Index left = left_at(start);
    Index right = middle + (start - left);
    for (Index to = row_start + start; to < row_start + start + count; ++to) {
      const bool from_right = left == middle || (right < end && less(keys[right], keys[left]));
      const Index from = from_right ? right : left;
      step.keys_out[to] = keys[from];
      step.move_value(to, row_start, from);
      left += from_right ? 0 : 1;
      right += from_right ? 1 : 0;
    }
    if (start + count < end) require_joined(left == left_at(start + count));
  }
};

template <class K, class V, class Less>
void merge_sort_on_cpu(const Submission& submission, Rows rows, const SortPass<K, V>& whole,
                       const Less& less) {
  using Merge = PieceMerge<K, V, Less>;
  const Index pieces = divide_up(rows.length, Merge::piece);
  const Index rows_per_task = divide_up(Merge::piece, rows.length);
  int passes = 1;
  while ((Index{1} << (passes - 1)) < pieces) ++passes;
  // Two passes more, which never run, so that even a single one has spare memory.
  const DoubleBuffer buffers(submission.queue(), whole, rows.count * rows.length, passes + 2);
  for (int pass = 0; pass < passes; ++pass) {
    const Index run = pass == 0 ? 0 : Merge::piece << (pass - 1);
    detail::run_tasks(submission, divide_up(rows.count, rows_per_task) * pieces,
                      Merge{rows, pieces, rows_per_task, buffers[pass], buffers[pass + 1], run, less});
  }
}

}  // namespace kiln::detail::inline KILN_DETAIL_MODE

// Stream compaction: the values whose condition holds, in order. Both are anything that `[i]` reads.
#pragma once

#include <cstdint>

#include "kiln/detail/abi/mode.hpp"
#include "kiln/detail/algorithms/scan/lines.hpp"
#include "kiln/detail/algorithms/select/gpu.hpp"

namespace kiln::detail {

/// Reads as its own index.
struct Positions {
  Index operator[](Index i) const { return i; }
};

inline namespace KILN_DETAIL_MODE {

/// Counts each chunk, or with `out` set, copies its values.
template <class T, class Condition, class Values>
struct ChunkSelection {
  static constexpr Index chunk = 1 << 15;

  Condition condition;
  Values values;
  Index size;
  /// Where each chunk's values start, and where the last one's end.
  Index* starts;
  T* out;

  void operator()(Index task) const {
    const Index begin = task * chunk;
    if (out == nullptr) {
      const Index end = lesser(begin + chunk, size);
      std::uint32_t count = 0;
      for (Index i = begin; i < end; ++i) count += static_cast<bool>(condition[i]) ? 1 : 0;
      starts[task + 1] = count;
      return;
    }
    // Writing every value, and moving on only past those that are kept, leaves no branch to mispredict.
    const Index end = starts[task + 1];
    for (Index i = begin, next = starts[task]; next < end; ++i) {
      out[next] = values[i];
      next += static_cast<bool>(condition[i]) ? 1 : 0;
    }
  }
};

template <class T, class Condition, class Values>
Array<T> select_on_cpu(const Submission& submission, Index size, const Condition& condition,
                       const Values& values) {
  using Selection = ChunkSelection<T, Condition, Values>;
  const Queue& queue = submission.queue();
  const Index chunks = divide_up(size, Selection::chunk);
  const Array<Index> starts(chunks + 1, queue.device());
  Selection selection{condition, values, size, starts.data(), nullptr};
  detail::run_tasks(submission, chunks, selection);
  queue.synchronize();
  selection.starts[0] = 0;
  for (Index task = 0; task < chunks; ++task) selection.starts[task + 1] += selection.starts[task];
  const Array<T> result(selection.starts[chunks], queue.device());
  selection.out = result.data();
  if (!result.empty()) detail::run_tasks(submission, chunks, selection);
  return result;
}

template <class T, class Condition, class Values>
Array<T> select(const Submission& submission, Index size, const Condition& condition, const Values& values) {
  if (size == 0) return Array<T>(0, submission.queue().device());
  return wants_cpu_body(submission.queue()) ? detail::select_on_cpu<T>(submission, size, condition, values)
                                            : detail::select_on_gpu<T>(submission, size, condition, values);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail

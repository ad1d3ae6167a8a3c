// Stream compaction: the values whose condition holds, in order. Both are anything that `[i]` reads.
//
// Both bodies evaluate each condition once, and keep it as a bit, its mark. Whatever a condition does, they
// therefore write exactly as many values as they counted.
#pragma once

#include "kiln/detail/algorithms/select/cpu.hpp"
#include "kiln/detail/algorithms/select/gpu.hpp"

namespace kiln::detail {

/// Reads as its own index.
struct Positions {
  Index operator[](Index i) const { return i; }
};

inline namespace KILN_DETAIL_MODE {

/// Waits, and returns how many of one or more values are selected. They go to the start of the memory that
/// `allocate(n)` returns as a `T*`. It is called once, and `n` may be more than their number.
template <class T, class Condition, class Values, class Allocate>
Index select_into(const Submission& submission, Index size, const Condition& condition, const Values& values,
                  const Allocate& allocate) {
  return wants_cpu_body(submission.queue())
             ? detail::select_on_cpu<T>(submission, size, condition, values, allocate)
             : detail::select_on_gpu<T>(submission, size, condition, values, allocate);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail

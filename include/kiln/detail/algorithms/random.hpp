// Fills dense memory with random numbers.
#pragma once

#include "kiln/detail/algorithms/random/cpu.hpp"
#include "kiln/detail/algorithms/random/distributions.hpp"
#include "kiln/detail/algorithms/random/gpu.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

/// The two parts of a complex number are drawn as real ones.
template <class T, class Distribution>
void draw_dense(const Submission& submission, T* out, Index count, const Distribution& distribution) {
  static_assert(Number<T>, "kiln: random elements are numbers");
  RandomFill<Real<T>, Distribution> fill{reinterpret_cast<Real<T>*>(out), Complex<T> ? 2 * count : count,
                                         distribution};
  KernelDescriptor& body = wants_cpu_body(submission.queue())
                               ? descriptor<CpuRandom<Real<T>, Distribution>, cpu_body>
                               : descriptor<GpuRandom<Real<T>, Distribution>, gpu_body>;
  start_random_fill({submission, body, &fill, submission.operation()}, divide_up(fill.count, fill.block),
                    fill.stream, fill.depth);
}

}  // namespace kiln::detail::inline KILN_DETAIL_MODE

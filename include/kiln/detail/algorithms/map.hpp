// Writes the elements of a formula to an array.
#pragma once

#include "kiln/detail/algorithms/map/cpu.hpp"
#include "kiln/detail/algorithms/map/gpu.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

/// `operands` are those of the formula, and then a destination that they broadcast to, which is not empty.
template <class T, class Formula>
void write_elements(const Submission& submission, const Formula& formula, std::span<const Operand> operands) {
  if (wants_cpu_body(submission.queue())) {
    using Body = CpuMap<T, Formula>;
    Body map{{}, formula};
    Body::Parts::list(map.blocks.operands);
    start_cpu_map({submission, descriptor<Body, cpu_body>, &map, submission.operation()}, operands,
                  map.blocks.to_fill());
  } else {
    using Body = GpuMap<T, Formula>;
    Body map{{{formula, operands}, static_cast<T*>(operands.back().data)}};
    start_map({submission, descriptor<Body, gpu_body>, &map, submission.operation()}, operands,
              map.sweep.to_fill(), Body::depth, Body::pack);
  }
}

}  // namespace kiln::detail::inline KILN_DETAIL_MODE

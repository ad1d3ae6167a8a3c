// Writes the elements of a formula to an array.
#pragma once

#include "kiln/detail/algorithms/map/cpu.hpp"
#include "kiln/detail/algorithms/map/gpu.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

/// `operands` are those of the formula, and then a destination that they broadcast to, which is not empty.
template <class T, class Formula>
void write_elements(const Submission& submission, const Formula& formula, std::span<const Operand> operands) {
  Map<T, Formula> map{{formula, operands}, static_cast<T*>(operands.back().data)};
  KernelDescriptor& body = wants_cpu_body(submission.queue()) ? descriptor<CpuMap<T, Formula>, cpu_body>
                                                              : descriptor<GpuMap<T, Formula>, gpu_body>;
  start_map({submission, body, &map, submission.operation()}, operands, map.sweep.to_fill(), map.share,
            GpuMap<T, Formula>::depth);
}

}  // namespace kiln::detail::inline KILN_DETAIL_MODE

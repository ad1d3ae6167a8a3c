// Scans along one axis.
#pragma once

#include "kiln/detail/algorithms/scan/cpu.hpp"
#include "kiln/detail/algorithms/scan/gpu.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

/// Queues a scan of each of one or more lines that are not empty.
template <class T, class Out, class Reader, class Op>
void scan_lines(const Submission& submission, const Lines& lines,
                const ScanTerms<T, Out, Reader, Op>& terms) {
  if (wants_cpu_body(submission.queue())) return detail::scan_on_cpu(submission, lines, terms);
  detail::scan_on_gpu(submission, lines, terms);
}

}  // namespace kiln::detail::inline KILN_DETAIL_MODE

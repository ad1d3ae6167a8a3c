// Where loops that combine values find what gradient/loops.hpp does for them.
//
// Those functions are found through their first argument, where a loop is instantiated. So a file that does
// not include <kiln/gradient.hpp> compiles none of them.
#pragma once

#include "kiln/detail/abi/mode.hpp"
#include "kiln/kernel/arguments.hpp"
#include "kiln/runtime/differentiation.hpp"

namespace kiln::detail {

struct LoopKind {
  struct Reduce {};
  struct Accumulate {};
  struct Scan {};
};

/// Whether a kernel with this closure would use differentiated data.
[[gnu::visibility("default")]] bool meets_tape(const Queue& queue, const KernelDescriptor& kernel,
                                               const void* closure);

inline namespace KILN_DETAIL_MODE {

/// Whether a gradient has run the loop in its own way, as it does if the loop's own kernel, with the closure
/// that `close()` gives, would use differentiated data.
template <class Kind, class Close, class... A>
bool run_on_tape([[maybe_unused]] Kind kind, [[maybe_unused]] Submission& submission,
                 [[maybe_unused]] const KernelDescriptor& kernel, [[maybe_unused]] const Close& close,
                 [[maybe_unused]] const A&... loop) {
  if constexpr (has_plugin && requires { run_as_plain_loops(Mode{}, kind, submission, loop...); }) {
    if (!is_differentiating()) return false;
    const auto& closure = close();
    if (!meets_tape(submission.queue(), kernel, &closure)) return false;
    run_as_plain_loops(Mode{}, kind, submission, loop...);
    return true;
  } else {
    return false;
  }
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail

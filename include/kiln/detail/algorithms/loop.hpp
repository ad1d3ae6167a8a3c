// The loops that operations are made of.
#pragma once

#include <utility>

#include "kiln/loops/parallel_for.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

/// A `parallel_for` over a count or a shape, which profiles and failures call by its operation's name.
template <ShapeLike S, class F, class... A>
void loop_over(Submission&& submission, const S& shape, const F& body, const A&... arguments) {
  detail::run_loop(std::move(submission), detail::as_range(shape).label(submission.operation()), body,
                   arguments...);
}

}  // namespace kiln::detail::inline KILN_DETAIL_MODE

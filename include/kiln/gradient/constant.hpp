// Taking values out of a gradient on purpose.
#pragma once

#include <concepts>

#include "kiln/arrays/copy.hpp"
#include "kiln/runtime/differentiation.hpp"

namespace kiln::inline KILN_DETAIL_MODE {

/// A copy of an array or an expression, whose derivative is taken to be zero. It may go to the host.
template <ArrayLike E>
[[nodiscard]] auto constant(const E& source) {
  const detail::Pause pause;
  return kiln::copy(source);
}
template <ArrayLike E>
[[nodiscard]] auto constant(const Queue& queue, const E& source) {
  const detail::Pause pause;
  return kiln::copy(queue, source);
}

/// Calls `work()`, which may do anything with differentiated data, such as reduce it to the host or save it,
/// with no copy. What it returns and what it writes are constants. But if a kernel of it writes over
/// differentiated elements, nothing tells which of them it has set, so a later read of them is refused.
template <std::invocable Work>
  requires(!ArrayLike<std::remove_cvref_t<Work>>)
auto constant(Work&& work) {
  const detail::Pause pause;
  using Result = std::remove_cvref_t<std::invoke_result_t<Work&>>;
  if constexpr (ArrayLike<Result>) {
    return kiln::copy(work());
  } else {
    return work();
  }
}

}  // namespace kiln::inline KILN_DETAIL_MODE

// Where loops that return a total find what gradient/loops.hpp does for them.
#pragma once

#include "kiln/detail/abi/mode.hpp"
#include "kiln/runtime/differentiation.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

/// The first argument of those functions. They are looked up where a loop is instantiated, so a file that
/// does not include <kiln/gradient.hpp> compiles none of them.
struct LoopRules {};

/// What a reduction holds while it runs, unless a gradient has a better overload.
template <class... A>
constexpr bool permit_for_total(LoopRules /*rules*/, const A&... /*reduction*/) {
  return false;
}

}  // namespace kiln::detail::inline KILN_DETAIL_MODE

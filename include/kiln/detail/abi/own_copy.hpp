// Gives an item, or an iteration of a loop, a copy of a capture or an argument that it alone can change.
#pragma once

#include "kiln/detail/abi/mode.hpp"
#include "kiln/detail/abi/primitives.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

/// `mutable` and `const_cast` let a kernel store to what it is given as `const`. The plugin sees such stores,
/// and copies only where there are some. Use the result within the expression that makes it.
template <class T>
const T& own_copy(const T& object) {
  if constexpr (__is_empty(T)) {
    return object;
  } else {
    return *static_cast<const T*>(kiln_own_copy(__builtin_addressof(object), sizeof(T), alignof(T)));
  }
}

/// Without the plugin the copy is always made, and left to the optimizer.
template <class T>
  requires(!has_plugin)
const T own_copy(const T& object) {  // NOLINT(readability-const-return-type): a kernel is called as const.
  return object;
}

}  // namespace kiln::detail::inline KILN_DETAIL_MODE

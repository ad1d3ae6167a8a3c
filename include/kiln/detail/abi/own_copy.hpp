// Gives an item, or an iteration of a loop, a copy of a capture or an argument that it alone can change.
#pragma once

#include <type_traits>

#include "kiln/detail/abi/mode.hpp"
#include "kiln/detail/abi/primitives.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

/// `mutable` and `const_cast` let a kernel store to what it is given as `const`. The plugin sees such stores,
/// and copies only where there are some. Use the result within the expression that makes it.
template <class T>
  requires(has_plugin)
const T& own_copy(const T& object) {
  if constexpr (__is_empty(T)) {
    return object;
  } else {
    return *static_cast<const T*>(kiln_own_copy(__builtin_addressof(object), sizeof(T), alignof(T)));
  }
}

/// Without the plugin the copy is always made, and left to the optimizer.
template <class T>
  requires(!has_plugin && std::is_trivially_destructible_v<T>)
const T own_copy(const T& object) {  // NOLINT(readability-const-return-type): a kernel is called as const.
  return object;
}

template <class T>
struct alignas(T) RoomFor {
  RoomFor() {}  // NOLINT(*-use-equals-default, *-member-init): left uninitialised.
  unsigned char bytes[sizeof(T)];
};

/// An object that owns something, as an `Array` does, is copied as bytes too. The original outlives the copy.
template <class T>
  requires(!has_plugin && !std::is_trivially_destructible_v<T>)
const T& own_copy(const T& object, RoomFor<T>&& room = {}) {
  return *static_cast<const T*>(
      __builtin_memcpy(room.bytes, static_cast<const void*>(__builtin_addressof(object)), sizeof(T)));
}

}  // namespace kiln::detail::inline KILN_DETAIL_MODE

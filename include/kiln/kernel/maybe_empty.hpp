// An array for a kernel's closure that may have no element, and is laid out alike with every C++ library.
#pragma once

#include <array>
#include <span>
#include <type_traits>

namespace kiln::detail {

/// In place of an empty std::array, which with libc++ is as large as one element.
template <class T>
struct NoElements {
  operator std::span<T>() const { return {}; }
  const T& operator[](int /*index*/) const { __builtin_unreachable(); }
};

template <class T, int count>
using MaybeEmpty = std::conditional_t<(count > 0), std::array<T, (count > 0 ? count : 1)>, NoElements<T>>;

}  // namespace kiln::detail

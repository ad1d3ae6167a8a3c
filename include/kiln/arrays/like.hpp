// New row-major arrays with the shape and the device of another, and its type unless one is named:
// `zeros_like<int>(a)`. Each function takes an optional leading `Queue`, whose device the array is then on.
#pragma once

#include "kiln/arrays/creation.hpp"
#include "kiln/arrays/options.hpp"

namespace kiln::inline KILN_DETAIL_MODE {

/// Uninitialised elements.
template <class T = void, ArrayLike E>
[[nodiscard]] auto empty_like(const Queue& queue, const E& a) {
  return kiln::empty<detail::NamedOr<T, E>>(queue, a.shape());
}
template <class T = void>
[[nodiscard]] auto empty_like(const ArrayLike auto& a) {
  return kiln::empty_like<T>(a.device().default_queue(), a);
}

/// Elements whose bytes are all zero.
template <class T = void, ArrayLike E>
[[nodiscard]] auto zeros_like(const Queue& queue, const E& a) {
  return kiln::zeros<detail::NamedOr<T, E>>(queue, a.shape());
}
template <class T = void>
[[nodiscard]] auto zeros_like(const ArrayLike auto& a) {
  return kiln::zeros_like<T>(a.device().default_queue(), a);
}

/// Ones.
template <class T = void, ArrayLike E>
[[nodiscard]] auto ones_like(const Queue& queue, const E& a) {
  return kiln::ones<detail::NamedOr<T, E>>(queue, a.shape());
}
template <class T = void>
[[nodiscard]] auto ones_like(const ArrayLike auto& a) {
  return kiln::ones_like<T>(a.device().default_queue(), a);
}

/// Copies of `value`, converted as by `fill`.
template <class T = void, ArrayLike E>
[[nodiscard]] auto full_like(const Queue& queue, const E& a, const PlainData auto& value) {
  return kiln::full(queue, a.shape(), detail::scalar_to_store<detail::NamedOr<T, E>>("full_like", value));
}
template <class T = void>
[[nodiscard]] auto full_like(const ArrayLike auto& a, const PlainData auto& value) {
  return kiln::full_like<T>(a.device().default_queue(), a, value);
}

}  // namespace kiln::inline KILN_DETAIL_MODE

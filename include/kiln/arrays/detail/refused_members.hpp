// Members that NumPy's arrays have and Kiln's lack. They exist only to say what to write.
#pragma once

#include "kiln/arrays/detail/require.hpp"

namespace kiln::detail {

/// A base of `Array` and of `Expression`.
struct RefusedByArrays {
  template <class I>
  auto operator[](const I& /*index*/) const {
    Require<never<I>,
            "kiln: [] takes the one index of an Array with one axis. Write a(i, j) for an element, "
            "a.slice(Slice{1, 5}) for a part, "
            "filter(a, mask) or gather(a, indices)">
        indexable;
  }
  template <class T = void>
  explicit operator bool() const {
    Require<never<T>,
            "kiln: an array is not one truth value. Write any(a) or all(a), equal(a, b), or where(condition, "
            "a, b)">
        one_value;
    return false;
  }
};

template <class... A>
auto refuse_array_member() {
  Require<never<A...>,
          "kiln: an expression e has no elements to write. Compute it with kiln::copy(e), or declare it as a "
          "kiln::Array, not auto">
      computed;
}

}  // namespace kiln::detail

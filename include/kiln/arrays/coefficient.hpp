// The scalars of linear algebra.
#pragma once

#include <type_traits>

#include "kiln/arrays/detail/require.hpp"
#include "kiln/detail/expression/promotion.hpp"

namespace kiln {
namespace detail {

template <class T>
struct CheckedScalar {
  template <Number S>
  CheckedScalar(const S& scalar) : value(checked(scalar)) {}
  CheckedScalar(Real<T> real, Real<T> imaginary)
    requires Complex<T>
      : value(real, imaginary) {}

  T value;

 private:
  template <class S>
  static auto checked(const S& scalar) {
    Require<(kind_of<S> <= kind_of<T>),
            "kiln: the array's elements cannot hold this coefficient, as integers cannot hold 0.5. "
            "Convert the arrays with kiln::astype">
        fits;
    return detail::promote_scalar<T>("coefficient", scalar);
  }
};

}  // namespace detail

/// A parameter such as `alpha`, which takes any number that elements of type `T` can be multiplied by without
/// losing it. A term whose coefficient is 0 is left out, even if it holds NaNs.
template <class T>
using Coefficient = detail::CheckedScalar<detail::Computed<T>>;

}  // namespace kiln

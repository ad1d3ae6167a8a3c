// A Householder reflection. It is LAPACK's, sign included.
#pragma once

#include "kiln/linalg/kernels/numbers.hpp"

namespace kiln::detail::linalg {

/// `I - factor * v * adjoint(v)`, where `v` is 1 and then `scale` times the tail of a column. Its adjoint
/// turns that column into `diagonal` and zeros.
template <class T>
struct Reflector {
  using R = Real<T>;

  /// The columns have been scaled to about 1, so a tail whose squares underflow does not matter.
  static Reflector of(const T& head, R tail_squares) {
    constexpr R negligible = std::numeric_limits<R>::min() / std::numeric_limits<R>::epsilon();
    const R real = linalg::real_part(head), imaginary = linalg::imaginary_part(head);
    if (tail_squares + imaginary * imaginary < negligible) return {T{}, T{}, T(real)};
    const R diagonal = -std::copysign(std::sqrt(tail_squares + linalg::squared_magnitude(head)), real);
    const T gap = head - diagonal;
    return {-gap / diagonal, linalg::over_pivot(T(1), gap), T(diagonal)};
  }

  /// What the adjoint takes from the head of another column, whose tail has that product with this one's.
  T change(const T& head, const T& product) const {
    return linalg::times(linalg::conjugated(factor),
                         linalg::plus_product(head, linalg::conjugated(scale), product));
  }

  T factor, scale, diagonal;
};

}  // namespace kiln::detail::linalg

// The solvers' arithmetic, written once for real and complex numbers.
#pragma once

#include <cmath>
#include <limits>

#include "kiln/detail/expression/promotion.hpp"

namespace kiln::detail::linalg {

template <class T>
constexpr T smaller(T a, T b) {
  return b < a ? b : a;
}

template <class T>
Real<T> real_part(const T& x) {
  if constexpr (Complex<T>) {
    return x.real();
  } else {
    return x;
  }
}

template <class T>
Real<T> imaginary_part(const T& x) {
  if constexpr (Complex<T>) {
    return x.imag();
  } else {
    return 0;
  }
}

template <class T>
T conjugated(const T& x, bool wanted = true) {
  if constexpr (Complex<T>) {
    return {x.real(), wanted ? -x.imag() : x.imag()};
  } else {
    return x;
  }
}

// Complex products are the plain formula, as in the BLAS.

template <class T>
T times(const T& a, const T& b) {
  if constexpr (Complex<T>) {
    return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
  } else {
    return a * b;
  }
}

template <class T>
T minus_product(const T& sum, const T& a, const T& b) {
  if constexpr (Complex<T>) {
    return {sum.real() - a.real() * b.real() + a.imag() * b.imag(),
            sum.imag() - a.real() * b.imag() - a.imag() * b.real()};
  } else {
    return sum - a * b;
  }
}

template <class T>
T plus_product(const T& sum, const T& a, const T& b) {
  return linalg::minus_product(sum, -a, b);
}

template <class T>
Real<T> squared_magnitude(const T& x) {
  if constexpr (Complex<T>) {
    return x.real() * x.real() + x.imag() * x.imag();
  } else {
    return x * x;
  }
}

/// The length of a vector of two numbers that are not negative, whose squares may be out of range.
template <class R>
R length_of_pair(R a, R b) {
  const R more = a > b ? a : b;
  const R ratio = (a > b ? b : a) / more;
  return more == 0 ? 0 : more * std::sqrt(1 + ratio * ratio);
}

template <class T>
Real<T> magnitude(const T& x) {
  if constexpr (Complex<T>) {
    return linalg::length_of_pair(std::fabs(x.real()), std::fabs(x.imag()));
  } else {
    return std::fabs(x);
  }
}

/// `x / pivot`, or 0 for a pivot of 0. A true division cancels equal rows exactly, which a product with the
/// reciprocal does not. No square is formed, so it holds over the whole range.
template <class T>
T over_pivot(const T& x, const T& pivot) {
  if constexpr (Complex<T>) {
    using R = Real<T>;
    const bool is_flat = std::fabs(pivot.real()) >= std::fabs(pivot.imag());
    const R ratio = (is_flat ? pivot.imag() : pivot.real()) / (is_flat ? pivot.real() : pivot.imag());
    const T turn = is_flat ? T(1, -ratio) : T(ratio, -1);
    const T top = linalg::times(x, turn);
    const R bottom = linalg::times(pivot, turn).real();
    const T quotient(top.real() / bottom, top.imag() / bottom);
    return pivot == T{} ? T{} : x == pivot ? T(1) : quotient;
  } else {
    const T quotient = x / pivot;
    return pivot == 0 ? 0 : quotient;
  }
}

/// The bits of a floating-point number, from which its size can be read and changed exactly.
template <class R>
struct Encoding {
  using Bits = Word<sizeof(R)>;

  static constexpr int fraction_bits = std::numeric_limits<R>::digits - 1;
  static constexpr int bias = std::numeric_limits<R>::max_exponent - 1;
  /// The exponent field of infinities and NaNs.
  static constexpr int not_finite = 2 * bias + 1;

  /// These rise with the magnitude, and are highest for a NaN.
  static Bits magnitude_bits(R x) { return __builtin_bit_cast(Bits, x) & (~Bits{0} >> 1); }

  template <class T>
  static int field(const T& x) {
    const Bits bits = magnitude_bits(linalg::real_part(x)), other = magnitude_bits(linalg::imaginary_part(x));
    return static_cast<int>((bits > other ? bits : other) >> fraction_bits);
  }

  /// The exponent in a field, held to where both its power of two and the inverse are normal numbers.
  static int exponent(int field) {
    return (field < 1 ? 1 : field > 2 * bias - 1 ? 2 * bias - 1 : field) - bias;
  }

  static R two_to(int exponent) {
    return __builtin_bit_cast(R, static_cast<Bits>(exponent + bias) << fraction_bits);
  }
};

/// A divisor that is prepared once, for quotients that others wait for. Like `over_pivot`, it holds over the
/// whole range, and gives 0 for a divisor of 0.
template <class T>
class Pivot {
 public:
  using R = Real<T>;

  explicit Pivot(const T& pivot)
      : scale_(Encoding<R>::two_to(-Encoding<R>::exponent(Encoding<R>::field(pivot)))),
        scaled_(pivot * scale_) {
    if constexpr (Complex<T>) {
      inverse_ = pivot == T{} ? T{} : linalg::conjugated(scaled_) * (1 / linalg::squared_magnitude(scaled_));
    } else {
      inverse_ = linalg::over_pivot(R{1}, scaled_);
    }
  }

  /// One step of Newton's method makes a quotient exact if it can be.
  template <class U>
  U divide(const U& x) const {
    const U scaled = x * scale_;
    if constexpr (Complex<T>) {
      return linalg::times(scaled, inverse_);
    } else if constexpr (Complex<U>) {
      return {divide(x.real()), divide(x.imag())};
    } else {
      const R quotient = scaled * inverse_;
      const R rest = scaled - quotient * scaled_;
      return quotient + rest * inverse_;
    }
  }

 private:
  R scale_;
  T scaled_, inverse_;
};

}  // namespace kiln::detail::linalg

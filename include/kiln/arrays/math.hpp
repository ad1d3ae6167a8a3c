// Mathematical functions of the elements of arrays. Each gives an `Expression`.
//
// Integers are taken as doubles, and 16-bit floats are computed in float. Other types, such as
// `std::complex`, use the function of the same name in their own namespace.
#pragma once

#include <concepts>

#include "kiln/arrays/arithmetic.hpp"

namespace kiln {

/// Square roots.
auto sqrt(const ArrayLike auto& a) { return detail::inexact<detail::Sqrt>("sqrt", a); }
/// Cube roots.
auto cbrt(const ArrayLike auto& a) { return detail::inexact<detail::Cbrt>("cbrt", a); }
/// Powers of e.
auto exp(const ArrayLike auto& a) { return detail::inexact<detail::Exp>("exp", a); }
/// Powers of 2.
auto exp2(const ArrayLike auto& a) { return detail::inexact<detail::Exp2>("exp2", a); }
/// `exp(a) - 1`, with all its digits near 0.
auto expm1(const ArrayLike auto& a) { return detail::inexact<detail::Expm1>("expm1", a); }
/// Natural logarithms.
auto log(const ArrayLike auto& a) { return detail::inexact<detail::Log>("log", a); }
/// Logarithms to base 2.
auto log2(const ArrayLike auto& a) { return detail::inexact<detail::Log2>("log2", a); }
/// Logarithms to base 10.
auto log10(const ArrayLike auto& a) { return detail::inexact<detail::Log10>("log10", a); }
/// `log(1 + a)`, with all its digits near 0.
auto log1p(const ArrayLike auto& a) { return detail::inexact<detail::Log1p>("log1p", a); }

/// Sines of angles in radians.
auto sin(const ArrayLike auto& a) { return detail::inexact<detail::Sin>("sin", a); }
/// Cosines.
auto cos(const ArrayLike auto& a) { return detail::inexact<detail::Cos>("cos", a); }
/// Tangents.
auto tan(const ArrayLike auto& a) { return detail::inexact<detail::Tan>("tan", a); }
/// Inverse sines.
auto asin(const ArrayLike auto& a) { return detail::inexact<detail::Asin>("asin", a); }
/// Inverse cosines.
auto acos(const ArrayLike auto& a) { return detail::inexact<detail::Acos>("acos", a); }
/// Inverse tangents.
auto atan(const ArrayLike auto& a) { return detail::inexact<detail::Atan>("atan", a); }
/// Hyperbolic sines.
auto sinh(const ArrayLike auto& a) { return detail::inexact<detail::Sinh>("sinh", a); }
/// Hyperbolic cosines.
auto cosh(const ArrayLike auto& a) { return detail::inexact<detail::Cosh>("cosh", a); }
/// Hyperbolic tangents.
auto tanh(const ArrayLike auto& a) { return detail::inexact<detail::Tanh>("tanh", a); }
/// Inverse hyperbolic sines.
auto asinh(const ArrayLike auto& a) { return detail::inexact<detail::Asinh>("asinh", a); }
/// Inverse hyperbolic cosines.
auto acosh(const ArrayLike auto& a) { return detail::inexact<detail::Acosh>("acosh", a); }
/// Inverse hyperbolic tangents.
auto atanh(const ArrayLike auto& a) { return detail::inexact<detail::Atanh>("atanh", a); }

/// The error function.
auto erf(const ArrayLike auto& a) { return detail::inexact<detail::Erf>("erf", a); }
/// `1 - erf(a)`, with all its digits for large `a`.
auto erfc(const ArrayLike auto& a) { return detail::inexact<detail::Erfc>("erfc", a); }
/// The gamma function.
auto tgamma(const ArrayLike auto& a) { return detail::inexact<detail::Tgamma>("tgamma", a); }
/// The logarithm of the magnitude of the gamma function.
auto lgamma(const ArrayLike auto& a) { return detail::inexact<detail::Lgamma>("lgamma", a); }

/// Rounded down. Like the next four, it leaves integers as they are.
auto floor(const ArrayLike auto& a) { return detail::rounding<detail::Floor>("floor", a); }
/// Rounded up.
auto ceil(const ArrayLike auto& a) { return detail::rounding<detail::Ceil>("ceil", a); }
/// Rounded toward zero.
auto trunc(const ArrayLike auto& a) { return detail::rounding<detail::Trunc>("trunc", a); }
/// Rounded to the nearest whole number, with halves away from zero.
auto round(const ArrayLike auto& a) { return detail::rounding<detail::Round>("round", a); }
/// Rounded to the nearest whole number, with halves to the even one.
template <ArrayLike E>
auto rint(const E& a) {
  return detail::rounding<std::conditional_t<detail::any_complex<E>, detail::RintOfParts, detail::Rint>>(
      "rint", a);
}

/// The angle of the point `(b, a)`, from -pi to pi.
template <class A, OperandWith<A> B>
auto atan2(const A& a, const B& b) {
  return detail::inexact<detail::Atan2>("atan2", a, b);
}
/// `sqrt(a * a + b * b)`, which overflows only if the result does.
template <class A, OperandWith<A> B>
auto hypot(const A& a, const B& b) {
  return detail::inexact<detail::Hypot>("hypot", a, b);
}
/// The magnitude of `a` with the sign of `b`.
template <class A, OperandWith<A> B>
auto copysign(const A& a, const B& b) {
  return detail::inexact<detail::Copysign>("copysign", a, b);
}
/// The remainder of `a / b`, with the sign of `a`.
template <class A, OperandWith<A> B>
auto fmod(const A& a, const B& b) {
  using T = detail::Promoted<A, B>;
  if constexpr (std::integral<T> && sizeof(T) == 8) {
    return detail::express("fmod", detail::IntegerFmod<T>{}, detail::as_type<T>("fmod", a),
                           detail::as_type<T>("fmod", b));
  } else {
    return detail::inexact<detail::Fmod>("fmod", a, b);
  }
}
/// `base` to the power of `exponent`. Two integers give an integer.
template <class A, OperandWith<A> B>
auto pow(const A& base, const B& exponent) {
  return detail::arithmetic<detail::Power>("pow", base, exponent);
}

/// Magnitudes. Those of complex numbers are real.
auto abs(const ArrayLike auto& a) { return detail::express("abs", detail::Magnitude{}, a); }
/// -1, 0 or 1, and NaN for a NaN. A complex number is divided by its magnitude.
template <ArrayLike E>
auto sign(const E& a) {
  return detail::express_in<typename E::value_type, detail::Sign>("sign", a);
}
/// Where an element, or a part of a complex one, is NaN.
auto isnan(const ArrayLike auto& a) { return detail::express("isnan", detail::IsNan{}, a); }
/// Where an element, or a part of a complex one, is infinite.
auto isinf(const ArrayLike auto& a) { return detail::express("isinf", detail::IsInfinite{}, a); }
/// Where an element is neither infinite nor NaN.
auto isfinite(const ArrayLike auto& a) { return detail::express("isfinite", detail::IsFinite{}, a); }
/// Real parts.
auto real(const ArrayLike auto& a) { return detail::express("real", detail::Component<false>{}, a); }
/// Imaginary parts, which are 0 for real numbers.
auto imag(const ArrayLike auto& a) { return detail::express("imag", detail::Component<true>{}, a); }
/// Complex conjugates. Real numbers stay as they are.
auto conj(const ArrayLike auto& a) { return detail::express("conj", detail::Conjugate{}, a); }

}  // namespace kiln

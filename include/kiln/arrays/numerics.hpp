// NumPy's functions of elements that C++ has no name for, or another meaning. Each gives an `Expression`.
#pragma once

#include <limits>

#include "kiln/arrays/math.hpp"
#include "kiln/detail/expression/numerics.hpp"

namespace kiln {

/// Quotients that are rounded down, as by Python's `//`. Integers give 0 for a divisor of 0.
template <class A, OperandWith<A> B>
auto floor_divide(const A& a, const B& b) {
  return detail::express_in<detail::Numeric<detail::Promoted<A, B>>, detail::FloorDivide>("floor_divide", a,
                                                                                          b);
}

/// Their remainders, which have the sign of `b`, as by Python's `%`.
template <class A, OperandWith<A> B>
auto mod(const A& a, const B& b) {
  return detail::express_in<detail::Numeric<detail::Promoted<A, B>>, detail::Modulo>("mod", a, b);
}

/// `a * a`, which computes `a` once.
template <ArrayLike E>
auto square(const E& a) {
  return detail::express_in<detail::Numeric<typename E::value_type>, detail::Square>("square", a);
}

/// `1 / a`. Integers are taken as doubles.
auto reciprocal(const ArrayLike auto& a) { return detail::inexact<detail::Reciprocal>("reciprocal", a); }

/// `log(exp(a) + exp(b))`, which overflows only if the result does.
template <class A, OperandWith<A> B>
auto logaddexp(const A& a, const B& b) {
  return detail::inexact<detail::LogAddExp>("logaddexp", a, b);
}

/// The neighbour of `a` on the side of `b`.
template <class A, OperandWith<A> B>
auto nextafter(const A& a, const B& b) {
  using T = detail::Inexact<detail::Promoted<A, B>>;
  detail::Require<detail::Floating<T>, "kiln: nextafter takes real numbers"> real_numbers;
  return detail::express("nextafter", detail::NextAfter<T>{}, detail::as_type<T>("nextafter", a),
                         detail::as_type<T>("nextafter", b));
}

/// Where the sign is minus, also of a zero or a NaN.
template <ArrayLike E>
auto signbit(const E& a) {
  return detail::express_in<typename E::value_type, detail::SignBit>("signbit", a);
}

/// The angles of complex numbers, from -pi to pi.
template <ArrayLike E>
auto angle(const E& a) {
  using T = detail::Inexact<typename E::value_type>;
  return detail::express("angle", detail::Angle{}, detail::as_type<T>("angle", a));
}

/// Where just one is true, or not zero.
template <class A, OperandWith<A> B>
auto logical_xor(const A& a, const B& b) {
  return detail::express_in<bool, detail::NotEqual>("logical_xor", a, b);
}

/// The lesser of each pair. Unlike `minimum`, it passes over a NaN.
template <class A, OperandWith<A> B>
auto fmin(const A& a, const B& b) {
  return detail::express_in<detail::Promoted<A, B>, detail::ExtremumOfNumbers<false>>("fmin", a, b);
}

/// The greater of each pair, likewise.
template <class A, OperandWith<A> B>
auto fmax(const A& a, const B& b) {
  return detail::express_in<detail::Promoted<A, B>, detail::ExtremumOfNumbers<true>>("fmax", a, b);
}

/// Where `|a - b| <= absolute + relative * |b|`.
template <class A, OperandWith<A> B>
auto isclose(const A& a, const B& b, double relative = 1e-5, double absolute = 1e-8) {
  using T = detail::Computed<detail::Inexact<detail::Promoted<A, B>>>;
  const detail::Close<T> close{static_cast<detail::Real<T>>(relative),
                               static_cast<detail::Real<T>>(absolute)};
  return detail::express("isclose", close, detail::promote_scalar<T>("isclose", a),
                         detail::promote_scalar<T>("isclose", b));
}

/// Numbers in the place of NaNs and of the two infinities: by default 0, and the ends of the type's range.
template <ArrayLike E, class R = detail::Real<typename E::value_type>>
auto nan_to_num(const E& a, std::type_identity_t<R> nan = 0,
                std::type_identity_t<R> highest = std::numeric_limits<R>::max(),
                std::type_identity_t<R> lowest = std::numeric_limits<R>::lowest()) {
  return detail::express("nan_to_num", detail::ReplaceSpecial<typename E::value_type>{nan, highest, lowest},
                         a);
}

}  // namespace kiln

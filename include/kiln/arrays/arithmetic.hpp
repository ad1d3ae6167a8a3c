// The operators on arrays. Each gives an `Expression`, whose operands are broadcast to one shape.
//
// Integers wrap, and no value of theirs is undefined: dividing by zero gives 0, and a shift by the width or
// more shifts every bit out. Real numbers are compared by value, whatever their types.
#pragma once

#include <concepts>

#include "kiln/arrays/detail/elementwise.hpp"

namespace kiln {

/// Sums.
template <class A, OperandWith<A> B>
auto operator+(const A& a, const B& b) {
  return detail::arithmetic<detail::Add>("operator+", a, b);
}
/// Differences.
template <class A, OperandWith<A> B>
auto operator-(const A& a, const B& b) {
  return detail::arithmetic<detail::Subtract>("operator-", a, b);
}
/// Products, element by element. `matmul` multiplies matrices.
template <class A, OperandWith<A> B>
auto operator*(const A& a, const B& b) {
  return detail::arithmetic<detail::Multiply>("operator*", a, b);
}
/// Quotients. Those of integers round toward zero.
template <class A, OperandWith<A> B>
auto operator/(const A& a, const B& b) {
  return detail::arithmetic<detail::Divide>("operator/", a, b);
}
/// Remainders of integers, with the sign of `a`.
template <class A, OperandWith<A> B>
auto operator%(const A& a, const B& b) {
  detail::Require<!detail::any_inexact<A, B>, "kiln: % takes integers. For floats, write fmod(a, b)">
      integers;
  return detail::arithmetic<detail::Remainder>("operator%", a, b);
}

/// The bits of `a`, moved up by `b` places.
template <class A, OperandWith<A> B>
auto operator<<(const A& a, const B& b) {
  return detail::bitwise<detail::Shift<true>, int>("operator<<", a, b);
}
/// The bits of `a`, moved down by `b` places. A negative `a` stays negative.
template <class A, OperandWith<A> B>
auto operator>>(const A& a, const B& b) {
  return detail::bitwise<detail::Shift<false>, int>("operator>>", a, b);
}
/// The bits that are set in both.
template <class A, OperandWith<A> B>
auto operator&(const A& a, const B& b) {
  return detail::bitwise<detail::BitAnd>("operator&", a, b);
}
/// The bits that are set in either.
template <class A, OperandWith<A> B>
auto operator|(const A& a, const B& b) {
  return detail::bitwise<detail::BitOr>("operator|", a, b);
}
/// The bits that are set in just one.
template <class A, OperandWith<A> B>
auto operator^(const A& a, const B& b) {
  return detail::bitwise<detail::BitXor>("operator^", a, b);
}

/// Where the elements are equal. `equal` compares whole arrays.
template <class A, OperandWith<A> B>
auto operator==(const A& a, const B& b) {
  return detail::comparison<detail::Equal>("operator==", a, b);
}
/// Where the elements differ, or either is NaN.
template <class A, OperandWith<A> B>
auto operator!=(const A& a, const B& b) {
  return detail::comparison<detail::NotEqual>("operator!=", a, b);
}
/// Where `a` is less than `b`.
template <class A, OperandWith<A> B>
auto operator<(const A& a, const B& b) {
  return detail::comparison<detail::Less<false>>("operator<", a, b);
}
/// Where `a` is at most `b`.
template <class A, OperandWith<A> B>
auto operator<=(const A& a, const B& b) {
  return detail::comparison<detail::Less<true>>("operator<=", a, b);
}
/// Where `a` is greater than `b`.
template <class A, OperandWith<A> B>
auto operator>(const A& a, const B& b) {
  return detail::comparison<detail::Greater<false>>("operator>", a, b);
}
/// Where `a` is at least `b`.
template <class A, OperandWith<A> B>
auto operator>=(const A& a, const B& b) {
  return detail::comparison<detail::Greater<true>>("operator>=", a, b);
}
/// Where both are true, or not zero. Both are computed everywhere.
template <class A, OperandWith<A> B>
auto operator&&(const A& a, const B& b) {
  return detail::express_in<bool, detail::LogicalAnd>("operator&&", a, b);
}
/// Where either is true, or not zero. Both are computed everywhere.
template <class A, OperandWith<A> B>
auto operator||(const A& a, const B& b) {
  return detail::express_in<bool, detail::LogicalOr>("operator||", a, b);
}

/// Negated elements. A `bool` counts as an `int`.
template <ArrayLike E>
auto operator-(const E& a) {
  return detail::express_in<detail::Numeric<typename E::value_type>, detail::Negate>("operator-", a);
}
/// The same elements. A `bool` counts as an `int`.
template <ArrayLike E>
auto operator+(const E& a) {
  return detail::express("operator+", detail::Conversion<detail::Numeric<typename E::value_type>>{}, a);
}

/// Inverted bits, or the opposite of a mask.
template <ArrayLike E>
auto operator~(const E& a) {
  detail::Require<!detail::any_inexact<E>, "kiln: ~ takes integers or bools. Write !a or -a"> integers;
  return detail::express("operator~", detail::Invert{}, a);
}
/// Where the elements are false, or zero.
auto operator!(const ArrayLike auto& a) { return detail::express("operator!", detail::Not{}, a); }

inline namespace KILN_DETAIL_MODE {

/// Writes `a + b` to the elements of `a`.
auto& operator+=(const ArrayLike auto& a, const ArrayOrScalar auto& b) {
  return detail::update("operator+=", a, a + b);
}
/// Writes `a - b` to the elements of `a`.
auto& operator-=(const ArrayLike auto& a, const ArrayOrScalar auto& b) {
  return detail::update("operator-=", a, a - b);
}
/// Writes `a * b` to the elements of `a`.
auto& operator*=(const ArrayLike auto& a, const ArrayOrScalar auto& b) {
  return detail::update("operator*=", a, a * b);
}
/// Writes `a / b` to the elements of `a`.
auto& operator/=(const ArrayLike auto& a, const ArrayOrScalar auto& b) {
  return detail::update("operator/=", a, a / b);
}
/// Writes `a % b` to the elements of `a`.
auto& operator%=(const ArrayLike auto& a, const ArrayOrScalar auto& b) {
  return detail::update("operator%=", a, a % b);
}
/// Writes `a << b` to the elements of `a`.
auto& operator<<=(const ArrayLike auto& a, const ArrayOrScalar auto& b) {
  return detail::update("operator<<=", a, a << b);
}
/// Writes `a >> b` to the elements of `a`.
auto& operator>>=(const ArrayLike auto& a, const ArrayOrScalar auto& b) {
  return detail::update("operator>>=", a, a >> b);
}
/// Writes `a & b` to the elements of `a`.
auto& operator&=(const ArrayLike auto& a, const ArrayOrScalar auto& b) {
  return detail::update("operator&=", a, a & b);
}
/// Writes `a | b` to the elements of `a`.
auto& operator|=(const ArrayLike auto& a, const ArrayOrScalar auto& b) {
  return detail::update("operator|=", a, a | b);
}
/// Writes `a ^ b` to the elements of `a`.
auto& operator^=(const ArrayLike auto& a, const ArrayOrScalar auto& b) {
  return detail::update("operator^=", a, a ^ b);
}

}  // namespace KILN_DETAIL_MODE

/// The elements of `a` where `condition` holds, and of `b` elsewhere. Both are computed everywhere.
template <ArrayOrScalar A, ArrayOrScalar B>
auto where(const ArrayLike auto& condition, const A& a, const B& b) {
  if constexpr (detail::BothNumbers<A, B>) {
    using T = detail::Promoted<A, B>;
    return detail::express("where", detail::Choose{}, condition, detail::as_type<T>("where", a),
                           detail::as_type<T>("where", b));
  } else {
    return detail::express("where", detail::Choose{}, condition, a, b);
  }
}

/// The elements, raised to `low` and then lowered to `high`. A NaN stays one.
auto clamp(const ArrayLike auto& a, const ArrayOrScalar auto& low, const ArrayOrScalar auto& high) {
  return detail::elementwise_extremum(minimum, detail::elementwise_extremum(maximum, a, low, "clamp"), high,
                                      "clamp");
}

}  // namespace kiln

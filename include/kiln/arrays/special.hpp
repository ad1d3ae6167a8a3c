// The functions of kernel/math.hpp, for the elements of arrays. Each gives an `Expression`.
#pragma once

#include "kiln/arrays/math.hpp"
#include "kiln/detail/algorithms/block_formula.hpp"
#include "kiln/kernel/math.hpp"

namespace kiln {

namespace detail {

template <class F, class E>
auto of_reals(const char* operation, const F& function, const E& source) {
  Require<MathArgument<ValueOf<E>>,
          "kiln: this function takes real numbers. For complex ones, apply it to real(z) or abs(z)">
      real_numbers;
  return detail::express(operation, Costly<F>{function}, source);
}

/// Like a `SinCos`, for two expressions, whose types differ.
template <class Sines, class Cosines>
struct SinesAndCosines {
  Sines sin;
  Cosines cos;
};

}  // namespace detail

/// Two expressions, `.sin` and `.cos`. A kernel that computes both shares most of the work.
auto sincos(const ArrayLike auto& a) {
  return detail::SinesAndCosines<decltype(kiln::sin(a)), decltype(kiln::cos(a))>{kiln::sin(a), kiln::cos(a)};
}

/// `1 / sqrt(a)`, several times as fast.
auto rsqrt(const ArrayLike auto& a) {
  return detail::of_reals("rsqrt", [](auto x) { return kiln::rsqrt(x); }, a);
}

/// `sin(pi * a)`, with no error from rounding pi.
auto sinpi(const ArrayLike auto& a) {
  return detail::of_reals("sinpi", [](auto x) { return kiln::sinpi(x); }, a);
}

/// `cos(pi * a)`, likewise.
auto cospi(const ArrayLike auto& a) {
  return detail::of_reals("cospi", [](auto x) { return kiln::cospi(x); }, a);
}

/// The inverse of the error function.
auto erfinv(const ArrayLike auto& a) {
  return detail::of_reals("erfinv", [](auto x) { return kiln::erfinv(x); }, a);
}

/// The Bessel function of the first kind, of order 0.
auto j0(const ArrayLike auto& a) {
  return detail::of_reals("j0", [](auto x) { return kiln::j0(x); }, a);
}

/// That of order 1.
auto j1(const ArrayLike auto& a) {
  return detail::of_reals("j1", [](auto x) { return kiln::j1(x); }, a);
}

/// That of any whole order.
auto jn(int order, const ArrayLike auto& a) {
  return detail::of_reals("jn", [order](auto x) { return kiln::jn(order, x); }, a);
}

/// The Bessel function of the second kind, of order 0.
auto y0(const ArrayLike auto& a) {
  return detail::of_reals("y0", [](auto x) { return kiln::y0(x); }, a);
}

/// That of order 1.
auto y1(const ArrayLike auto& a) {
  return detail::of_reals("y1", [](auto x) { return kiln::y1(x); }, a);
}

/// That of any whole order.
auto yn(int order, const ArrayLike auto& a) {
  return detail::of_reals("yn", [order](auto x) { return kiln::yn(order, x); }, a);
}

/// The modified Bessel function of the first kind, of order 0.
auto i0(const ArrayLike auto& a) {
  return detail::of_reals("i0", [](auto x) { return kiln::i0(x); }, a);
}

/// That of order 1.
auto i1(const ArrayLike auto& a) {
  return detail::of_reals("i1", [](auto x) { return kiln::i1(x); }, a);
}

}  // namespace kiln

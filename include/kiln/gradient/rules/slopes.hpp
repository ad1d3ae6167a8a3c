// The derivatives of the functions that expressions are built from.
//
// `slope<k>(f, y, arguments...)` is the factor by which a change of argument `k` changes `y =
// f(arguments...)`. A real result takes the real part of that product, which covers functions such as `abs`
// of a complex number.
#pragma once

#include <cstddef>
#include <numbers>

#include "kiln/arrays/detail/expression.hpp"
#include "kiln/detail/algorithms/reduce/skipping.hpp"
#include "kiln/detail/expression/numerics.hpp"

namespace kiln::detail {

template <class T>
concept Continuous = Floating<T> || Complex<T>;

// Besides a number, a slope may be a `bool`, for an argument that is chosen or not, or one of these.
struct NoSlope {};
struct UnitSlope {};
/// A factor of the conjugate of the change.
template <class S>
struct OfConjugate {
  S factor;
};

/// Whether slope `k` of `F` reads its argument `other`. The values that none reads need not be kept.
template <class F>
constexpr bool slope_reads(const F* /*function*/, std::size_t /*k*/, std::size_t /*other*/) {
  return true;
}

template <class F, class... Listed>
concept OneOf = (std::same_as<F, Listed> || ...);

template <class F>
concept Summing = OneOf<F, Add, Plus>;
template <class F>
concept Multiplying = OneOf<F, Multiply, Multiplies>;

// Linear functions

template <std::size_t k>
UnitSlope slope(Summing auto /*f*/, const Number auto&... /*values*/) {
  return {};
}
template <std::size_t k, class T>
UnitSlope slope(Conversion<T> /*f*/, const Number auto&... /*values*/) {
  return {};
}
template <std::size_t k, Number T>
auto slope(Subtract /*f*/, const T& /*y*/, const T& /*a*/, const T& /*b*/) {
  if constexpr (k == 0) {
    return UnitSlope{};
  } else {
    return Real<T>{-1};
  }
}
template <std::size_t k, Number T>
Real<T> slope(Negate /*f*/, const T& /*y*/, const T& /*x*/) {
  return -1;
}
template <std::size_t k, bool imaginary, Number T>
auto slope(Component<imaginary> /*f*/, const Real<T>& /*y*/, const T& /*x*/) {
  if constexpr (!imaginary) {
    return UnitSlope{};
  } else if constexpr (Complex<T>) {
    return T(0, -1);
  } else {
    return NoSlope{};
  }
}
template <std::size_t k>
OfConjugate<UnitSlope> slope(Conjugate /*f*/, const Number auto&... /*values*/) {
  return {};
}
template <std::size_t k, class T>
T slope(const LinearCombination<T>& f, const Number auto&... /*values*/) {
  return k == 0 ? f.alpha : f.beta;
}

template <OneOf<Add, Plus, Subtract, Negate, Component<false>, Component<true>, Conjugate> F>
constexpr bool slope_reads(const F* /*function*/, std::size_t /*k*/, std::size_t /*other*/) {
  return false;
}
template <class T>
constexpr bool slope_reads(const Conversion<T>* /*function*/, std::size_t /*k*/, std::size_t /*other*/) {
  return false;
}
template <class T>
constexpr bool slope_reads(const LinearCombination<T>* /*function*/, std::size_t /*k*/,
                           std::size_t /*other*/) {
  return false;
}

// Products and quotients

template <std::size_t k, Number T>
T slope(Multiplying auto /*f*/, const T& /*y*/, const T& a, const T& b) {
  return k == 0 ? b : a;
}
template <std::size_t k, class T, bool conjugate>
auto slope(DotTerm<T, conjugate> /*f*/, const T& /*y*/, const Number auto& a, const Number auto& b) {
  if constexpr (k == 1) {
    return conjugate ? Conjugate{}(static_cast<T>(a)) : static_cast<T>(a);
  } else if constexpr (conjugate) {
    return OfConjugate<T>{static_cast<T>(b)};
  } else {
    return static_cast<T>(b);
  }
}
template <std::size_t k, Number T>
T slope(Divide /*f*/, const T& y, const T& /*a*/, const T& b) {
  return (k == 0 ? T(1) : -y) / b;
}

template <Multiplying F>
constexpr bool slope_reads(const F* /*function*/, std::size_t k, std::size_t other) {
  return other != k;
}
template <class T, bool conjugate>
constexpr bool slope_reads(const DotTerm<T, conjugate>* /*function*/, std::size_t k, std::size_t other) {
  return other != k;
}
constexpr bool slope_reads(const Divide* /*function*/, std::size_t k, std::size_t other) {
  return k == 1 || other == 1;
}

// Choices follow the operand that is chosen.

template <std::size_t k, Number T>
auto slope(Choose /*f*/, const T& /*y*/, const auto& condition, const T& /*a*/, const T& /*b*/) {
  if constexpr (k == 0) {
    return NoSlope{};
  } else {
    return static_cast<bool>(condition) == (k == 1);
  }
}
constexpr bool slope_reads(const Choose* /*function*/, std::size_t /*k*/, std::size_t other) {
  return other == 0;
}

template <std::size_t k, bool upper, Number T>
bool slope(const KeepTriangle<upper>& f, const T& /*y*/, const T& /*x*/, Index diagonal) {
  return f(true, diagonal);
}
template <bool upper>
constexpr bool slope_reads(const KeepTriangle<upper>* /*function*/, std::size_t /*k*/, std::size_t other) {
  return other == 1;
}

template <std::size_t k, bool greater, Floating T>
bool slope(Extremum<greater> /*f*/, const T& /*y*/, const T& a, const T& b) {
  return ((greater ? a < b : b < a) || is_nan(b)) == (k == 1);
}
template <std::size_t k, bool greater, Floating T>
bool slope(ExtremumOfNumbers<greater> /*f*/, const T& /*y*/, const T& a, const T& b) {
  return ((greater ? a < b : b < a) || is_nan(a)) == (k == 1);
}
template <std::size_t k, int number, Number T>
bool slope(InsteadOfNan<number> /*f*/, const T& /*y*/, const T& x) {
  return !IsNan{}(x);
}
template <std::size_t k, Floating T>
bool slope(const ReplaceSpecial<T>& /*f*/, const T& /*y*/, const T& x) {
  return IsFinite{}(x);
}

// Functions that are constant between their jumps

template <std::size_t k>
NoSlope slope(OneOf<Floor, Ceil, Trunc, Round, Rint, RintOfParts, FloorDivide> auto /*f*/,
              const Number auto&... /*values*/) {
  return {};
}
template <std::size_t k, Floating T>
NoSlope slope(Sign /*f*/, const T& /*y*/, const T& /*x*/) {
  return {};
}
template <std::size_t k, Floating T>
std::conditional_t<k == 0, UnitSlope, NoSlope> slope(NextAfter<T> /*f*/, const T& /*y*/, const T& /*from*/,
                                                     const T& /*to*/) {
  return {};
}

// Other functions of one number

template <std::size_t k, Number T>
auto slope(Magnitude /*f*/, const Real<T>& y, const T& x) {
  if constexpr (Complex<T>) {
    return y == 0 ? T{} : Conjugate{}(x) / y;
  } else {
    return Sign{}(static_cast<Computed<T>>(x));
  }
}
template <std::size_t k, Number T>
auto slope(Angle /*f*/, const Real<T>& /*y*/, const T& x) {
  if constexpr (Complex<T>) {
    return x == T{} ? T{} : T(0, -1) / x;
  } else {
    return NoSlope{};
  }
}

template <std::size_t k, class F, Number T>
  requires OneOf<F, Square, Reciprocal, Sqrt, Cbrt, Exp, Exp2, Expm1, Log, Log2, Log10, Log1p, Sin, Cos, Tan,
                 Asin, Acos, Atan, Sinh, Cosh, Tanh, Asinh, Acosh, Atanh, Erf, Erfc>
T slope(F /*f*/, const T& y, const T& x) {
  using R = Real<T>;
  constexpr R one = 1, two = 2, ln2 = std::numbers::ln2_v<R>;
  // clang-format off
  if constexpr (OneOf<F, Square>) return two * x;
  else if constexpr (OneOf<F, Reciprocal>) return -y * y;
  else if constexpr (OneOf<F, Sqrt>) return R{0.5} / y;
  else if constexpr (OneOf<F, Cbrt>) return one / (R{3} * y * y);
  else if constexpr (OneOf<F, Exp>) return y;
  else if constexpr (OneOf<F, Exp2>) return ln2 * y;
  else if constexpr (OneOf<F, Expm1>) return Exp{}(x);
  else if constexpr (OneOf<F, Log>) return one / x;
  else if constexpr (OneOf<F, Log2>) return std::numbers::log2e_v<R> / x;
  else if constexpr (OneOf<F, Log10>) return std::numbers::log10e_v<R> / x;
  else if constexpr (OneOf<F, Log1p>) return one / (one + x);
  else if constexpr (OneOf<F, Sin>) return Cos{}(x);
  else if constexpr (OneOf<F, Cos>) return -Sin{}(x);
  else if constexpr (OneOf<F, Tan>) return one + y * y;
  else if constexpr (OneOf<F, Asin>) return one / Sqrt{}((one - x) * (one + x));
  else if constexpr (OneOf<F, Acos>) return -one / Sqrt{}((one - x) * (one + x));
  else if constexpr (OneOf<F, Atan>) return one / (one + x * x);
  else if constexpr (OneOf<F, Sinh>) return Cosh{}(x);
  else if constexpr (OneOf<F, Cosh>) return Sinh{}(x);
  else if constexpr (OneOf<F, Tanh>) return (one - y) * (one + y);
  else if constexpr (OneOf<F, Asinh>) return one / Cosh{}(y);
  else if constexpr (OneOf<F, Acosh>) return one / (Sqrt{}(x - one) * Sqrt{}(x + one));
  else if constexpr (OneOf<F, Atanh>) return one / ((one - x) * (one + x));
  else return (OneOf<F, Erf> ? two : -two) * std::numbers::inv_sqrtpi_v<R> * Exp{}(-x * x);
  // clang-format on
}

// Other functions of two

template <std::size_t k, Number T>
T slope(Power f, const T& y, const T& base, const T& exponent) {
  if constexpr (k == 0) {
    return exponent == T{} ? T{} : exponent * f(base, exponent - T(1));
  } else {
    return base == T{} ? T{} : y * Log{}(base);
  }
}
template <std::size_t k, Floating T>
T slope(Atan2 /*f*/, const T& /*y*/, const T& a, const T& b) {
  const T length = Hypot{}(a, b);
  return length == 0 ? 0 : (k == 0 ? b : -a) / length / length;
}
template <std::size_t k, Floating T>
T slope(Hypot /*f*/, const T& y, const T& a, const T& b) {
  return y == 0 ? 0 : (k == 0 ? a : b) / y;
}
template <std::size_t k, Floating T>
auto slope(Copysign /*f*/, const T& y, const T& a, const T& /*b*/) {
  if constexpr (k == 0) {
    return Sign{}(a)*Sign{}(y);
  } else {
    return NoSlope{};
  }
}
template <std::size_t k, Floating T>
T slope(OneOf<Fmod, Modulo> auto /*f*/, const T& y, const T& a, const T& b) {
  return k == 0 ? 1 : Rint{}((y - a) / b);
}
template <std::size_t k, Floating T>
T slope(LogAddExp /*f*/, const T& /*y*/, const T& a, const T& b) {
  return 1 / (1 + Exp{}(a == b ? 0 : k == 0 ? b - a : a - b));
}

// Functions that call another

template <std::size_t k, class T, class Op>
auto slope(InType<T, Op> /*f*/, const auto&... values)
    -> decltype(detail::slope<k>(Op{}, static_cast<Computed<T>>(values)...)) {
  return detail::slope<k>(Op{}, static_cast<Computed<T>>(values)...);
}
template <class T, class Op>
constexpr bool slope_reads(const InType<T, Op>* /*function*/, std::size_t k, std::size_t other) {
  return detail::slope_reads(static_cast<const Op*>(nullptr), k, other);
}

/// Whether Kiln's own function gives integers. It then has no slopes, and reads nothing but its arguments.
template <class F>
inline constexpr bool is_discrete =
    OneOf<F, Equal, NotEqual, Less<false>, Less<true>, Greater<false>, Greater<true>, Not, Invert, IsNan,
          IsInfinite, IsFinite, Choose, Magnitude>;
template <class T, class Op>
inline constexpr bool is_discrete<InType<T, Op>> = true;
template <class T>
inline constexpr bool is_discrete<Conversion<T>> = true;
template <class T>
inline constexpr bool is_discrete<Close<T>> = true;

}  // namespace kiln::detail

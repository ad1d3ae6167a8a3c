// What the mathematical functions of arrays do with single elements.
#pragma once

#include <concepts>
#include <limits>

#include "kiln/detail/expression/arithmetic.hpp"
#include "kiln/loops/accumulator.hpp"

namespace kiln::detail {

// A function object for one function of <cmath>. The compiler's builtins spare every program the reading of
// that header. Other types, such as `std::complex`, use the function of that name in their own namespace.
#define KILN_DETAIL_FUNCTION_OBJECT(Name, name, builtin)                                           \
  struct Name {                                                                                    \
    template <Floating T, class... More>                                                           \
    auto operator()(const T& value, const More&... more) const {                                   \
      if constexpr (std::same_as<T, double>) {                                                     \
        return __builtin_##builtin(value, more...);                                                \
      } else {                                                                                     \
        return __builtin_##builtin##f(static_cast<float>(value), static_cast<float>(more)...);     \
      }                                                                                            \
    }                                                                                              \
    template <class T, class... More>                                                              \
      requires(!Floating<T>)                                                                       \
    auto operator()(const T& value, const More&... more) const -> decltype(name(value, more...)) { \
      return name(value, more...);                                                                 \
    }                                                                                              \
  };

KILN_DETAIL_FUNCTION_OBJECT(Abs, abs, fabs)
KILN_DETAIL_FUNCTION_OBJECT(Sqrt, sqrt, sqrt)
KILN_DETAIL_FUNCTION_OBJECT(Cbrt, cbrt, cbrt)
KILN_DETAIL_FUNCTION_OBJECT(Exp, exp, exp)
KILN_DETAIL_FUNCTION_OBJECT(Exp2, exp2, exp2)
KILN_DETAIL_FUNCTION_OBJECT(Expm1, expm1, expm1)
KILN_DETAIL_FUNCTION_OBJECT(Log, log, log)
KILN_DETAIL_FUNCTION_OBJECT(Log2, log2, log2)
KILN_DETAIL_FUNCTION_OBJECT(Log10, log10, log10)
KILN_DETAIL_FUNCTION_OBJECT(Log1p, log1p, log1p)
KILN_DETAIL_FUNCTION_OBJECT(Sin, sin, sin)
KILN_DETAIL_FUNCTION_OBJECT(Cos, cos, cos)
KILN_DETAIL_FUNCTION_OBJECT(Tan, tan, tan)
KILN_DETAIL_FUNCTION_OBJECT(Asin, asin, asin)
KILN_DETAIL_FUNCTION_OBJECT(Acos, acos, acos)
KILN_DETAIL_FUNCTION_OBJECT(Atan, atan, atan)
KILN_DETAIL_FUNCTION_OBJECT(Sinh, sinh, sinh)
KILN_DETAIL_FUNCTION_OBJECT(Cosh, cosh, cosh)
KILN_DETAIL_FUNCTION_OBJECT(Tanh, tanh, tanh)
KILN_DETAIL_FUNCTION_OBJECT(Asinh, asinh, asinh)
KILN_DETAIL_FUNCTION_OBJECT(Acosh, acosh, acosh)
KILN_DETAIL_FUNCTION_OBJECT(Atanh, atanh, atanh)
KILN_DETAIL_FUNCTION_OBJECT(Erf, erf, erf)
KILN_DETAIL_FUNCTION_OBJECT(Erfc, erfc, erfc)
KILN_DETAIL_FUNCTION_OBJECT(Tgamma, tgamma, tgamma)
KILN_DETAIL_FUNCTION_OBJECT(Lgamma, lgamma, lgamma)
KILN_DETAIL_FUNCTION_OBJECT(Floor, floor, floor)
KILN_DETAIL_FUNCTION_OBJECT(Ceil, ceil, ceil)
KILN_DETAIL_FUNCTION_OBJECT(Trunc, trunc, trunc)
KILN_DETAIL_FUNCTION_OBJECT(Round, round, round)
KILN_DETAIL_FUNCTION_OBJECT(Rint, rint, rint)
KILN_DETAIL_FUNCTION_OBJECT(Atan2, atan2, atan2)
KILN_DETAIL_FUNCTION_OBJECT(Hypot, hypot, hypot)
KILN_DETAIL_FUNCTION_OBJECT(Copysign, copysign, copysign)
KILN_DETAIL_FUNCTION_OBJECT(Fmod, fmod, fmod)
KILN_DETAIL_FUNCTION_OBJECT(Pow, pow, pow)

#undef KILN_DETAIL_FUNCTION_OBJECT

struct Magnitude {
  template <class T>
  Real<T> operator()(const T& value) const {
    if constexpr (std::unsigned_integral<T>) {
      return value;
    } else if constexpr (std::integral<T>) {
      return value < 0 ? Negate{}(value) : value;
    } else {
      return static_cast<Real<T>>(Abs{}(value));
    }
  }
};

struct Power : Pow {
  using Pow::operator();

  /// A negative power is a quotient, rounded toward zero.
  template <Integer T>
  T operator()(const T& base, const T& exponent) const {
    if (std::is_signed_v<T> && exponent < T{1} && exponent != 0 && base != 1 && !is_minus_one(base)) return 0;
    auto factor = wrapping(base);
    decltype(factor) product = 1;
    for (auto bits = wrapping(exponent); bits != 0; bits >>= 1, factor *= factor) {
      if ((bits & 1) != 0) product *= factor;
    }
    return static_cast<T>(product);
  }

  /// A small whole exponent is taken by multiplying, as in NumPy, since the logarithm would lose digits.
  template <Complex T>
  T operator()(const T& base, const T& exponent) const {
    const auto count = kiln::saturating_cast<int>(Abs{}(exponent.real()));
    if (exponent.imag() != 0 || count >= 100 || count != Abs{}(exponent.real())) return Pow{}(base, exponent);
    T factor = exponent.real() < 0 ? T(1) / base : base;
    T product = 1;
    for (int bits = count; bits != 0; bits >>= 1, factor *= factor) {
      if ((bits & 1) != 0) product *= factor;
    }
    return product;
  }
};

/// `fmod` of integers, which are divided before they are rounded to doubles.
template <class T>
struct IntegerFmod {
  double operator()(const T& a, const T& b) const {
    return b == 0 ? __builtin_nan("") : static_cast<double>(Remainder{}(a, b));
  }
};

struct RintOfParts {
  template <Complex T>
  T operator()(const T& value) const {
    return {Rint{}(value.real()), Rint{}(value.imag())};
  }
};

struct Sign {
  template <class T>
    requires(!Complex<T>)
  T operator()(const T& value) const {
    return is_nan(value) ? value : static_cast<T>(int{value > T{0}} - int{value < T{0}});
  }
  template <Complex T>
  T operator()(const T& value) const {
    return value == T{} ? T{} : value / Magnitude{}(value);
  }
};

struct IsNan {
  bool operator()(const auto& value) const { return is_nan(value); }
  template <Complex T>
  bool operator()(const T& value) const {
    return is_nan(value.real()) || is_nan(value.imag());
  }
};

struct IsInfinite {
  template <class T>
  bool operator()(const T& value) const {
    if constexpr (Complex<T>) {
      return (*this)(value.real()) || (*this)(value.imag());
    } else {
      return std::numeric_limits<T>::has_infinity && Magnitude{}(value) == std::numeric_limits<T>::infinity();
    }
  }
};

struct IsFinite {
  bool operator()(const auto& value) const { return !IsNan{}(value) && !IsInfinite{}(value); }
};

template <class T>
struct Close {
  Real<T> relative, absolute;

  bool operator()(const auto& a, const auto& b) const {
    const auto x = static_cast<T>(a);
    const auto y = static_cast<T>(b);
    const Real<T> distance = Magnitude{}(x - y);
    return x == y || (IsFinite{}(distance) && distance <= absolute + relative * Magnitude{}(y));
  }
};

template <bool imaginary>
struct Component {
  template <class T>
  Real<T> operator()(const T& value) const {
    if constexpr (Complex<T>) {
      return imaginary ? value.imag() : value.real();
    } else {
      return imaginary ? T{0} : value;
    }
  }
};

struct Conjugate {
  template <class T>
  T operator()(const T& value) const {
    if constexpr (Complex<T>) {
      return {value.real(), -value.imag()};
    } else {
      return value;
    }
  }
};

template <class T, bool conjugate>
struct DotTerm {
  T operator()(const auto& a, const auto& b) const {
    const auto first = static_cast<T>(a);
    return detail::multiply_add(conjugate ? Conjugate{}(first) : first, static_cast<T>(b), T{});
  }
};

template <bool upper>
struct KeepTriangle {
  Index offset;

  template <class T>
  T operator()(const T& value, Index diagonal) const {
    return (upper ? diagonal >= offset : diagonal <= offset) ? value : detail::zero<T>();
  }
};

}  // namespace kiln::detail

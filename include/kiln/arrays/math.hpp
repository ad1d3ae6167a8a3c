// Mathematical functions of the elements of arrays. Each gives an `Expression`.
//
// Integers are taken as doubles, and 16-bit floats are computed in float. Other types, such as
// `std::complex`, use the function of the same name in their own namespace.
#pragma once

#include <concepts>

#include "kiln/arrays/arithmetic.hpp"

namespace kiln {
namespace detail {

/// The compiler's builtins spare every program the reading of <cmath>.
#define KILN_DETAIL_SCALAR_FUNCTION(name, builtin)                                             \
  struct name##_of {                                                                           \
    template <class T, class... More>                                                          \
    auto operator()(const T& value, const More&... more) const {                               \
      if constexpr (std::same_as<T, double>) {                                                 \
        return __builtin_##builtin(value, more...);                                            \
      } else if constexpr (Floating<T>) {                                                      \
        return __builtin_##builtin##f(static_cast<float>(value), static_cast<float>(more)...); \
      } else {                                                                                 \
        return name(value, more...);                                                           \
      }                                                                                        \
    }                                                                                          \
  };

template <class Op, class A, class B>
auto express_inexact(const char* operation, const A& a, const B& b) {
  return detail::express_in<Inexact<Promoted<A, B>>, Op>(operation, a, b);
}

/// Rounding leaves integers as they are.
template <class Op>
struct Rounding {
  template <class T>
  T operator()(const T& value) const {
    if constexpr (std::integral<T>) {
      return value;
    } else {
      return static_cast<T>(Op{}(value));
    }
  }
};

template <class Op, class E>
auto express_function(const char* operation, const E& source) {
  return detail::express_in<Inexact<ValueOf<E>>, Op>(operation, source);
}

template <class Op, class E>
auto express_rounding(const char* operation, const E& source) {
  return detail::express(operation, Rounding<Op>{}, source);
}

KILN_DETAIL_SCALAR_FUNCTION(abs, fabs)
KILN_DETAIL_SCALAR_FUNCTION(pow, pow)

struct Magnitude {
  template <class T>
  Real<T> operator()(const T& value) const {
    if constexpr (std::unsigned_integral<T>) {
      return value;
    } else if constexpr (std::integral<T>) {
      return value < 0 ? Negate{}(value) : value;
    } else {
      return static_cast<Real<T>>(abs_of{}(value));
    }
  }
};

struct Power : pow_of {
  using pow_of::operator();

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
};

struct Sign {
  template <class T>
  T operator()(const T& value) const {
    return is_nan(value) ? value : static_cast<T>(int{value > T{0}} - int{value < T{0}});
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

}  // namespace detail

#define KILN_DETAIL_UNARY(name, express)                      \
  namespace detail {                                          \
  KILN_DETAIL_SCALAR_FUNCTION(name, name)                     \
  }                                                           \
  template <ArrayLike E>                                      \
  [[nodiscard]] auto name(const E& source) {                  \
    return detail::express<detail::name##_of>(#name, source); \
  }

#define KILN_DETAIL_BINARY(name)                                    \
  namespace detail {                                                \
  KILN_DETAIL_SCALAR_FUNCTION(name, name)                           \
  }                                                                 \
  template <class A, class B>                                       \
    requires detail::Operands<A, B>                                 \
  [[nodiscard]] auto name(const A& a, const B& b) {                 \
    return detail::express_inexact<detail::name##_of>(#name, a, b); \
  }

#define KILN_DETAIL_MAPPED(name, Op)                     \
  template <ArrayLike E>                                 \
  [[nodiscard]] auto name(const E& source) {             \
    return detail::express(#name, detail::Op{}, source); \
  }

KILN_DETAIL_UNARY(sqrt, express_function)
KILN_DETAIL_UNARY(cbrt, express_function)
KILN_DETAIL_UNARY(exp, express_function)
KILN_DETAIL_UNARY(exp2, express_function)
KILN_DETAIL_UNARY(expm1, express_function)
KILN_DETAIL_UNARY(log, express_function)
KILN_DETAIL_UNARY(log2, express_function)
KILN_DETAIL_UNARY(log10, express_function)
KILN_DETAIL_UNARY(log1p, express_function)
KILN_DETAIL_UNARY(sin, express_function)
KILN_DETAIL_UNARY(cos, express_function)
KILN_DETAIL_UNARY(tan, express_function)
KILN_DETAIL_UNARY(asin, express_function)
KILN_DETAIL_UNARY(acos, express_function)
KILN_DETAIL_UNARY(atan, express_function)
KILN_DETAIL_UNARY(sinh, express_function)
KILN_DETAIL_UNARY(cosh, express_function)
KILN_DETAIL_UNARY(tanh, express_function)
KILN_DETAIL_UNARY(asinh, express_function)
KILN_DETAIL_UNARY(acosh, express_function)
KILN_DETAIL_UNARY(atanh, express_function)
KILN_DETAIL_UNARY(erf, express_function)
KILN_DETAIL_UNARY(erfc, express_function)
KILN_DETAIL_UNARY(tgamma, express_function)
KILN_DETAIL_UNARY(lgamma, express_function)
KILN_DETAIL_UNARY(floor, express_rounding)
KILN_DETAIL_UNARY(ceil, express_rounding)
KILN_DETAIL_UNARY(trunc, express_rounding)
KILN_DETAIL_UNARY(round, express_rounding)
KILN_DETAIL_UNARY(rint, express_rounding)
KILN_DETAIL_BINARY(atan2)
KILN_DETAIL_BINARY(hypot)
KILN_DETAIL_BINARY(fmod)
KILN_DETAIL_BINARY(copysign)
KILN_DETAIL_MAPPED(abs, Magnitude)
KILN_DETAIL_MAPPED(sign, Sign)
KILN_DETAIL_MAPPED(isnan, IsNan)
KILN_DETAIL_MAPPED(isinf, IsInfinite)
KILN_DETAIL_MAPPED(isfinite, IsFinite)
KILN_DETAIL_MAPPED(real, Component<false>)
KILN_DETAIL_MAPPED(imag, Component<true>)
KILN_DETAIL_MAPPED(conj, Conjugate)

#undef KILN_DETAIL_SCALAR_FUNCTION
#undef KILN_DETAIL_UNARY
#undef KILN_DETAIL_BINARY
#undef KILN_DETAIL_MAPPED

/// Two integers give an integer.
template <class A, class B>
  requires detail::Operands<A, B>
[[nodiscard]] auto pow(const A& base, const B& exponent) {
  return detail::express_arithmetic<detail::Power>("pow", base, exponent);
}

}  // namespace kiln

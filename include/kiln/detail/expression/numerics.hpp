// What the functions of arrays that C++ has no name for, or another meaning, do with single elements.
#pragma once

#include <limits>

#include "kiln/detail/expression/math.hpp"

namespace kiln::detail {

/// The remainder of a quotient that is rounded down, which has the sign of the divisor.
struct Modulo {
  template <Integer T>
  T operator()(const T& a, const T& b) const {
    const T rest = Remainder{}(a, b);
    return rest != 0 && (rest > 0) != (b > 0) ? static_cast<T>(rest + b) : rest;
  }
  template <std::floating_point T>
  T operator()(const T& a, const T& b) const {
    const T rest = Fmod{}(a, b);
    return rest == 0 ? Copysign{}(T{0}, b) : (rest < 0) != (b < 0) ? rest + b : rest;
  }
};

struct FloorDivide {
  template <Integer T>
  T operator()(const T& a, const T& b) const {
    const T rest = Remainder{}(a, b);
    return static_cast<T>(Divide{}(a, b) - (rest != 0 && (rest > 0) != (b > 0) ? 1 : 0));
  }
  /// It starts from the exact remainder, since `floor(1.0 / 0.1)` is 10 where the answer is 9.
  template <std::floating_point T>
  T operator()(const T& a, const T& b) const {
    if (b == 0) return a / b;
    const T rest = Fmod{}(a, b);
    const T nearly = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0) ? 1 : 0);
    const T whole = Floor{}(nearly);
    return nearly == 0 ? Copysign{}(T{0}, a / b) : nearly - whole > T{0.5} ? whole + 1 : whole;
  }
};

struct Square {
  auto operator()(const auto& value) const -> decltype(Multiply{}(value, value)) {
    return Multiply{}(value, value);
  }
};

struct Reciprocal {
  template <Number T>
  T operator()(const T& value) const {
    return Real<T>{1} / value;
  }
};

struct LogAddExp {
  template <std::floating_point T>
  T operator()(const T& a, const T& b) const {
    // Equal infinities have no difference.
    return (a > b ? a : b) + Log1p{}(Exp{}(a == b ? T{0} : -Abs{}(a - b)));
  }
};

struct SignBit {
  template <RealNumber T>
  bool operator()(const T& value) const {
    return (Floating<T> || std::is_signed_v<T>) && bits_of(value) >> (8 * sizeof(T) - 1) != 0;
  }
};

/// It counts in the bits of `T` itself, so that 16-bit floats take steps of their own size.
template <class T>
struct NextAfter {
  T operator()(const T& from, const T& to) const {
    constexpr T least = std::numeric_limits<T>::denorm_min();
    if (is_nan(from)) return from;
    if (is_nan(to) || from == to) return to;
    if (from == T{0}) return to > from ? least : -least;
    return from_bits<T>(
        static_cast<Word<sizeof(T)>>(bits_of(from) + ((from < to) == (from > T{0}) ? 1 : -1)));
  }
};

/// The lesser or the greater of two values, which is a NaN only if both are.
template <bool greater>
struct ExtremumOfNumbers {
  template <RealNumber T>
  T operator()(const T& a, const T& b) const {
    return (greater ? a < b : b < a) || is_nan(a) ? b : a;
  }
};

template <class T>
struct ReplaceSpecial {
  Real<T> nan, highest, lowest;

  T operator()(const T& value) const {
    if constexpr (Complex<T>) {
      return {replaced(value.real()), replaced(value.imag())};
    } else {
      return replaced(value);
    }
  }

 private:
  Real<T> replaced(const Real<T>& part) const {
    return is_nan(part) ? nan : !IsInfinite{}(part) ? part : part > Real<T>{0} ? highest : lowest;
  }
};

struct Angle {
  template <Number T>
  Real<T> operator()(const T& value) const {
    return Atan2{}(Component<true>{}(value), Component<false>{}(value));
  }
};

}  // namespace kiln::detail

// What the operators of arrays do with single elements.
#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

#include "kiln/detail/expression/promotion.hpp"

namespace kiln::detail {

/// An integer as an unsigned one that is not promoted; anything else as it is.
template <class T>
decltype(auto) wrapping(const T& value) {
  if constexpr (Integer<T>) {
    return static_cast<std::make_unsigned_t<decltype(+value)>>(value);
  } else {
    return value;
  }
}

struct Add {
  auto operator()(const auto& a, const auto& b) const -> decltype(wrapping(a) + wrapping(b)) {
    return wrapping(a) + wrapping(b);
  }
};
struct Subtract {
  auto operator()(const auto& a, const auto& b) const -> decltype(wrapping(a) - wrapping(b)) {
    return wrapping(a) - wrapping(b);
  }
};
struct Multiply {
  auto operator()(const auto& a, const auto& b) const -> decltype(wrapping(a) * wrapping(b)) {
    return wrapping(a) * wrapping(b);
  }
};
struct Negate {
  template <class T>
  T operator()(const T& value) const {
    return static_cast<T>(-wrapping(value));
  }
};

template <class T>
bool is_minus_one(const T& value) {
  return std::is_signed_v<T> && value == static_cast<T>(-1);
}

/// `a / b`, where `b` is neither 0 nor -1. Narrow integers are multiplied by an inverse instead. That is
/// exact, and where `b` is a scalar the one division leaves the loop, which then vectorizes.
template <Integer T>
T quotient(T a, T b) {
  if constexpr (sizeof(T) <= 2) {
    const auto size = [](T value) { return static_cast<std::uint32_t>(value < 0 ? -value : value); };
    using Product = std::conditional_t<sizeof(T) == 1, std::uint32_t, std::uint64_t>;
    constexpr int bits = 16 * sizeof(T);
    const Product inverse = Product{(UINT32_MAX >> (32 - bits)) / size(b)} + 1;
    const auto whole = static_cast<int>(size(a) * inverse >> bits);
    return static_cast<T>((a < 0) != (b < 0) ? -whole : whole);
  } else {
    return a / b;
  }
}

struct Divide {
  auto operator()(const auto& a, const auto& b) const -> decltype(a / b) { return a / b; }
  template <Integer T>
  T operator()(const T& a, const T& b) const {
    const T whole = quotient(a, b == 0 || is_minus_one(b) ? T{1} : b);
    return b == 0 ? T{0} : is_minus_one(b) ? Negate{}(a) : whole;
  }
};
struct Remainder {
  auto operator()(const auto& a, const auto& b) const -> decltype(a % b) { return a % b; }
  template <Integer T>
  T operator()(const T& a, const T& b) const {
    const T divisor = b == 0 || is_minus_one(b) ? T{1} : b;
    return static_cast<T>(a - quotient(a, divisor) * divisor);
  }
};

template <bool left>
struct Shift {
  template <Integer T>
  T operator()(const T& value, const T& bits) const {
    constexpr unsigned width = 8 * sizeof(T);
    if (wrapping(bits) >= width)
      return static_cast<T>(!left && std::is_signed_v<T> ? value >> (width - 1) : 0);
    return left ? static_cast<T>(wrapping(value) << bits) : static_cast<T>(value >> bits);
  }
};

struct Invert {
  bool operator()(bool value) const { return !value; }
  template <class T>
  T operator()(const T& value) const {
    return static_cast<T>(~value);
  }
};
struct Not {
  bool operator()(const auto& value) const { return !static_cast<bool>(value); }
};

/// For `std::cmp_less`, which takes neither `bool` nor the characters.
template <std::integral I>
using Comparable =
    std::conditional_t<std::is_signed_v<I>, std::make_signed_t<Word<sizeof(I)>>, Word<sizeof(I)>>;

/// The sign of what `value` loses in becoming an `R`. Only a long integer loses anything.
template <std::floating_point R, RealNumber T>
int rounding_loss(const T& value) {
  if constexpr (std::integral<T> && std::numeric_limits<T>::digits > std::numeric_limits<R>::digits) {
    const auto rounded = static_cast<R>(value);
    if (rounded == static_cast<R>(std::numeric_limits<T>::max())) return -1;  // one past the largest
    return int{value > static_cast<T>(rounded)} - int{value < static_cast<T>(rounded)};
  } else {
    return 0;
  }
}

/// An integer and a floating-point number, in either order.
template <class A, class B>
concept MixedKinds = RealNumber<A> && RealNumber<B> && Floating<A> != Floating<B>;

// Real numbers are compared by value, whatever their types. `rounds` is for a scalar on the right.

struct Equal {
  static constexpr Toward rounds = Toward::neither;

  template <class A, class B>
  bool operator()(const A& a, const B& b) const {
    if constexpr (std::integral<A> && std::integral<B>) {
      return std::cmp_equal(static_cast<Comparable<A>>(a), static_cast<Comparable<B>>(b));
    } else if constexpr (MixedKinds<A, B>) {
      using R = std::common_type_t<A, B, float>;
      return static_cast<R>(a) == static_cast<R>(b) && rounding_loss<R>(a) == rounding_loss<R>(b);
    } else {
      return a == b;
    }
  }
};
struct NotEqual {
  static constexpr Toward rounds = Toward::neither;

  bool operator()(const auto& a, const auto& b) const { return !Equal{}(a, b); }
};
template <bool or_equal>
struct Less {
  static constexpr Toward rounds = or_equal ? Toward::below : Toward::above;

  template <class A, class B>
  bool operator()(const A& a, const B& b) const {
    if constexpr (std::integral<A> && std::integral<B>) {
      return std::cmp_less(static_cast<Comparable<A>>(a), static_cast<Comparable<B>>(b)) ||
             (or_equal && Equal{}(a, b));
    } else if constexpr (MixedKinds<A, B>) {
      using R = std::common_type_t<A, B, float>;
      return static_cast<R>(a) == static_cast<R>(b) ? (*this)(rounding_loss<R>(a), rounding_loss<R>(b))
                                                    : static_cast<R>(a) < static_cast<R>(b);
    } else if constexpr (or_equal) {
      return a <= b;
    } else {
      return a < b;
    }
  }
};
template <bool or_equal>
struct Greater {
  static constexpr Toward rounds = Less<!or_equal>::rounds;

  bool operator()(const auto& a, const auto& b) const { return Less<or_equal>{}(b, a); }
};

struct Choose {
  template <class T>
  T operator()(const auto& condition, const T& a, const T& b) const {
    return static_cast<bool>(condition) ? a : b;
  }
};

/// `x * y + sum`. For complex numbers it is the plain formula, as in the BLAS, which vectorizes.
template <class T>
T multiply_add(const T& x, const T& y, const T& sum) {
  if constexpr (Complex<T>) {
    return {sum.real() + x.real() * y.real() - x.imag() * y.imag(),
            sum.imag() + x.real() * y.imag() + x.imag() * y.real()};
  } else {
    return static_cast<T>(wrapping(x) * wrapping(y) + wrapping(sum));
  }
}

/// `alpha * x + beta * y`. As in the BLAS, a term whose coefficient is 0 is left out, even if it is NaN.
template <class T>
struct LinearCombination {
  T alpha, beta;

  T operator()(const auto& x, const auto& y) const {
    const auto old = static_cast<T>(y);
    // A complex 1 times an infinity would have a part that is NaN.
    const T kept = beta == T{} ? T{} : Complex<T> && beta == T(1) ? old : multiply_add(beta, old, T{});
    return alpha == T{} ? kept : multiply_add(alpha, static_cast<T>(x), kept);
  }
};

}  // namespace kiln::detail

// The type in which the operands of an arithmetic expression meet, and how a scalar gets there.
#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "kiln/detail/expression/parts.hpp"

namespace kiln::detail {

/// A `std::complex`, known by its members so that its header need not be read.
template <class T>
concept Complex = requires(const T& value) {
  { value.real() } -> std::floating_point;
  { value.imag() } -> std::same_as<typename T::value_type>;
};

template <class T>
concept Integer = std::integral<T> && !std::same_as<T, bool>;

template <class T>
concept RealNumber = std::integral<T> || Floating<T>;

template <class T>
concept Number = RealNumber<T> || Complex<T>;

template <class T>
struct RealPart : std::type_identity<T> {};
template <Complex T>
struct RealPart<T> : std::type_identity<typename T::value_type> {};

template <class T>
using Real = typename RealPart<T>::type;

/// The complex type of the same template as `C`, with parts of type `R`.
template <class C, class R>
struct WithParts;
template <template <class> class C, class Old, class R>
struct WithParts<C<Old>, R> : std::type_identity<C<std::conditional_t<std::floating_point<R>, R, float>>> {};

template <class A, class B>
struct Common : std::common_type<A, B> {};
template <class A, class B>
  requires(Complex<A> || Complex<B>)
struct Common<A, B> : WithParts<std::conditional_t<Complex<A>, A, B>, std::common_type_t<Real<A>, Real<B>>> {
};
template <Integer A, Integer B>
struct Common<A, B> {
  using Signed = std::conditional_t<std::is_signed_v<A>, A, B>;
  using Other = std::conditional_t<std::is_signed_v<A>, B, A>;
  static constexpr bool mixed = std::is_signed_v<A> != std::is_signed_v<B>;
  static_assert(!mixed || sizeof(Other) < 8,
                "kiln: no integer type holds both a signed value and an unsigned one of 64 bits. Convert one "
                "with kiln::astype");
  using type = std::conditional_t<mixed && sizeof(Other) >= sizeof(Signed),
                                  std::make_signed_t<Word<2 * sizeof(Other)>>,
                                  std::conditional_t<(sizeof(B) > sizeof(A)), B, A>>;
};

/// From 0 for `bool` to 3 for complex numbers.
template <class T>
inline constexpr int kind_of = Complex<T>    ? 3
                               : Floating<T> ? 2
                               : Integer<T>  ? 1
                                             : 0;

/// A scalar takes the type of the elements that it meets, unless it is of a higher kind.
template <class Element, class Value>
struct WithScalar : std::conditional<(kind_of<Value> > kind_of<Element>), Value, Element> {};
template <Integer Element, class Format>
struct WithScalar<Element, Float16<Format>> : Common<Element, Float16<Format>> {};
template <Floating Element, Complex Value>
struct WithScalar<Element, Value> : WithParts<Value, Element> {};

/// For two operands whose elements are numbers.
template <class A, class B>
using Promoted =
    typename std::conditional_t<ArrayLike<A> == ArrayLike<B>, Common<ValueOf<A>, ValueOf<B>>,
                                std::conditional_t<ArrayLike<A>, WithScalar<ValueOf<A>, ValueOf<B>>,
                                                   WithScalar<ValueOf<B>, ValueOf<A>>>>::type;

/// What functions such as `sqrt` compute in.
template <class T>
using Inexact = std::conditional_t<std::integral<T>, double, T>;

/// What arithmetic on elements of type `T` is done in.
template <class T>
using Computed = std::conditional_t<is_float16<T>, float, T>;

/// Holds any integer on the host, so that those of mixed signs compare by value.
using AnyInteger = __int128_t;

#pragma GCC visibility push(default)

[[noreturn]] void refuse_scalar(const char* operation, AnyInteger value, AnyInteger lowest,
                                AnyInteger highest);
[[noreturn]] void refuse_scalar(const char* operation, double value, double highest);

#pragma GCC visibility pop

/// Whether `value` would wrap as an integer `T`, or become infinite as a floating-point one.
template <RealNumber T, class S>
bool overflows(const S& value) {
  using Limits = std::numeric_limits<T>;
  if constexpr (Floating<T>) {
    return __builtin_isinf(static_cast<double>(static_cast<T>(value))) &&
           !__builtin_isinf(static_cast<double>(value));
  } else {
    return Integer<T> && (AnyInteger{value} < Limits::min() || AnyInteger{value} > Limits::max());
  }
}

/// Converts a scalar on the host, so that `x * 0.5` needs no doubles. Throws if it does not fit. An array
/// stays as it is.
template <class T, class A>
decltype(auto) promote_scalar(const char* operation, const A& operand) {
  using Limits = std::numeric_limits<T>;
  if constexpr (ArrayLike<A>) {
    return operand;
  } else if constexpr (Complex<T>) {
    if constexpr (Complex<A>) {
      return T(detail::promote_scalar<Real<T>>(operation, operand.real()),
               detail::promote_scalar<Real<T>>(operation, operand.imag()));
    } else {
      return T(detail::promote_scalar<Real<T>>(operation, operand));
    }
  } else {
    if constexpr (Floating<T>) {
      if (detail::overflows<T>(operand))
        refuse_scalar(operation, static_cast<double>(operand), Limits::max());
    } else if constexpr (Integer<T>) {
      if (detail::overflows<T>(operand)) refuse_scalar(operation, operand, Limits::min(), Limits::max());
    }
    return static_cast<T>(operand);
  }
}

/// A scalar that is to be stored as a `T`. A float becomes an integer as an array of floats would, and -1 is
/// the usual way to write an unsigned number with all bits set.
template <class T, class S>
T scalar_to_store(const char* operation, const S& value) {
  if constexpr ((Integer<T> && Integer<S>) || (Floating<T> && RealNumber<S>)) {
    if constexpr (std::is_unsigned_v<T> && std::is_signed_v<S>) {
      if (value == -1) return static_cast<T>(value);
    }
    return detail::promote_scalar<T>(operation, value);
  } else {
    return detail::convert<T>(value);
  }
}

/// The same as `promote_scalar`, for arithmetic. That of 16-bit floats is done in `float`, so a scalar that
/// is too large or too small for them, as in `h / 100000`, keeps its value.
template <class T, class A>
decltype(auto) promote_for_arithmetic(const char* operation, const A& operand) {
  if constexpr (is_float16<T> && !ArrayLike<A>) {
    const float narrow = static_cast<T>(operand);
    const bool fits = __builtin_isfinite(narrow) && __builtin_fabsf(narrow) >= std::numeric_limits<T>::min();
    return fits ? float{narrow} : detail::promote_scalar<float>(operation, operand);
  } else {
    return detail::promote_scalar<T>(operation, operand);
  }
}

/// The same for a bound. One that is beyond every `T`, on the side where it limits nothing, is no error.
template <class T, bool lower, class A>
decltype(auto) promote_bound(const char* operation, const A& operand) {
  if constexpr (!ArrayLike<A>) {
    using Limits = std::numeric_limits<T>;
    if (detail::overflows<T>(operand) && lower == (static_cast<double>(operand) < 0))
      return Floating<T> ? static_cast<T>(operand) : lower ? Limits::lowest() : Limits::max();
  }
  return detail::promote_scalar<T>(operation, operand);
}

/// Which way to round a scalar so that a comparison with it keeps its answer. For equality, neither does.
enum class Toward : std::int8_t { below = -1, neither = 0, above = 1 };

/// A scalar as the floating-point elements that it is compared with, so that `x == 0.1` finds `0.1F`. One
/// that would become infinite or zero is rounded the way that keeps the comparison's answer.
template <Floating T, class S>
T promote_for_comparison(const S& scalar, Toward toward) {
  using Limits = std::numeric_limits<T>;
  const auto nearest = static_cast<T>(scalar);
  const auto exact = static_cast<double>(scalar);
  const bool vanishes = nearest == 0 && exact != 0;
  if (!vanishes && !detail::overflows<T>(scalar)) return nearest;
  if (toward == Toward::neither) return Limits::quiet_NaN();
  if ((exact < nearest) == (toward == Toward::above)) return nearest;
  const T other = vanishes ? Limits::denorm_min() : Limits::max();
  return exact < 0 ? -other : other;
}

/// `Op`, with its operands and its result as `T`; a `bool` result stays one.
template <class T, class Op>
struct InType {
  auto operator()(const auto&... values) const {
    const auto result = Op{}(static_cast<Computed<T>>(values)...);
    if constexpr (std::same_as<decltype(result), const bool>) {
      return result;
    } else {
      return static_cast<T>(result);
    }
  }
};

}  // namespace kiln::detail

// The type in which the operands of an arithmetic expression meet.
#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

#include "kiln/arrays/expression.hpp"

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
concept Number = std::integral<T> || Floating<T> || Complex<T>;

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

/// For comparisons, which take any type but `bool` and the characters.
template <std::integral I>
using Comparable =
    std::conditional_t<std::is_signed_v<I>, std::make_signed_t<Word<sizeof(I)>>, Word<sizeof(I)>>;

[[noreturn, gnu::visibility("default")]] void refuse_scalar(const char* operation, std::uint64_t magnitude,
                                                            bool negative, Index lowest,
                                                            std::uint64_t highest);

/// Converts a scalar on the host, so that `x * 0.5` needs no doubles. Throws if an integer does not fit.
template <class T, class A>
decltype(auto) promote_scalar(const char* operation, const A& operand) {
  if constexpr (ArrayLike<A>) {
    return operand;
  } else {
    if constexpr (Integer<T> && Integer<A>) {
      using Limits = std::numeric_limits<T>;
      const auto value = static_cast<Comparable<A>>(operand);
      if (!std::in_range<Comparable<T>>(value)) {
        const auto bits = static_cast<std::uint64_t>(value);
        const bool negative = std::cmp_less(value, 0);
        refuse_scalar(operation, negative ? -bits : bits, negative, Limits::min(), Limits::max());
      }
    }
    return static_cast<T>(operand);
  }
}

/// `Op`, with its operands and its result as `T`; a `bool` result stays one.
template <class T, class Op>
struct InType {
  auto operator()(const auto&... values) const {
    const auto result = Op{}(static_cast<T>(values)...);
    if constexpr (std::same_as<decltype(result), const bool>) {
      return result;
    } else {
      return static_cast<T>(result);
    }
  }
};

template <class T, class Op, class... A>
auto express_in(const char* operation, const A&... operands) {
  return detail::express(operation, InType<T, Op>{}, detail::promote_scalar<T>(operation, operands)...);
}

/// An array, an expression or a scalar. A stream, say, is none of those.
template <class A>
concept Term = ArrayLike<A> || PlainData<A>;

template <class A, class B>
concept Operands = (ArrayLike<A> || ArrayLike<B>) && Term<A> && Term<B>;

template <class A, class B>
concept Numbers = Number<ValueOf<A>> && Number<ValueOf<B>>;

/// Numbers are promoted; other types bring their own operators.
template <class Op, class A, class B>
auto express_promoted(const char* operation, const A& a, const B& b) {
  if constexpr (Numbers<A, B>) {
    return detail::express_in<Promoted<A, B>, Op>(operation, a, b);
  } else {
    return detail::express(operation, Op{}, a, b);
  }
}

}  // namespace kiln::detail

// Builds the expression of an operator or a function: promotes its operands, and refuses those that it
// cannot take.
#pragma once

#include <concepts>
#include <type_traits>

#include "kiln/arrays/copy.hpp"
#include "kiln/arrays/detail/require.hpp"
#include "kiln/detail/expression/math.hpp"

namespace kiln {
namespace detail {

template <class A>
concept HostContainer = !ArrayLike<A> && !PlainData<A> && requires(const A& host) { host.data(); };

}  // namespace detail

/// An array, an expression, or one value that is plain data. A container matches only to be refused with
/// advice.
template <class A>
concept ArrayOrScalar = ArrayLike<A> || PlainData<A> || detail::HostContainer<A>;

/// The other operand of an `A`. Either may be a scalar, but not both.
template <class B, class A>
concept OperandWith = (ArrayLike<A> || ArrayLike<B>) && ArrayOrScalar<A> && ArrayOrScalar<B>;

namespace detail {

template <class A, class B>
concept BothNumbers = Number<ValueOf<A>> && Number<ValueOf<B>>;

/// Whether any of the operands holds floating-point or complex numbers.
template <class... A>
inline constexpr bool any_inexact = ((kind_of<ValueOf<A>> >= kind_of<float>) || ...);

template <class... A>
inline constexpr bool any_complex = (Complex<ValueOf<A>> || ...);

/// In arithmetic, a `bool` counts as an `int`.
template <class T>
using Numeric = std::conditional_t<std::same_as<T, bool>, int, T>;

template <class T, class Op, class... A>
auto express_in(const char* operation, const A&... operands) {
  Require<std::is_invocable_v<Op, std::conditional_t<true, Computed<T>, A>...>,
          "kiln: this function is not defined for these elements. For complex numbers, apply it to "
          "real(z), imag(z) or abs(z)">
      defined;
  return detail::express(operation, InType<T, Op>{},
                         detail::promote_for_arithmetic<T>(operation, operands)...);
}

/// Numbers are promoted, and two `bool`s meet as `Counted`. Other types bring their own operators.
template <class Op, class Counted = int, class A, class B>
auto arithmetic(const char* operation, const A& a, const B& b) {
  Require<!HostContainer<A> && !HostContainer<B>,
          "kiln: a container is no operand. Move it with kiln::to_device">
      on_device;
  if constexpr (BothNumbers<A, B>) {
    using T = std::conditional_t<std::same_as<Promoted<A, B>, bool>, Counted, Promoted<A, B>>;
    return detail::express(operation, InType<T, Op>{}, detail::promote_for_arithmetic<T>(operation, a),
                           detail::promote_for_arithmetic<T>(operation, b));
  } else {
    Require<std::is_invocable_v<Op, const ValueOf<A>&, const ValueOf<B>&>,
            "kiln: the elements have no such operator. Define it for their type, or write map(f, a, b)">
        defined;
    return detail::express(operation, Op{}, a, b);
  }
}

template <class Op, class Counted = bool, class A, class B>
auto bitwise(const char* operation, const A& a, const B& b) {
  Require<!any_inexact<A, B>,
          "kiln: & | ^ << and >> take integers or bools. Write pow(a, b) for a power, and put "
          "comparisons in parentheses: (a > 0) & (a < 1)">
      integers;
  return detail::arithmetic<Op, Counted>(operation, a, b);
}

/// Whether an operand is itself the result of `<`, `<=`, `>` or `>=`.
template <class A>
inline constexpr bool is_ordering = false;
template <template <bool> class Op, bool or_equal, class... Parts>
inline constexpr bool is_ordering<Expression<Op<or_equal>, Parts...>> =
    std::same_as<Op<false>, Less<false>> || std::same_as<Op<false>, Greater<false>>;

template <class Op, class A, class B>
auto comparison(const char* operation, const A& a, const B& b) {
  Require<Op::rounds == Toward::neither || !is_ordering<A>,
          "kiln: comparisons do not chain. Write (0 < a) && (a < 1)">
      unchained;
  Require<Op::rounds == Toward::neither || !any_complex<A, B>,
          "kiln: complex numbers have no order. Compare abs(z) or real(z)">
      ordered;
  if constexpr (BothNumbers<A, B> && any_complex<A, B>) {
    return detail::arithmetic<Op>(operation, a, b);
  } else if constexpr (Floating<ValueOf<A>> && RealNumber<B>) {
    return detail::express(operation, Op{}, a, detail::promote_for_comparison<ValueOf<A>>(b, Op::rounds));
  } else if constexpr (RealNumber<A> && Floating<ValueOf<B>>) {
    constexpr auto opposite = static_cast<Toward>(-static_cast<int>(Op::rounds));
    return detail::express(operation, Op{}, detail::promote_for_comparison<ValueOf<B>>(a, opposite), b);
  } else {
    return detail::express(operation, Op{}, a, b);
  }
}

/// What `minimum(a, b)` and `maximum(a, b)` do with arrays.
template <bool greater, class A, OperandWith<A> B>
auto elementwise_extremum(const Extremum<greater>& op, const A& a, const B& b,
                          const char* operation = greater ? "maximum" : "minimum") {
  Require<!any_complex<A, B>, "kiln: complex numbers have no order. Compare abs(z) or real(z)"> ordered;
  if constexpr (BothNumbers<A, B>) {
    using T = Promoted<A, B>;
    return detail::express(operation, InType<T, Extremum<greater>>{},
                           detail::promote_bound<T, greater>(operation, a),
                           detail::promote_bound<T, greater>(operation, b));
  } else {
    return detail::express(operation, op, a, b);
  }
}

/// A function that takes integers as doubles.
template <class Op, class A>
auto inexact(const char* operation, const A& a) {
  return detail::express_in<Inexact<ValueOf<A>>, Op>(operation, a);
}
template <class Op, class A, class B>
auto inexact(const char* operation, const A& a, const B& b) {
  return detail::express_in<Inexact<Promoted<A, B>>, Op>(operation, a, b);
}

/// Rounding leaves integers as they are.
template <class Op, class A>
auto rounding(const char* operation, const A& a) {
  using T = ValueOf<A>;
  return detail::express_in<T, std::conditional_t<std::integral<T>, Conversion<T>, Op>>(operation, a);
}

/// An array, an expression or a scalar with elements of type `T`.
template <class T, class A>
decltype(auto) as_type(const char* operation, const A& operand) {
  if constexpr (!ArrayLike<A> || std::same_as<ValueOf<A>, T>) {
    return detail::promote_scalar<T>(operation, operand);
  } else {
    return kiln::astype<T>(operand);
  }
}

inline namespace KILN_DETAIL_MODE {

/// What `+=` and its kin do with their result.
template <class A, class E>
decltype(auto) update(const char* operation, const A& array, const E& result) {
  Require<is_array<A>,
          "kiln: an expression has no elements to update. Declare the variable as a kiln::Array, not auto">
      writable;
  // Arithmetic on two masks counts them, and a mask can take that back.
  Require<(kind_of<ValueOf<E>> <= kind_of<ValueOf<A>> || kind_of<ValueOf<E>> == kind_of<int>),
          "kiln: the array cannot hold the result, as with an integer array *= 0.5. Make a new array "
          "of a * 0.5, or write a.assign(a * 0.5) to convert it">
      fits;
  assign_elements(Mode{}, {operation, nullptr}, array, result);
  return array;
}

}  // namespace KILN_DETAIL_MODE
}  // namespace detail
}  // namespace kiln

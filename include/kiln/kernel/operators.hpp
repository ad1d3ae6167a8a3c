// The operators that reductions, scans and collectives take, and the conversion that cannot overflow.
#pragma once

#include <concepts>
#include <limits>
#include <type_traits>

#include "kiln/kernel/half.hpp"

namespace kiln {
namespace detail {

template <class T>
constexpr bool is_nan(const T& value) {
  if constexpr (Floating<T>) {
    return value != value;  // NOLINT(misc-redundant-expression)
  } else {
    return false;
  }
}

/// Integers whose common type would turn a negative one into a large one.
template <class A, class B>
concept LosesSign = std::integral<A> && std::integral<B> && (std::is_signed_v<A> || std::is_signed_v<B>) &&
                    std::is_unsigned_v<std::common_type_t<A, B>>;

/// The lesser or the greater of two values: a NaN if there is one, and the first of equals.
template <bool greater>
struct Extremum {
  template <class A, class B>
  constexpr std::common_type_t<A, B> operator()(const A& a, const B& b) const {
    const std::common_type_t<A, B> first = a;
    const std::common_type_t<A, B> second = b;
    return (greater ? first < second : second < first) || detail::is_nan(second) ? second : first;
  }

  /// Compares the values. The greater always fits the unsigned type, and the lesser the signed one.
  template <class A, class B>
    requires LosesSign<A, B>
  constexpr auto operator()(const A& a, const B& b) const {
    using Unsigned = std::common_type_t<A, B>;
    using Result = std::conditional_t<greater, Unsigned, std::make_signed_t<Unsigned>>;
    if constexpr (std::is_signed_v<B>) {
      return (*this)(b, a);
    } else if (a < 0) {
      return greater ? static_cast<Result>(b) : static_cast<Result>(a);
    } else {
      return static_cast<Result>((*this)(static_cast<Unsigned>(a), static_cast<Unsigned>(b)));
    }
  }

  /// The array library defines this for its own types.
  template <class A, class B>
    requires requires(const Extremum& op, const A& a, const B& b) { elementwise_extremum(op, a, b); }
  auto operator()(const A& a, const B& b) const {
    return elementwise_extremum(*this, a, b);
  }
};

struct Plus {
  constexpr auto operator()(const auto& a, const auto& b) const -> decltype(a + b) { return a + b; }
};
struct Multiplies {
  constexpr auto operator()(const auto& a, const auto& b) const -> decltype(a * b) { return a * b; }
};
struct BitAnd {
  constexpr auto operator()(const auto& a, const auto& b) const -> decltype(a & b) { return a & b; }
};
struct BitOr {
  constexpr auto operator()(const auto& a, const auto& b) const -> decltype(a | b) { return a | b; }
};
struct BitXor {
  constexpr auto operator()(const auto& a, const auto& b) const -> decltype(a ^ b) { return a ^ b; }
};
struct LogicalAnd {
  constexpr bool operator()(bool a, bool b) const { return a && b; }
};
struct LogicalOr {
  constexpr bool operator()(bool a, bool b) const { return a || b; }
};

/// What a collective combines values of type `T` in: `T` itself, unless that would lose the answer. A sum of
/// `bool`s counts them, and integers take the type of a start value that is wider or has a fraction.
template <class T, class Op, class Init = T>
using Collected =
    std::conditional_t<std::integral<T> &&
                           (std::floating_point<Init> || (std::integral<Init> && sizeof(Init) > sizeof(T))),
                       Init, std::conditional_t<std::same_as<T, bool> && std::same_as<Op, Plus>, int, T>>;

/// `op(a, b)` as a `T`, whatever promotion or expression template the operator returns.
template <class T, class Op>
T combine(const Op& op, const T& a, const T& b) {
  return static_cast<T>(op(a, b));
}

}  // namespace detail

/// `a + b`.
inline constexpr detail::Plus plus;
/// `a * b`.
inline constexpr detail::Multiplies multiplies;
/// Gives a NaN if either operand is one, and the first of equal operands.
inline constexpr detail::Extremum<false> minimum;
/// Gives a NaN if either operand is one, and the first of equal operands.
inline constexpr detail::Extremum<true> maximum;
/// `a & b`.
inline constexpr detail::BitAnd bit_and;
/// `a | b`.
inline constexpr detail::BitOr bit_or;
/// `a ^ b`.
inline constexpr detail::BitXor bit_xor;
/// `a && b`.
inline constexpr detail::LogicalAnd logical_and;
/// `a || b`.
inline constexpr detail::LogicalOr logical_or;

/// Rounds toward zero, clamps to the range of `I`, and takes NaN to 0. A plain cast of a value that
/// is out of range gives different results on different devices.
template <std::integral I, detail::Floating F>
  requires(!std::same_as<I, bool>)
constexpr I saturating_cast(F value) {
  using Limits = std::numeric_limits<I>;
  using Wide = std::common_type_t<F, float>;
  constexpr Wide past_max = static_cast<Wide>((Limits::max() >> 1) + 1) * 2;  // a power of two, so exact
  const Wide wide = value;
  if (detail::is_nan(wide)) return 0;
  if (wide >= past_max) return Limits::max();
  if (wide <= static_cast<Wide>(Limits::min())) return Limits::min();
  return static_cast<I>(wide);
}

}  // namespace kiln

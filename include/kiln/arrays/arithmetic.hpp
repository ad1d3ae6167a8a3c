// The operators on arrays. Each gives an `Expression`.
//
// Integers wrap, and no value of theirs is undefined: dividing by zero gives 0, and a shift by the width or
// more shifts every bit out.
#pragma once

#include <concepts>
#include <type_traits>
#include <utility>

#include "kiln/arrays/assign.hpp"
#include "kiln/detail/expression/promotion.hpp"

namespace kiln {
namespace detail {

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
  auto operator()(const auto& a, const auto& b) const { return wrapping(a) + wrapping(b); }
};
struct Subtract {
  auto operator()(const auto& a, const auto& b) const { return wrapping(a) - wrapping(b); }
};
struct Multiply {
  auto operator()(const auto& a, const auto& b) const { return wrapping(a) * wrapping(b); }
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

struct Divide {
  auto operator()(const auto& a, const auto& b) const { return a / b; }
  template <Integer T>
  T operator()(const T& a, const T& b) const {
    return b == 0 ? T{0} : is_minus_one(b) ? Negate{}(a) : static_cast<T>(a / b);
  }
};
struct Remainder {
  auto operator()(const auto& a, const auto& b) const { return a % b; }
  template <Integer T>
  T operator()(const T& a, const T& b) const {
    return b == 0 || is_minus_one(b) ? T{0} : static_cast<T>(a % b);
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

// Integers are compared by value, whatever their types.

struct Equal {
  bool operator()(const auto& a, const auto& b) const { return a == b; }
  template <std::integral A, std::integral B>
  bool operator()(const A& a, const B& b) const {
    return std::cmp_equal(static_cast<Comparable<A>>(a), static_cast<Comparable<B>>(b));
  }
};
struct NotEqual {
  bool operator()(const auto& a, const auto& b) const { return !Equal{}(a, b); }
};
template <bool or_equal>
struct Less {
  template <class A, class B>
  bool operator()(const A& a, const B& b) const {
    if constexpr (std::integral<A> && std::integral<B>) {
      return std::cmp_less(static_cast<Comparable<A>>(a), static_cast<Comparable<B>>(b)) ||
             (or_equal && Equal{}(a, b));
    } else if constexpr (or_equal) {
      return a <= b;
    } else {
      return a < b;
    }
  }
};

template <bool or_equal>
struct Greater {
  bool operator()(const auto& a, const auto& b) const { return Less<or_equal>{}(b, a); }
};

struct Choose {
  template <class T>
  T operator()(const auto& condition, const T& a, const T& b) const {
    return static_cast<bool>(condition) ? a : b;
  }
};

/// Arithmetic on two `bool`s counts them, as in C++.
template <class Op, class A, class B>
auto express_arithmetic(const char* operation, const A& a, const B& b) {
  if constexpr (std::same_as<ValueOf<A>, bool> && std::same_as<ValueOf<B>, bool>) {
    return detail::express_in<int, Op>(operation, a, b);
  } else {
    return detail::express_promoted<Op>(operation, a, b);
  }
}

template <class Op, class A, class B>
auto express_comparison(const char* operation, const A& a, const B& b) {
  if constexpr (std::integral<ValueOf<A>> && std::integral<ValueOf<B>>) {
    return detail::express(operation, Op{}, a, b);
  } else {
    return detail::express_promoted<Op>(operation, a, b);
  }
}

template <class Op, class A, class B>
auto express_logical(const char* operation, const A& a, const B& b) {
  return detail::express_in<bool, Op>(operation, a, b);
}

/// What `minimum(a, b)` and `maximum(a, b)` do with arrays.
template <bool greater, class A, class B>
  requires Operands<A, B>
auto elementwise_extremum(const Extremum<greater>& /*op*/, const A& a, const B& b) {
  return detail::express_promoted<Extremum<greater>>(greater ? "maximum" : "minimum", a, b);
}

template <class T, class A>
decltype(auto) as_type(const char* operation, const A& operand) {
  if constexpr (!ArrayLike<A> || std::same_as<ValueOf<A>, T>) {
    return detail::promote_scalar<T>(operation, operand);
  } else {
    return kiln::astype<T>(operand);
  }
}

template <class Mode, class T, int Rank, class E>
const Array<T, Rank>& update(Mode mode, const char* operation, const Array<T, Rank>& array, const E& result) {
  assign_elements(mode, {operation, nullptr}, array, result);
  return array;
}

}  // namespace detail

#define KILN_DETAIL_BINARY(symbol, express, Op)                   \
  template <class A, class B>                                     \
    requires detail::Operands<A, B>                               \
  [[nodiscard]] auto operator symbol(const A& a, const B& b) {    \
    return detail::express<detail::Op>("operator" #symbol, a, b); \
  }

#define KILN_DETAIL_UPDATING(symbol, express, Op)                                              \
  KILN_DETAIL_BINARY(symbol, express, Op)                                                      \
  template <class Mode = detail::Mode, class T, int Rank, detail::Term B>                      \
  const Array<T, Rank>& operator symbol## = (const Array<T, Rank>& a, const B& b) {            \
    const char* const operation = "operator" #symbol "=";                                      \
    return detail::update(Mode{}, operation, a, detail::express<detail::Op>(operation, a, b)); \
  }

KILN_DETAIL_UPDATING(+, express_arithmetic, Add)
KILN_DETAIL_UPDATING(-, express_arithmetic, Subtract)
KILN_DETAIL_UPDATING(*, express_arithmetic, Multiply)
KILN_DETAIL_UPDATING(/, express_arithmetic, Divide)
KILN_DETAIL_UPDATING(%, express_arithmetic, Remainder)
KILN_DETAIL_UPDATING(<<, express_arithmetic, Shift<true>)
KILN_DETAIL_UPDATING(>>, express_arithmetic, Shift<false>)
KILN_DETAIL_UPDATING(&, express_promoted, BitAnd)
KILN_DETAIL_UPDATING(|, express_promoted, BitOr)
KILN_DETAIL_UPDATING(^, express_promoted, BitXor)
KILN_DETAIL_BINARY(==, express_comparison, Equal)
KILN_DETAIL_BINARY(!=, express_comparison, NotEqual)
KILN_DETAIL_BINARY(<, express_comparison, Less<false>)
KILN_DETAIL_BINARY(<=, express_comparison, Less<true>)
KILN_DETAIL_BINARY(>, express_comparison, Greater<false>)
KILN_DETAIL_BINARY(>=, express_comparison, Greater<true>)
KILN_DETAIL_BINARY(&&, express_logical, LogicalAnd)
KILN_DETAIL_BINARY(||, express_logical, LogicalOr)

#undef KILN_DETAIL_BINARY
#undef KILN_DETAIL_UPDATING

template <ArrayLike E>
[[nodiscard]] auto operator-(const E& source) {
  if constexpr (std::same_as<typename E::value_type, bool>) {
    return 0 - source;
  } else {
    return detail::express("operator-", detail::Negate{}, source);
  }
}
template <ArrayLike E>
[[nodiscard]] auto operator~(const E& source) {
  return detail::express("operator~", detail::Invert{}, source);
}
template <ArrayLike E>
[[nodiscard]] auto operator!(const E& source) {
  return detail::express("operator!", detail::Not{}, source);
}

/// The elements of `a` where `condition` holds, and of `b` elsewhere. Both are computed everywhere.
template <ArrayLike C, detail::Term A, detail::Term B>
[[nodiscard]] auto where(const C& condition, const A& a, const B& b) {
  if constexpr (detail::Numbers<A, B>) {
    using T = detail::Promoted<A, B>;
    return detail::express("where", detail::Choose{}, condition, detail::as_type<T>("where", a),
                           detail::as_type<T>("where", b));
  } else {
    return detail::express("where", detail::Choose{}, condition, a, b);
  }
}

/// The elements, raised to `low` and then lowered to `high`. A NaN stays one.
template <ArrayLike E, detail::Term Low, detail::Term High>
[[nodiscard]] auto clamp(const E& source, const Low& low, const High& high) {
  return detail::express_promoted<detail::Extremum<false>>(
      "clamp", detail::express_promoted<detail::Extremum<true>>("clamp", source, low), high);
}

}  // namespace kiln

// The parts of an expression, and how an algorithm reads any of them: as a formula and a list of operands.
#pragma once

#include <array>
#include <type_traits>
#include <utility>

#include "kiln/detail/expression/formula.hpp"

namespace kiln {

template <class F, class... Parts>
class Expression;

namespace detail {

/// A single value among the parts of an expression.
template <class T>
struct Scalar {
  using value_type = T;
  static constexpr int rank = 0;

  static Shape<0> shape() { return {}; }
  Constant<T> formula() const { return {value}; }
  void list_operands(Operand*& /*next*/) const {}

  T value;
};

/// An array with no memory, whose element at a position is that position's offset.
template <int Rank>
class Ramp {
 public:
  using value_type = Index;
  static constexpr int rank = Rank;

  /// Counts in row-major order.
  explicit Ramp(const Shape<Rank>& shape) : Ramp(shape, row_major_strides(shape)) {}
  Ramp(const Shape<Rank>& shape, const Shape<Rank>& strides) : shape_(shape), strides_(strides) {}

  const Shape<Rank>& shape() const { return shape_; }
  Index size() const { return shape_.count(); }
  static Coordinate formula() { return {}; }
  void list_operands(Operand*& next) const { *next++ = {shape_, strides_}; }

 private:
  Shape<Rank> shape_, strides_;
};

template <class E>
inline constexpr bool is_array = false;
template <class T, int Rank>
inline constexpr bool is_array<Array<T, Rank>> = true;

template <class E>
inline constexpr bool is_lazy = false;
template <class F, class... Parts>
inline constexpr bool is_lazy<Expression<F, Parts...>> = true;
template <int Rank>
inline constexpr bool is_lazy<Ramp<Rank>> = true;

}  // namespace detail

/// An `Array` or an `Expression`.
template <class E>
concept ArrayLike = detail::is_array<E> || detail::is_lazy<E>;

namespace detail {

/// How an expression holds an argument.
template <class A>
using Part = std::conditional_t<ArrayLike<A>, A, Scalar<A>>;

/// The type of an argument's elements; a scalar's own.
template <class A>
using ValueOf = typename Part<A>::value_type;

template <class E>
auto formula_of(const E& part) {
  if constexpr (is_array<E>) {
    return Load<typename E::value_type>{};
  } else {
    return part.formula();
  }
}

template <class E>
using FormulaOf = decltype(detail::formula_of(std::declval<const E&>()));

template <class E>
void list_operands(const E& part, Operand*& next) {
  if constexpr (is_array<E>) {
    *next++ = part;
  } else {
    part.list_operands(next);
  }
}

/// The operands of each part in turn, in the order in which its formula numbers them.
template <class... E>
auto operands_of(const E&... parts) {
  std::array<Operand, (0 + ... + FormulaOf<E>::operands)> operands;
  [[maybe_unused]] Operand* next = operands.data();
  (detail::list_operands(parts, next), ...);
  return operands;
}

/// Notes the devices of an array, or of an expression's arrays.
template <ArrayLike E>
void use(Submission& submission, const E& source) {
  use_operands(submission, detail::operands_of(source));
}

/// Whether writing to `array` may change `source`.
template <class T, int Rank, ArrayLike E>
bool overlaps(const Array<T, Rank>& array, const E& source) {
  return overlaps(Operand(array), std::span<const Operand>(detail::operands_of(source)));
}

}  // namespace detail
}  // namespace kiln

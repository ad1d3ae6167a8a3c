// How expressions are put together, watch their arrays, and arrive in kernels.
#pragma once

#include <array>
#include <type_traits>

#include "kiln/arrays/array.hpp"
#include "kiln/detail/expression/parts.hpp"
#include "kiln/kernel/callable.hpp"

namespace kiln::detail {

template <class E>
void watch(const E& part, Watch*& next) {
  if constexpr (is_array<E>) *next++ = Watch(part.buffer(), part.elements());
}

template <class E>
void stop_watching(E& part) {
  if constexpr (requires { part.stop_watching(); }) part.stop_watching();
}

/// One part of an expression of which a view is taken. A scalar fits any shape.
template <class E, int Rank, class View>
auto view_part(const E& part, const Shape<Rank>& whole, const View& view) {
  if constexpr (is_array<E>) {
    return view(part.broadcast_to(whole));
  } else if constexpr (ArrayLike<E>) {
    return part.viewed(whole, view);
  } else {
    return part;
  }
}

/// The type of the elements that `F` makes from those of the parts.
template <class F, class... Parts>
using ElementFrom = std::remove_cvref_t<std::invoke_result_t<const F&, const typename Parts::value_type&...>>;

template <int... ranks>
inline constexpr int highest_rank = [] {
  int highest = 0;
  ((highest = ranks > highest ? ranks : highest), ...);
  return highest;
}();

/// What a kernel gets for an argument that is an expression.
template <class Formula, int Rank>
struct ExpressionView {
  Reader<Formula> reader;
  Shape<Rank> extents;
  std::array<Offsets<Formula::operands>, Rank> strides;

  const Shape<Rank>& shape() const { return extents; }
  Index extent(int axis) const { return extents[axis]; }
  Index size() const { return extents.count(); }

  template <class Mode = detail::Mode, std::convertible_to<Index>... I>
  auto operator()(I... indices) const {
    static_assert(sizeof...(I) == Rank, "kiln: give an expression one index for each of its axes");
    const Index position[] = {static_cast<Index>(indices)..., 0};
    Offsets<Formula::operands> offsets{};
    unroll<Rank>([&](int axis) {
      check_index(Mode{}, position[axis], extents[axis]);
      const auto& step = strides[axis];
      offsets = offsets.advanced(
          position[axis], axis == Rank - 1 ? reader.template mostly_unit<Formula::operands>(step) : step);
    });
    return reader(offsets);
  }
};

template <class A>
decltype(auto) as_part(const A& argument) {
  if constexpr (ArrayLike<A>) {
    return argument;
  } else {
    return Scalar<A>{argument};
  }
}

template <class T>
struct Conversion {
  T operator()(const auto& value) const { return detail::convert<T>(value); }
};

/// Stands for an expression that reads too many arrays. Using it is an error, and with this short type in
/// it, that error is short too.
template <class T, int Rank>
struct Overlong {
  using value_type = T;
  static constexpr int rank = Rank;

  struct Formula : Load<T> {
    static constexpr int operands = max_expression_operands + 1;
  };

  static Shape<Rank> shape() { return {}; }
  static Formula formula() { return {}; }
  void list_operands(Operand*& /*next*/) const {}
};

template <class F, class... A>
auto express(const char* operation, const F& function, const A&... arguments) {
  Require<((ArrayLike<A> || PlainData<A>) && ...),
          "kiln: an operand is an Array, an expression, or one value that is plain data. Move a container "
          "with kiln::to_device">
      operands;
  using Result = Expression<F, Part<A>...>;
  if constexpr ((0 + ... + FormulaOf<Part<A>>::operands) <= max_expression_operands) {
    return Result(operation, function, detail::as_part(arguments)...);
  } else {
    using T = typename Result::value_type;
    return Expression<Conversion<T>, Overlong<T, Result::rank>>(operation, {}, {});
  }
}

/// A function of the user's, if it can go to a device.
template <class F>
auto device_function(const F& function) {
  Require<!std::is_function_v<std::remove_pointer_t<F>>,
          "kiln: a function pointer is a host address. Write kiln::function<f>, or a lambda">
      no_pointer;
  return function;
}

/// `express` for a function of the user's. An error inside that is reported as itself, and alone.
template <class F, class... A>
auto express_own(const char* operation, const F& function, const A&... arguments) {
  Require<Accepts<F, const ValueOf<A>&...>,
          "kiln: the function must not be mutable, and takes one element of each operand, by value or const "
          "reference">
      accepts;
  [[maybe_unused]] std::type_identity<decltype(std::declval<const Unwrapped<F>&>()(
      std::declval<const ValueOf<A>&>()...))> compiles;
  return detail::express(operation, detail::device_function(function), arguments...);
}

}  // namespace kiln::detail

// Elementwise expressions, which are computed by the operation that uses them, in that operation's kernel.
#pragma once

#include <array>
#include <type_traits>
#include <utility>

#include "kiln/arrays/array.hpp"
#include "kiln/detail/expression/parts.hpp"

namespace kiln {
namespace detail {

template <class E>
void watch(const E& part, Watch*& next) {
  if constexpr (is_array<E>) *next++ = Watch(part.buffer(), part.elements());
}

template <class E>
void stop_watching(E& part) {
  if constexpr (requires { part.stop_watching(); }) part.stop_watching();
}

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

}  // namespace detail

/// `F` applied to the elements of arrays, expressions and scalars, broadcast to one shape. It shares its
/// arrays, and reads them when it is used. Using it after one of them has been written is an error; see
/// `live`.
template <class F, class... Parts>
class [[nodiscard]] Expression {
  static_assert(detail::check_callable<F>());
  static_assert(std::is_invocable_v<const F&, const typename Parts::value_type&...>,
                "kiln: the function is not mutable, and takes one element of each operand, by value or const "
                "reference");
  using Sequence = std::index_sequence_for<Parts...>;

 public:
  using value_type =
      std::remove_cvref_t<std::invoke_result_t<const F&, const typename Parts::value_type&...>>;
  static constexpr int rank = detail::highest_rank<Parts::rank...>;

  /// For Kiln's own use. Throws if the shapes do not broadcast.
  Expression(const char* operation, const F& function, const Parts&... parts)
      : operation_(operation), function_(function), parts_{{parts}...} {
    int rank_so_far = 0;
    const auto take_in = [&]<int Rank>(const Shape<Rank>& other) {
      if constexpr (Rank > 0) detail::broadcast_shapes(operation, shape_, rank_so_far, other);
      rank_so_far = Rank > rank_so_far ? Rank : rank_so_far;
    };
    (take_in(parts.shape()), ...);
    [[maybe_unused]] detail::Watch* next = watches_.data();
    (detail::watch(parts, next), ...);
  }

  const Shape<rank>& shape() const { return shape_; }
  Index extent(int axis) const { return shape_[axis]; }
  Index size() const { return View<char, rank>(nullptr, shape_).size(); }
  bool empty() const { return size() == 0; }
  /// Throws if its arrays are on different devices.
  Device device() const {
    detail::Submission submission(operation_, nullptr);
    detail::use(submission, *this);
    return submission.queue().device();
  }

  /// For Kiln's own use.
  const char* operation() const { return operation_; }
  auto formula() const {
    return [&]<std::size_t... k>(std::index_sequence<k...>) {
      return detail::Call<F, Sequence, detail::FormulaOf<Parts>...>{
          function_, {{detail::formula_of(detail::stored<k>(parts_))}...}};
    }(Sequence{});
  }
  void stop_watching() {
    watches_ = {};
    [&]<std::size_t... k>(std::index_sequence<k...>) {
      (detail::stop_watching(static_cast<detail::Stored<k, Parts>&>(parts_).value), ...);
    }(Sequence{});
  }
  void list_operands(detail::Operand*& next) const {
    for (const detail::Watch& watch : watches_) {
      if (watch.saw_write()) detail::refuse_stale_expression(operation_);
    }
    unroll<sizeof...(Parts)>([&](auto k) { detail::list_operands(detail::stored<k>(parts_), next); });
  }

 private:
  friend auto kiln_adapt(const Expression& expression, Adapter& adapt) {
    const auto operands = detail::operands_of(expression);
    detail::use_operands(detail::Submission::of(adapt), operands);
    detail::ExpressionView<detail::FormulaOf<Expression>, rank> view{
        {expression.formula(), operands}, expression.shape_, {}};
    for (std::size_t k = 0; k < operands.size(); ++k) {
      Shape<rank> strides;
      detail::broadcast_strides("launch", operands[k].shape, operands[k].strides, view.extents, strides);
      for (int axis = 0; axis < rank; ++axis) view.strides[axis].of[k] = strides[axis];
    }
    return view;
  }

  const char* operation_;
  F function_;
  detail::Pack<Sequence, Parts...> parts_;
  Shape<rank> shape_;
  /// One for each part that is an array.
  std::array<detail::Watch, (0 + ... + detail::is_array<Parts>)> watches_;
};

namespace detail {

template <class A>
decltype(auto) as_part(const A& argument) {
  if constexpr (ArrayLike<A>) {
    return argument;
  } else {
    return Scalar<A>{argument};
  }
}

template <class F, class... A>
Expression<F, Part<A>...> express(const char* operation, const F& function, const A&... arguments) {
  return {operation, function, detail::as_part(arguments)...};
}

template <class T>
struct Conversion {
  T operator()(const auto& value) const { return detail::convert<T>(value); }
};

}  // namespace detail

/// The expression `f(a, b, ...)` of the elements of arrays, expressions and scalars.
template <class F, class... A>
  requires(ArrayLike<A> || ...)
[[nodiscard]] auto map(const F& f, const A&... arguments) {
  return detail::express("map", f, arguments...);
}

/// An expression that may be used after its arrays are written, and then reads their new elements.
template <ArrayLike E>
[[nodiscard]] auto live(E source) {
  if constexpr (detail::is_array<E>) {
    return kiln::live(detail::express("live", detail::Conversion<typename E::value_type>{}, source));
  } else {
    detail::stop_watching(source);
    return source;
  }
}

/// The elements as `T`. Floating-point values become integers as by `saturating_cast`.
template <class T, ArrayLike E>
[[nodiscard]] auto astype(const E& source) {
  return detail::express("astype", detail::Conversion<T>{}, source);
}

}  // namespace kiln

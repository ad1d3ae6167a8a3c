// Elementwise expressions, which are computed by the operation that uses them, in that operation's kernel.
#pragma once

#include <array>
#include <type_traits>
#include <utility>

#include "kiln/arrays/detail/expression.hpp"

namespace kiln {

/// `F` applied to the elements of arrays, expressions and scalars, broadcast to one shape. It shares its
/// arrays, and reads them when it is used. Using it after one of them has been written is an error; see
/// `live`.
template <class F, class... Parts>
class [[nodiscard]] Expression : public detail::RefusedByExpressions {
  using Sequence = std::index_sequence_for<Parts...>;

 public:
  /// The type of the elements.
  using value_type =
      std::remove_cvref_t<std::invoke_result_t<const F&, const typename Parts::value_type&...>>;
  /// The number of axes.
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

  template <class Other>
  auto operator=(const Other& /*other*/) {
    return detail::refuse_array_member<Other>();
  }

  /// The extent of each axis.
  const Shape<rank>& shape() const { return shape_; }
  /// The number of indices along one axis.
  Index extent(int axis) const { return shape_[axis]; }
  /// The number of elements.
  Index size() const { return View<char, rank>(nullptr, shape_).size(); }
  /// Whether there are none.
  bool empty() const { return size() == 0; }
  /// The device of its arrays. Throws if they are on different ones.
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

/// The expression `f(a, b, ...)` of the elements of arrays, expressions and scalars.
template <class F, class... A>
  requires(ArrayLike<A> || ...)
[[nodiscard]] auto map(const F& f, const A&... arguments) {
  return detail::express_own("map", f, arguments...);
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

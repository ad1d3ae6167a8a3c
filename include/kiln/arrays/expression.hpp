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
class [[nodiscard]] Expression
    : public detail::Joinable<detail::ElementFrom<F, Parts...>, detail::highest_rank<Parts::rank...>> {
  using Sequence = std::index_sequence_for<Parts...>;

 public:
  /// The type of the elements.
  using value_type = detail::ElementFrom<F, Parts...>;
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

  /// For Kiln's own use: these only say what to write instead.
  template <class Other>
  auto operator=(const Other& /*other*/) {
    return detail::refuse_array_member<Other>();
  }
  auto assign(const auto&... source) const { return detail::refuse_array_member<decltype(source)...>(); }

  /// The extent of each axis.
  const Shape<rank>& shape() const { return shape_; }
  /// The number of indices along one axis.
  Index extent(int axis) const { return shape_[detail::from_first(axis, rank)]; }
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

  /// Part of it, as of an `Array`. Like the next six, it gives an expression, and computes nothing.
  template <detail::Selector... S>
  auto slice(S... selectors) const {
    return viewed(shape_, [&](const auto& array) { return array.slice(selectors...); });
  }
  /// With its axes reordered.
  auto permuted(const Shape<rank>& order) const {
    return viewed(shape_, [&](const auto& array) { return array.permuted(order); });
  }
  /// With its axes in reverse order.
  auto transposed() const {
    return viewed(shape_, [](const auto& array) { return array.transposed(); });
  }
  /// From the last to the first along one axis.
  auto reversed(detail::AxisNumber axis) const {
    return viewed(shape_, [&](const auto& array) { return array.reversed(axis); });
  }
  /// With a new axis of extent 1.
  auto unsqueezed(detail::AxisNumber axis) const {
    return viewed(shape_, [&](const auto& array) { return array.unsqueezed(axis); });
  }
  /// Stretched to a shape.
  auto broadcast_to(const detail::ShapeLike auto& shape) const {
    return viewed(shape_, [&](const auto& array) { return array.broadcast_to(shape); });
  }
  template <int NewRank>
  auto broadcast_to(const detail::Extent (&shape)[NewRank]) const {
    return broadcast_to(detail::as_shape(shape));
  }
  /// The elements `(i, i + offset)` of a matrix.
  auto diagonal(Index offset = 0) const
    requires(rank == 2)
  {
    return viewed(shape_, [&](const auto& array) { return array.diagonal(offset); });
  }

  /// A new `Array` of its elements, under another shape.
  template <class Mode = detail::Mode>
  [[nodiscard]] auto reshape(const detail::ShapeLike auto& shape) const {
    return evaluated(Mode{}, static_cast<value_type*>(nullptr), *this).reshape(shape);
  }
  template <class Mode = detail::Mode, int NewRank>
  [[nodiscard]] auto reshape(const detail::Extent (&shape)[NewRank]) const {
    return reshape<Mode>(detail::as_shape(shape));
  }

  /// Computes one element, and waits for it.
  template <class Mode = detail::Mode, std::integral... I>
  [[nodiscard]] auto get(I... indices) const {
    return get<Mode>(device().default_queue(), indices...);
  }
  template <class Mode = detail::Mode, std::integral... I>
  [[nodiscard]] auto get(const Queue& queue, I... indices) const {
    detail::Require<sizeof...(I) == rank,
                    "kiln: give get one index for each axis. For a row, write a.slice(i)">
        complete;
    detail::checked_offset("get", Position<rank>(indices...), shape_, Shape<rank>());
    const Array<value_type, 0> element(Shape<0>(), queue.device());
    element.template assign<Mode>(queue, slice(indices...));
    return element.get(queue);
  }

  /// For Kiln's own use.
  const char* operation() const { return operation_; }
  template <std::size_t k>
  const auto& part() const {
    return detail::stored<k>(parts_);
  }
  auto formula() const {
    return [&]<std::size_t... k>(std::index_sequence<k...>) {
      return detail::Call<F, Sequence, detail::FormulaOf<Parts>...>{
          function_, {{detail::formula_of(detail::stored<k>(parts_))}...}};
    }(Sequence{});
  }
  /// The same function of `view(array)` for each of its arrays, once that is stretched to `whole`.
  template <int Rank, class View>
  auto viewed(const Shape<Rank>& whole, const View& view) const {
    check_fresh();
    return [&]<std::size_t... k>(std::index_sequence<k...>) {
      Expression<F, decltype(detail::view_part(detail::stored<k>(parts_), whole, view))...> result(
          operation_, function_, detail::view_part(detail::stored<k>(parts_), whole, view)...);
      if (is_live_) result.stop_watching();
      return result;
    }(Sequence{});
  }
  void stop_watching() {
    is_live_ = true;
    watches_ = {};
    [&]<std::size_t... k>(std::index_sequence<k...>) {
      (detail::stop_watching(static_cast<detail::Stored<k, Parts>&>(parts_).value), ...);
    }(Sequence{});
  }
  void list_operands(detail::Operand*& next) const {
    check_fresh();
    unroll<sizeof...(Parts)>([&](auto k) { detail::list_operands(detail::stored<k>(parts_), next); });
  }

 private:
  void check_fresh() const {
    for (const detail::Watch& watch : watches_) {
      if (watch.saw_write()) detail::refuse_stale_expression(operation_);
    }
  }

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
  bool is_live_ = false;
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

// The rules of expressions and copies, and so of all that is made of them, such as `roll` and `concatenate`.
//
// An expression of Kiln's own functions gets one more kernel, a `ChainRule`. Any other runs as a plain loop,
// which the compiler differentiates as it does a user's.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "kiln/gradient/rules/linear.hpp"
#include "kiln/kiln.hpp"

namespace kiln::detail {

/// The functions that serve only within operations that have rules of their own, or that read no array.
template <class F>
inline constexpr bool needs_no_rule = OneOf<F, Deviate, Unscale, Correlation>;
template <class T>
inline constexpr bool needs_no_rule<IntegerProgression<T>> = true;
template <class T>
inline constexpr bool needs_no_rule<RealProgression<T>> = true;
template <class T>
inline constexpr bool needs_no_rule<DivideByNorm<T>> = true;
template <class T>
inline constexpr bool needs_no_rule<ReadAtOffset<T>> = true;
template <class T, class R>
inline constexpr bool needs_no_rule<Interpolate<T, R>> = true;
template <class R, bool logarithm>
inline constexpr bool needs_no_rule<ShareOfSum<R, logarithm>> = true;
template <class F, class... Parts>
inline constexpr bool needs_no_rule<Expression<F, Parts...>> = needs_no_rule<F>;

/// Whether an array or an expression has a `ChainRule`.
template <class E>
concept Linearizable = Linearization<FormulaOf<E>>::is_known;

inline namespace KILN_DETAIL_MODE {

template <class Formula, OperandSet varying>
struct MoversIn {
  static void list(const Movers**& next) { next += Formula::operands; }
};
template <Continuous T, OperandSet varying>
  requires(varying % 2 == 1)
struct MoversIn<Load<T>, varying> {
  static void list(const Movers**& next) { *next++ = &detail::movers_of<T>(); }
};
template <class F, std::size_t... k, class... Parts, OperandSet varying>
struct MoversIn<Call<F, std::index_sequence<k...>, Parts...>, varying> {
  using Formula = Call<F, std::index_sequence<k...>, Parts...>;
  static void list(const Movers**& next) {
    (MoversIn<Parts, (varying >> Formula::template operands_before<k>)>::list(next), ...);
  }
};

/// Calls `work`, and gives `result` the derivative of `source`, stretched to `shape`. With `sums`, that is
/// summed over the axes along which `result` has an extent of 1.
template <class Y, int Rank, bool sums, Linearizable E>
void differentiate_as(const char* operation, const E& source, std::span<const Index> shape,
                      const Operand& result, const std::function<void()>& work = nullptr) {
  using Formula = FormulaOf<E>;
  using Linear = Linearization<Formula>;
  static const auto movers = [] {
    std::array<const Movers*, Formula::operands + 1> all{};
    const Movers** next = all.data();
    MoversIn<Formula, Linear::varying>::list(next);
    *next = &detail::movers_of<Y>();
    return all;
  }();
  const auto launch = [formula = detail::formula_of(source)](const char* name, std::span<const Index> whole,
                                                             std::span<const Operand> streams,
                                                             const ChainPlan& plan) {
    constexpr int rank = Rank > 0 ? Rank : 1;
    ChainRule<Formula, Y, sums, std::make_index_sequence<rank>> body{formula, plan};
    Submission submission(name, nullptr);
    Shape<rank> extents;
    lay_out_streams(submission, whole, streams, plan.transposed, body.data, extents, body.strides[0].of);
    detail::loop_over(std::move(submission), extents, body);
  };
  detail::differentiate_formula(operation, {Linear::varying, &Linear::needs, movers.data(), launch}, shape,
                                detail::operands_of(source), result, work);
}

/// What an `Indexed` is made from.
template <int Rank>
struct IndexedOperands {
  const char* operation;
  const Queue& queue;
  Shape<Rank> shape;
  const Operand* next;
  std::vector<Buffer> copies{};

  Shape<Rank> strides_of(const Operand& operand) const {
    Shape<Rank> strides;
    broadcast_strides(operation, operand.shape, operand.strides, shape, strides);
    return strides;
  }

  template <class T>
  View<T, Rank> view_of(const Operand& operand) const {
    return {static_cast<T*>(operand.data), shape, strides_of(operand), operand.buffer->origin()};
  }
};

/// A formula that reads views by their indices, from which the compiler can tell how to add up adjoints.
template <class Formula, int Rank>
struct Indexed {
  Indexed(const Formula& formula, IndexedOperands<Rank>& /*operands*/) : value(formula.value) {}
  const auto& operator()(const Position<Rank>& /*position*/) const { return value; }

  decltype(Formula::value) value;
};

template <int Rank>
struct Indexed<Coordinate, Rank> {
  Indexed(Coordinate /*formula*/, IndexedOperands<Rank>& operands)
      : strides(operands.strides_of(*operands.next++)) {}
  Index operator()(const Position<Rank>& position) const {
    Index offset = 0;
    unroll<Rank>([&](int axis) { offset += position[axis] * strides[axis]; });
    return offset;
  }

  Shape<Rank> strides;
};

template <class T, int Rank>
struct Indexed<Load<T>, Rank> {
  Indexed(Load<T> /*formula*/, IndexedOperands<Rank>& operands) {
    const Operand& operand = *operands.next++;
    view = operands.template view_of<const T>(operand);
    if constexpr (Continuous<T>) {
      // All iterations would add to the few adjoints of a broadcast array, where a copy's rule sums them.
      bool is_broadcast = false;
      for (int axis = 0; axis < Rank; ++axis) is_broadcast |= view.stride(axis) == 0 && view.extent(axis) > 1;
      if (!is_broadcast || !any_differentiated({&operand, 1})) return;
      const Array<T, Rank> copy(operands.shape, operands.queue.device());
      copy_with_derivatives(operands.operation, operands.queue, detail::movers_of<T>(), copy, operand);
      operands.copies.push_back(copy.buffer());
      view = operands.template view_of<const T>(copy);
    }
  }
  const T& operator()(const Position<Rank>& position) const { return view(position); }

  View<const T, Rank> view;
};

template <class F, std::size_t... k, class... Parts, int Rank>
struct Indexed<Call<F, std::index_sequence<k...>, Parts...>, Rank> {
  Indexed(const Call<F, std::index_sequence<k...>, Parts...>& formula, IndexedOperands<Rank>& operands)
      : function(formula.function),
        parts{{Indexed<Parts, Rank>(detail::stored<k>(formula.parts), operands)}...} {}
  auto operator()(const Position<Rank>& position) const {
    return detail::own_copy(function)(detail::stored<k>(parts)(position)...);
  }

  F function;
  Pack<std::index_sequence<k...>, Indexed<Parts, Rank>...> parts;
};

template <class T, class Formula, class Axes>
struct WriteIndexed;

template <class T, class Formula, std::size_t... axis>
struct WriteIndexed<T, Formula, std::index_sequence<axis...>> {
  View<T, sizeof...(axis)> out;
  Indexed<Formula, sizeof...(axis)> in;

  void operator()(decltype(Index{axis})... i) const { out(i...) = detail::convert<T>(in({i...})); }
};

template <class T, int Rank, class E>
void write_by_loop(const char* operation, const Queue& queue, const Operand& to, const E& source) {
  constexpr int rank = Rank > 0 ? Rank : 1;
  const auto all = detail::operands_of(source);
  IndexedOperands<rank> operands{operation, queue, {}, all.data()};
  operands.shape.fill(1);
  std::ranges::copy_backward(to.shape, operands.shape.end());
  const WriteIndexed<T, FormulaOf<E>, std::make_index_sequence<rank>> body{
      operands.template view_of<T>(to), {detail::formula_of(source), operands}};
  detail::loop_over({operation, &queue}, operands.shape, detail::differentiable(body));
}

template <Continuous T>
bool apply_rule(RuleOf<Operation::copy> /*rule*/, const Submission& submission,
                std::type_identity<T> /*type*/, const Operand& to, const Operand& from) {
  copy_with_derivatives(submission.operation(), submission.queue(), detail::movers_of<T>(), to, from);
  return true;
}

/// `to` has `Rank` axes, and overlaps the source's arrays only element for element.
template <class T, int Rank, MayVary E>
  requires(!std::integral<T> && !needs_no_rule<E>)
bool apply_rule(RuleOf<Operation::write> /*rule*/, const Submission& submission,
                std::type_identity<Array<T, Rank>> /*type*/, const Operand& to, const E& source) {
  const char* const operation = submission.operation();
  const Queue& queue = submission.queue();
  if constexpr (!Continuous<T> || !Linearizable<E>) {
    detail::write_by_loop<T, Rank>(operation, queue, to, source);
  } else if constexpr (is_array<E> && std::same_as<ValueOf<E>, T>) {
    copy_with_derivatives(operation, queue, detail::movers_of<T>(), to, source);
  } else if constexpr (Linearization<FormulaOf<E>>::varying == 0) {
    if (!detail::any_varies(source)) return false;
    copy_with_derivatives(operation, queue, detail::movers_of<T>(), to,
                          detail::values_of<T>(operation, source));
  } else {
    detail::differentiate_as<T, Rank, false>(operation, source, to.shape, to, [&] {
      Submission own(operation, &queue);
      detail::use(own, source);
      use_destination(own, to);
      detail::write_values<T>(own, to, source);
    });
  }
  return true;
}

template <class T, int Rank, class E>
  requires(!std::integral<T> && !needs_no_rule<E>)
bool apply_rule(RuleOf<Operation::overlapping_write> /*rule*/, const Submission& submission,
                const Array<T, Rank>& array, const E& source) {
  if (!overlaps_elsewhere(array, detail::operands_of(source))) return false;
  const char* const operation = submission.operation();
  const Array<T, Rank> copy(array.shape(), array.device());
  detail::assign_elements(Mode{}, {operation, &submission.queue()}, copy, source);
  detail::assign_elements(Mode{}, {operation, &submission.queue()}, array, copy);
  return true;
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail

// Reductions of arrays and expressions. Each takes an optional leading `Queue`, and options in any order:
//
//     sum(a)                         waits, and gives a value on the host
//     sum(a, Axis{k})                a new array without that axis; `Axes{j, k}` removes several
//     sum(a, Axis{k}, keepdims)      a new array in which that axis has an extent of 1
//     sum(a, into(out))              writes the one element of `out`, and does not wait
//     sum(a, Axis{k}, into(out))
#pragma once

#include <type_traits>
#include <utility>

#include "kiln/arrays/detail/reduce.hpp"
#include "kiln/arrays/numerics.hpp"
#include "kiln/detail/algorithms/reduce/tuples.hpp"

namespace kiln {

/// The position that a row-major index, such as that of `argmin`, has in a shape.
template <int Rank>
Position<Rank> unravel(Index index, const Shape<Rank>& shape) {
  detail::checked_offset("unravel", Shape(index), Shape(shape.count()), Shape(1));
  Position<Rank> position;
  for (int axis = Rank - 1; axis >= 0; index /= shape[axis--]) position[axis] = index % shape[axis];
  return position;
}

inline namespace KILN_DETAIL_MODE {

/// The elements and `init`, once, combined in their common type by an associative and commutative `op`.
/// With a tuple of start values and one of operators, it gives a tuple, in one pass.
template <ArrayLike E, class Init, class Op>
auto reduce(const E& a, const Init& init, const Op& op, const ReductionOption auto&... options) {
  detail::Require<!std::is_invocable_v<const Init&, typename E::value_type, typename E::value_type>,
                  "kiln: the start value comes before the operator: reduce(a, 0, kiln::plus)">
      a_value;
  if constexpr (detail::TupleLike<Op>) {
    detail::Require<std::tuple_size<Init>::value == std::tuple_size<Op>::value,
                    "kiln: give each operator one start value">
        paired;
    using Total = typename detail::Accumulators<typename E::value_type, Init>::type;
    const detail::Combined<Total, Op, std::make_index_sequence<std::tuple_size<Op>::value>> all{op};
    return detail::reduce_with("reduce", kiln::map(all, a), detail::rule_from(Total(init), all), options...);
  } else {
    using Total = detail::Accumulator<Init, typename E::value_type>;
    return detail::reduce_with(
        "reduce", a, detail::rule_from(static_cast<Total>(init), detail::device_function(op)), options...);
  }
}
auto reduce(const Queue& queue, const ArrayLike auto& a, const auto& init, const auto& op,
            const ReductionOption auto&... options) {
  return kiln::reduce(a, init, op, options..., queue);
}

/// The sum, or 0. Integers are added in 64 bits, and 16-bit floats in `float`.
template <ArrayLike E>
auto sum(const E& a, const ReductionOption auto&... options) {
  return detail::reduce_with("sum", a, detail::adding<detail::SumOf<E>>(), options...);
}
auto sum(const Queue& queue, const ArrayLike auto& a, const ReductionOption auto&... options) {
  return kiln::sum(a, options..., queue);
}

/// The product, or 1. It widens as `sum` does.
template <ArrayLike E>
auto prod(const E& a, const ReductionOption auto&... options) {
  return detail::reduce_with("prod", a, detail::rule_from(detail::SumOf<E>(1), detail::Multiply{}),
                             options...);
}
auto prod(const Queue& queue, const ArrayLike auto& a, const ReductionOption auto&... options) {
  return kiln::prod(a, options..., queue);
}

/// How many elements are true, or not zero, or satisfy a predicate.
auto count(const ArrayLike auto& a, const CountOption auto&... options) {
  const auto mask = detail::mask_of("count", a, options...);
  return detail::reduce_with<detail::option::other>("count", mask, detail::adding<Index>(), options...);
}
auto count(const Queue& queue, const ArrayLike auto& a, const CountOption auto&... options) {
  return kiln::count(a, options..., queue);
}

/// Whether one element is such.
auto any(const ArrayLike auto& a, const CountOption auto&... options) {
  const auto mask = detail::mask_of("any", a, options...);
  return detail::reduce_with<detail::option::other>("any", mask, detail::rule_from(false, bit_or),
                                                    options...);
}
auto any(const Queue& queue, const ArrayLike auto& a, const CountOption auto&... options) {
  return kiln::any(a, options..., queue);
}

/// Whether every element is such.
auto all(const ArrayLike auto& a, const CountOption auto&... options) {
  const auto mask = detail::mask_of("all", a, options...);
  return detail::reduce_with<detail::option::other>("all", mask, detail::rule_from(true, bit_and),
                                                    options...);
}
auto all(const Queue& queue, const ArrayLike auto& a, const CountOption auto&... options) {
  return kiln::all(a, options..., queue);
}

// The rest find a NaN before any number, and throw if there are no elements.

/// The least element. `minimum` compares two arrays.
template <ArrayLike E>
auto min(const E& a, const ReductionOption auto&... options) {
  using Rule = detail::Rule<typename E::value_type, detail::Extremum<false>>;
  return detail::reduce_with("min", detail::ordered(a, options...), Rule{}, options...);
}
auto min(const Queue& queue, const ArrayLike auto& a, const ReductionOption auto&... options) {
  return kiln::min(a, options..., queue);
}

/// The greatest element. `maximum` compares two arrays.
template <ArrayLike E>
auto max(const E& a, const ReductionOption auto&... options) {
  using Rule = detail::Rule<typename E::value_type, detail::Extremum<true>>;
  return detail::reduce_with("max", detail::ordered(a, options...), Rule{}, options...);
}
auto max(const Queue& queue, const ArrayLike auto& a, const ReductionOption auto&... options) {
  return kiln::max(a, options..., queue);
}

/// Both, as an `Extrema`, in one pass.
template <ArrayLike E>
auto extrema(const E& a, const ReductionOption auto&... options) {
  using Rule = detail::Rule<Extrema<typename E::value_type>, detail::Enclose>;
  return detail::reduce_with("extrema", kiln::map(detail::Enclose{}, detail::ordered(a, options...)), Rule{},
                             options...);
}
auto extrema(const Queue& queue, const ArrayLike auto& a, const ReductionOption auto&... options) {
  return kiln::extrema(a, options..., queue);
}

/// The index of the first least element: row-major, among the axes that are reduced.
auto argmin(const ArrayLike auto& a, const ReductionOption auto&... options) {
  return detail::reduce_with("argmin", detail::ordered(a, options...), detail::IndexOfExtreme<false>{},
                             options...);
}
auto argmin(const Queue& queue, const ArrayLike auto& a, const ReductionOption auto&... options) {
  return kiln::argmin(a, options..., queue);
}

/// The index of the first greatest element.
auto argmax(const ArrayLike auto& a, const ReductionOption auto&... options) {
  return detail::reduce_with("argmax", detail::ordered(a, options...), detail::IndexOfExtreme<true>{},
                             options...);
}
auto argmax(const Queue& queue, const ArrayLike auto& a, const ReductionOption auto&... options) {
  return kiln::argmax(a, options..., queue);
}

/// The least element and its index, as a `Found` of two values or of two arrays. It takes no `into`.
auto findmin(const ArrayLike auto& a, const ReductionOption auto&... options) {
  return detail::find_extreme<false>("findmin", detail::ordered(a, options...), options...);
}
auto findmin(const Queue& queue, const ArrayLike auto& a, const ReductionOption auto&... options) {
  return kiln::findmin(a, options..., queue);
}

/// The greatest element and its index, likewise.
auto findmax(const ArrayLike auto& a, const ReductionOption auto&... options) {
  return detail::find_extreme<true>("findmax", detail::ordered(a, options...), options...);
}
auto findmax(const Queue& queue, const ArrayLike auto& a, const ReductionOption auto&... options) {
  return kiln::findmax(a, options..., queue);
}

/// Whether both have the same shape and equal elements. A NaN equals nothing. It waits.
template <ArrayLike A, ArrayLike B>
bool equal(const Queue& queue, const A& a, const B& b) {
  if constexpr (A::rank == B::rank) {
    if (a.shape() == b.shape())
      return detail::reduce_with("equal", a == b, detail::rule_from(true, bit_and), queue);
  }
  return false;
}
bool equal(const ArrayLike auto& a, const ArrayLike auto& b) {
  return kiln::equal(detail::queue_for("equal", a, b), a, b);
}

/// Whether `|a - b| <= absolute + relative * |b|` everywhere. It waits.
template <ArrayLike A, ArrayOrScalar B>
bool allclose(const Queue& queue, const A& a, const B& b, double relative = 1e-5, double absolute = 1e-8) {
  return detail::reduce_with("allclose", kiln::isclose(a, b, relative, absolute),
                             detail::rule_from(true, bit_and), queue);
}
bool allclose(const ArrayLike auto& a, const ArrayOrScalar auto& b, double relative = 1e-5,
              double absolute = 1e-8) {
  return kiln::allclose(detail::queue_for("allclose", a), a, b, relative, absolute);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln

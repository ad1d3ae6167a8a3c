// Reductions of arrays and expressions. Each takes an optional leading `Queue`, and then these forms:
//
//     sum(a)                         waits, and gives a value on the host
//     sum(a, Axis{k})                a new array without that axis; `Axes{j, k}` removes several
//     sum(a, into(out))              writes the one element of `out`, and does not wait
//     sum(a, Axis{k}, into(out))
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include "kiln/arrays/math.hpp"
#include "kiln/detail/algorithms/reduce/finding.hpp"
#include "kiln/detail/algorithms/reduce/reduce_with.hpp"
#include "kiln/detail/expression/operation.hpp"

namespace kiln {

/// The result of `extrema`.
template <class T>
struct Extrema {
  T min;
  T max;
};

namespace detail {

struct Enclose {
  template <class T>
  Extrema<T> operator()(const T& value) const {
    return {value, value};
  }
  template <class T>
  Extrema<T> operator()(const Extrema<T>& a, const Extrema<T>& b) const {
    return {minimum(a.min, b.min), maximum(a.max, b.max)};
  }
};

/// Several reductions as one, whose accumulator is a tuple.
template <class Total, class Ops, class Sequence>
struct Together;

template <template <class...> class Tuple, class... T, class Ops, std::size_t... k>
struct Together<Tuple<T...>, Ops, std::index_sequence<k...>> {
  Ops ops;

  Tuple<T...> operator()(const auto& element) const { return {detail::convert<T>(element)...}; }
  Tuple<T...> operator()(const Tuple<T...>& a, const Tuple<T...>& b) const {
    using std::get;
    return {combine(get<k>(ops), get<k>(a), get<k>(b))...};
  }
};

template <class Element, class Init>
struct Accumulators;
template <class Element, template <class...> class Tuple, class... Init>
struct Accumulators<Element, Tuple<Init...>> : std::type_identity<Tuple<Accumulator<Init, Element>...>> {};

template <class T, class Op>
Rule<T, Op> rule_from(const T& init, const Op& op) {
  return {Partial<T>(init), op};
}

/// What sums and products of `E` give.
template <class E>
using SumOf = Widened<typename E::value_type>;

inline namespace KILN_DETAIL_MODE {

template <class E, class Init, class Op, class... Options>
auto reduce_of(Submission&& submission, const E& source, const Init& init, const Op& op,
               const Options&... options) {
  if constexpr (TupleLike<Op>) {
    using Total = typename Accumulators<typename E::value_type, Init>::type;
    static_assert(std::tuple_size<Init>::value == std::tuple_size<Op>::value,
                  "kiln: give each operator one start value");
    const Together<Total, Op, std::make_index_sequence<std::tuple_size<Op>::value>> all{op};
    return detail::reduce_with(std::move(submission), kiln::map(all, source), rule_from(Total(init), all),
                               options...);
  } else {
    using Total = Accumulator<Init, typename E::value_type>;
    return detail::reduce_with(std::move(submission), source, rule_from(static_cast<Total>(init), op),
                               options...);
  }
}

template <class E, class... Options>
auto sum_of(Submission&& submission, const E& source, const Options&... options) {
  return detail::reduce_with(std::move(submission), source, rule_from(zero<SumOf<E>>(), Add{}), options...);
}
template <class E, class... Options>
auto prod_of(Submission&& submission, const E& source, const Options&... options) {
  return detail::reduce_with(std::move(submission), source, rule_from(SumOf<E>(1), Multiply{}), options...);
}

enum class Poll : std::uint8_t { count, any, all };

template <Poll poll, class E, class... Options>
auto poll_of(Submission&& submission, const E& source, const Options&... options) {
  if constexpr (poll == Poll::count) {
    return detail::sum_of(std::move(submission), kiln::astype<bool>(source), options...);
  } else {
    using Op = std::conditional_t<poll == Poll::any, BitOr, BitAnd>;
    return detail::reduce_with(std::move(submission), source, rule_from(poll == Poll::all, Op{}), options...);
  }
}
template <Poll poll, class E, class Predicate, class... Options>
  requires std::is_invocable_v<const Predicate&, const typename E::value_type&>
auto poll_of(Submission&& submission, const E& source, const Predicate& predicate,
             const Options&... options) {
  return detail::poll_of<poll>(std::move(submission), kiln::map(predicate, source), options...);
}

template <bool greater, class E, class... Options>
auto extreme_of(Submission&& submission, const E& source, const Options&... options) {
  return detail::reduce_with(std::move(submission), source, Rule<typename E::value_type, Extremum<greater>>{},
                             options...);
}
template <class E, class... Options>
auto extrema_of(Submission&& submission, const E& source, const Options&... options) {
  return detail::reduce_with(std::move(submission), kiln::map(Enclose{}, source),
                             Rule<Extrema<typename E::value_type>, Enclose>{}, options...);
}

template <class E, ArrayLike Other>
bool equal_of(Submission&& submission, const E& a, const Other& b) {
  if constexpr (E::rank == Other::rank) {
    if (a.shape() == b.shape()) return detail::poll_of<Poll::all>(std::move(submission), a == b);
  }
  return false;
}

template <class E, ArrayOrScalar Other>
bool allclose_of(Submission&& submission, const E& a, const Other& b, double relative = 1e-5,
                 double absolute = 1e-8) {
  using T = std::common_type_t<Real<Inexact<Promoted<E, Other>>>, float>;
  const auto close = [relative = static_cast<T>(relative), absolute = static_cast<T>(absolute)](auto x,
                                                                                                auto y) {
    const T distance = Magnitude{}(x - y);
    return x == y || (IsFinite{}(distance) && distance <= absolute + relative * Magnitude{}(y));
  };
  using Wide = Widened<Inexact<Promoted<E, Other>>>;
  return detail::poll_of<Poll::all>(
      std::move(submission),
      detail::express("allclose", close, kiln::astype<Wide>(a), detail::as_type<Wide>("allclose", b)));
}

}  // namespace KILN_DETAIL_MODE
}  // namespace detail

inline namespace KILN_DETAIL_MODE {

/// `reduce(a, init, op)`: the elements and `init`, once, combined in their common type by an associative and
/// commutative `op`. With a tuple of start values and one of operators, it gives a tuple, in one pass.
KILN_DETAIL_OPERATION(reduce, reduce_of)
/// Integers are added in 64 bits, and 16-bit floats in float. An empty sum is 0.
KILN_DETAIL_OPERATION(sum, sum_of)
/// It widens as `sum` does. An empty product is 1.
KILN_DETAIL_OPERATION(prod, prod_of)
/// How many elements are true, or not zero. These three may take a predicate as their second argument.
KILN_DETAIL_OPERATION(count, poll_of<detail::Poll::count>)
KILN_DETAIL_OPERATION(any, poll_of<detail::Poll::any>)
KILN_DETAIL_OPERATION(all, poll_of<detail::Poll::all>)

// These give a NaN if there is one, and throw if there are no elements.

KILN_DETAIL_OPERATION(min, extreme_of<false>)
KILN_DETAIL_OPERATION(max, extreme_of<true>)
/// Both, in one pass.
KILN_DETAIL_OPERATION(extrema, extrema_of)
/// The row-major index of the first least element, or its index along one `Axis`.
KILN_DETAIL_OPERATION(argmin, index_of_extreme<false>)
KILN_DETAIL_OPERATION(argmax, index_of_extreme<true>)
/// The value and that index, as a `Found`; with an `Axis`, a `Found` of two arrays.
KILN_DETAIL_OPERATION(findmin, find_extreme<false>)
KILN_DETAIL_OPERATION(findmax, find_extreme<true>)

/// `equal(a, b)`: whether both have the same shape and equal elements. A NaN equals nothing.
KILN_DETAIL_OPERATION(equal, equal_of)
/// `allclose(a, b, relative = 1e-5, absolute = 1e-8)`: whether `|a - b| <= absolute + relative * |b|` always.
KILN_DETAIL_OPERATION(allclose, allclose_of)

}  // namespace KILN_DETAIL_MODE

/// The position that a row-major index, such as that of `argmin`, has in a shape.
template <int Rank>
Position<Rank> unravel(Index index, const Shape<Rank>& shape) {
  detail::checked_offset("unravel", Shape(index), Shape(shape.count()), Shape(1));
  Position<Rank> position;
  for (int axis = Rank - 1; axis >= 0; index /= shape[axis--]) position[axis] = index % shape[axis];
  return position;
}

}  // namespace kiln

// Runs a reduction's rule over the axes that its options name, into the place that they name.
#pragma once

#include <cstddef>
#include <type_traits>

#include "kiln/arrays/options.hpp"
#include "kiln/detail/algorithms/reduce/locate.hpp"
#include "kiln/detail/algorithms/reduce/moments.hpp"
#include "kiln/detail/expression/repacking.hpp"

namespace kiln::detail {

inline constexpr unsigned reduction_options = option::axis | option::axes | option::keepdims;

/// What a reduction removes if it is given no axes.
struct AllAxes {};
template <>
inline constexpr unsigned option::kind<AllAxes> = option::axes;

template <int Rank, int count>
auto removal_of(const char* operation, const Shape<Rank>& shape, Axes<count> axes) {
  Require<(count <= Rank), "kiln: a reduction removes at most as many axes as the array has"> enough_axes;
  for (Index& axis : axes.indices) axis = from_first(axis, Rank);
  Removal<Rank - count> removal;
  removal.axes = split_axes(operation, shape, axes.indices, removal.kept);
  return removal;
}
template <int Rank>
auto removal_of(const char* operation, const Shape<Rank>& shape, Axis axis) {
  return detail::removal_of(operation, shape, Axes{axis.index});
}
template <int Rank>
Removal<0> removal_of(const char* /*operation*/, const Shape<Rank>& /*shape*/, AllAxes /*axes*/) {
  return {};
}

/// The shape of a reduction's results under `keepdims`.
template <int Rank, int KeptRank>
Shape<Rank> with_reduced_axes(Shape<Rank> shape, const Removal<KeptRank>& removal) {
  for (int axis = 0; axis < Rank; ++axis) shape[axis] = (removal.axes >> axis & 1) != 0 ? 1 : shape[axis];
  return shape;
}

/// The array for a reduction's results, in the shape that its options ask for.
template <class T, int Rank, int KeptRank, class... O>
auto results_among(const Submission& submission, const Shape<Rank>& shape, const Removal<KeptRank>& removal,
                   const O&... options) {
  if constexpr (option::count<option::keepdims, O...> > 0) {
    return detail::result_among<T>(submission, detail::with_reduced_axes(shape, removal), options...);
  } else if constexpr (option::count<option::axis | option::axes, O...> > 0) {
    return detail::result_among<T>(submission, removal.kept, options...);
  } else {
    // A single result may go to an array of any rank that has one element.
    const auto& array = option::find<option::into>(options...).array;
    if (array.size() != 1) check_shape(submission.operation(), array.shape(), {});
    return array;
  }
}

/// Those results without the axes of extent 1 that stand for reduced ones.
template <class T, int Rank, int KeptRank>
decltype(auto) without_reduced_axes(const Array<T, Rank>& results, const Removal<KeptRank>& removal) {
  if constexpr (Rank == KeptRank) {
    return results;
  } else {
    return results.reshape(removal.kept);
  }
}

/// A rule that adds up `Total`s.
template <class Total, class Finish = KeepTotal>
Rule<Total, Add, Finish> adding(const Finish& finish = {}) {
  return {Partial<Total>(zero<Total>()), {}, finish};
}

template <class T, class Op>
Rule<T, Op> rule_from(const T& init, const Op& op) {
  return {Partial<T>(init), op};
}

/// What sums and products of `E` give.
template <class E>
using SumOf = Widened<typename E::value_type>;
/// What its means give.
template <class E>
using MeanOf = Widened<Inexact<typename E::value_type>>;

/// In the place of a rule, asks for the index of the least or the greatest element.
template <bool greater>
struct IndexOfExtreme {
  using Result = Index;
};

/// The elements for a function that compares them.
template <class E, class... O>
decltype(auto) ordered(const E& source, const O&... /*options*/) {
  Require<option::count<option::number | option::array, O...> == 0,
          "kiln: this function searches one array. Write an axis as Axis{1}. To compare element by "
          "element, write maximum(a, b) or minimum(a, b)">
      one_array;
  Require<requires(const ValueOf<E>& value) {
    value < value;
  }, "kiln: the elements have no order. For complex numbers, search abs(z) or real(z)"> ordered;
  return source;
}

/// The mask that `count`, `any` and `all` look at.
template <class E, class... O>
auto mask_of(const char* operation, const E& source, const O&... options) {
  Require<option::count<option::number | option::array, O...> == 0,
          "kiln: write a condition as an expression, such as a == 3, and an axis as Axis{1}">
      one_array;
  if constexpr (option::count<option::other, O...> > 0) {
    return detail::mask_of(operation,
                           detail::express_own(operation, option::find<option::other>(options...), source));
  } else if constexpr (Complex<ValueOf<E>>) {
    return detail::express(operation, NotEqual{}, source, ValueOf<E>{});
  } else {
    return detail::express(operation, Conversion<bool>{}, source);
  }
}

inline namespace KILN_DETAIL_MODE {

template <class E, class R>
typename R::Result reduce_all(const Submission& submission, const E& source, const R& rule) {
  using Result = typename R::Result;
  if (detail::lacks_terms(submission.operation(), source, Removal<0>{}, rule))
    return rule.finish(rule.init.value(), 0);
  std::byte result[sizeof(Result)];
  detail::run_rule<Result>(submission, source, Removal<0>{}, rule, {.on_host = result});
  return from_bytes<Result>(result);
}

template <bool greater, class E>
Found<ValueOf<E>> find_in_all(const Submission& submission, const E& source) {
  std::byte result[sizeof(Found<ValueOf<E>>)];
  detail::run_find<greater>(submission, source, Removal<0>{}, {.on_host = result});
  return from_bytes<Found<ValueOf<E>>>(result);
}

template <class E, bool greater>
Index reduce_all(const Submission& submission, const E& source, IndexOfExtreme<greater> /*rule*/) {
  return detail::find_in_all<greater>(submission, source).index;
}

/// `target` has the kept shape, and is contiguous if the source is empty.
template <class Out, class E, int KeptRank, class R>
void reduce_to_array(const Submission& submission, const E& source, const Removal<KeptRank>& removal,
                     const R& rule, const Operand& target) {
  if (detail::lacks_terms(submission.operation(), source, removal, rule)) {
    const Out result = detail::convert<Out>(rule.finish(rule.init.value(), 0));
    fill_contiguous(submission.queue(), target, &result);
  } else if (source.size() != 0) {
    detail::run_rule<Out>(submission, source, removal, rule, {{target.data}, target.strides});
  }
}

template <class Out, class E, int KeptRank, bool greater>
void reduce_to_array(const Submission& submission, const E& source, const Removal<KeptRank>& removal,
                     IndexOfExtreme<greater> /*rule*/, const Operand& target) {
  Require<std::same_as<Out, Index>, "kiln: indices go into an Array<kiln::Index>"> indices;
  detail::run_find<greater>(submission, source, removal, {{nullptr, target.data}, target.strides});
}

/// Gives a value, a new array or nothing, as the options say. The caller has dealt with those of kind `own`.
template <unsigned own = 0, class E, class R, class... O>
auto reduce_with(const char* operation, const E& source, const R& rule, const O&... options) {
  auto submission = detail::submit<reduction_options | option::into | own>(operation, options...);
  detail::use(submission, source);
  [[maybe_unused]] const PauseFor<typename R::Result, E> pause;
  if constexpr (option::count<reduction_options | option::into, O...> == 0) {
    return detail::reduce_all(submission, source, rule);
  } else {
    const auto removal = detail::removal_of(operation, source.shape(),
                                            option::find<option::axis | option::axes>(options..., AllAxes{}));
    auto results = detail::results_among<typename R::Result>(submission, source.shape(), removal, options...);
    using Out = typename decltype(results)::value_type;
    const auto& target = detail::without_reduced_axes(results, removal);
    const bool is_done = by_rule<Operation::reduce>(submission, source, removal, rule, target);
    if constexpr (option::count<option::into, O...> == 0) {
      if (!is_done) detail::reduce_to_array<Out>(submission, source, removal, rule, target);
      return results;
    } else if (!is_done) {
      const Output output(submission, target, detail::operands_of(source),
                          source.size() == 0 ? Writing::dense : Writing::strided, repacking_kernel<Out>());
      detail::reduce_to_array<Out>(submission, source, removal, rule, output.operand());
      output.commit();
      note_overwritten(target.buffer(), target.elements());
    }
  }
}

template <bool greater, class E, class... O>
auto find_extreme(const char* operation, const E& source, const O&... options) {
  auto submission = detail::submit<reduction_options>(operation, options...);
  detail::use(submission, source);
  [[maybe_unused]] const PauseFor<ValueOf<E>, E> pause;
  if constexpr (option::count<reduction_options, O...> == 0) {
    return detail::find_in_all<greater>(submission, source);
  } else {
    const auto removal = detail::removal_of(operation, source.shape(),
                                            option::find<option::axis | option::axes>(options..., AllAxes{}));
    auto values = detail::results_among<ValueOf<E>>(submission, source.shape(), removal, options...);
    auto indices = detail::results_among<Index>(submission, source.shape(), removal, options...);
    if (!by_rule<Operation::find_extreme>(submission, std::bool_constant<greater>{}, source, removal, values,
                                          indices)) {
      detail::run_find<greater>(
          submission, source, removal,
          {{detail::address_of(values), detail::address_of(indices)}, row_major_strides(removal.kept)});
    }
    return Found<decltype(values), decltype(indices)>{values, indices};
  }
}

template <class E, class... O>
auto reduce_deviations(const char* operation, bool root, const E& source, const O&... options) {
  const Variance finish{option::find<option::correction>(options..., Correction{0}).value, root};
  return detail::reduce_with<option::correction>(operation, source, adding<Moments<MeanOf<E>>>(finish),
                                                 options...);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail

// Runs a reduction's rule over the axes that its options name, into the place that they name.
#pragma once

#include <cstddef>
#include <span>
#include <type_traits>

#include "kiln/arrays/expression.hpp"
#include "kiln/arrays/options.hpp"
#include "kiln/detail/algorithms/copy/repacking.hpp"
#include "kiln/detail/algorithms/reduce.hpp"

namespace kiln::detail {

template <int Rank, int count>
auto removal_of(const char* operation, const Shape<Rank>& shape, const Axes<count>& axes) {
  static_assert(count <= Rank, "kiln: a reduction removes at most as many axes as the array has");
  Removal<Rank - count> removal;
  removal.axes = split_axes(operation, shape, axes.indices, removal.kept);
  return removal;
}
template <int Rank>
auto removal_of(const char* operation, const Shape<Rank>& shape, Axis axis) {
  return detail::removal_of(operation, shape, Axes{axis.index});
}

template <class A>
concept AxisOption = requires(const A& axes) { detail::removal_of("", Shape<max_rank>{}, axes); };

/// A single result may go to an array of any rank that has one element.
template <class T, int Rank>
Array<T, 0> only_element(const Submission& submission, const Into<T, Rank>& into) {
  if (into.array.size() != 1) check_shape(submission.operation(), into.array.shape(), {});
  return {into.array.buffer(), {into.array.data(), {}}};
}

inline namespace KILN_DETAIL_MODE {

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

template <class Out, class E, int KeptRank, class R>
void reduce_into(Submission& submission, const E& source, const Removal<KeptRank>& removal, const R& rule,
                 const Array<Out, KeptRank>& array) {
  check_shape(submission.operation(), array.shape(), removal.kept);
  const Output output(submission, array, detail::operands_of(source),
                      source.size() == 0 ? Writing::dense : Writing::strided, repacking_kernel<Out>());
  detail::reduce_to_array<Out>(submission, source, removal, rule, output.operand());
  output.commit();
}

// One for each form of a reduction's options.

template <class E, class R>
typename R::Result reduce_with(Submission&& submission, const E& source, const R& rule) {
  using Result = typename R::Result;
  detail::use(submission, source);
  if (detail::lacks_terms(submission.operation(), source, Removal<0>{}, rule)) {
    return rule.finish(rule.init.value(), 0);
  }
  std::byte result[sizeof(Result)];
  detail::run_rule<Result>(submission, source, Removal<0>{}, rule, {.on_host = result});
  return from_bytes<Result>(result);
}

template <class E, class R, class Out, int Rank>
void reduce_with(Submission&& submission, const E& source, const R& rule, const Into<Out, Rank>& into) {
  detail::reduce_into(submission, source, Removal<0>{}, rule, detail::only_element(submission, into));
}

template <class E, class R, AxisOption A>
auto reduce_with(Submission&& submission, const E& source, const R& rule, const A& axes) {
  using Result = typename R::Result;
  const auto removal = detail::removal_of(submission.operation(), source.shape(), axes);
  detail::use(submission, source);
  Array<Result, decltype(removal.kept)::rank> result(removal.kept, submission.queue().device());
  detail::reduce_to_array<Result>(submission, source, removal, rule, result);
  return result;
}

template <class E, class R, AxisOption A, class Out, int Rank>
void reduce_with(Submission&& submission, const E& source, const R& rule, const A& axes,
                 const Into<Out, Rank>& into) {
  const auto removal = detail::removal_of(submission.operation(), source.shape(), axes);
  static_assert(Rank == decltype(removal.kept)::rank,
                "kiln: the destination lacks just the axes that are reduced");
  detail::reduce_into(submission, source, removal, rule, into.array);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail

// The rules of reductions. The change of most is a weighted sum of the changes of their terms, and so has the
// `ChainRule` of a sum. Any other operator is applied to pairs of neighbours, each time as an expression.
#pragma once

#include <limits>

#include "kiln/gradient/rules/scan.hpp"

namespace kiln::detail {

/// Stands for a term whose slope is `weight(term, others...)`. The others are constants.
template <class Weight, bool reads_term = true>
struct Weighted {
  Weight weight;

  template <class T>
  T operator()(const T& term, const auto&... /*others*/) const {
    return term;
  }
};

template <std::size_t k, class Weight, bool reads_term, class T>
auto slope(const Weighted<Weight, reads_term>& f, const T& /*y*/, const T& term, const auto&... others) {
  if constexpr (k == 0) {
    return f.weight(static_cast<Computed<T>>(term), others...);
  } else {
    return NoSlope{};
  }
}

template <class Weight>
constexpr bool slope_reads(const Weighted<Weight, false>* /*function*/, std::size_t /*k*/,
                           std::size_t other) {
  return other != 0;
}

/// The weight of a term in a variance `y`, or in its root. It takes the sum and the number of the terms.
template <class R>
struct DeviationWeight {
  R correction;
  bool root, skips_nans;

  template <class X, class T>
  T operator()(const X& term, const R& y, const T& sum, const R& count) const {
    const T distance = Conjugate{}(static_cast<T>(term) - sum / count) / (count - correction);
    if (skips_nans && IsNan{}(term)) return T{};
    return !root ? R{2} * distance : y == 0 ? T{} : distance / y;
  }
};

inline namespace KILN_DETAIL_MODE {

/// A reduction whose results are known, and are to be given their derivatives.
template <class Y, int Rank>
struct Reduced {
  const Submission& submission;
  Shape<Rank> shape;
  /// With an extent of 1 along the reduced axes.
  Array<Y, Rank> results;

  /// Gives the results the derivatives of the sums of `terms`.
  template <class E>
  void follow(const E& terms) const {
    if constexpr (Linearization<FormulaOf<E>>::varying != 0)
      detail::differentiate_as<Y, Rank, true>(submission.operation(), terms, shape, results);
  }

  template <class E, class Weight, class... Others>
  void follow(const E& terms, const Weight& weight, const Others&... others) const {
    follow(detail::express(submission.operation(), Weighted<Weight>{weight}, terms, others...));
  }

  /// The sums of some terms along the same axes, as constants.
  template <class T, class E>
  Array<T, Rank> sums_of(const E& terms) const {
    const Pause pause;
    const Array<T, Rank> sums(results.shape(), results.device());
    if constexpr (std::same_as<E, Array<T, Rank>>) {
      detail::accumulate(submission.operation(), detail::movers_of<T>(), sums, terms, /*replaces=*/true);
      return sums;
    } else {
      return sums_of<T>(detail::values_of<T>(submission.operation(), terms));
    }
  }

  Index terms() const { return shape.count() / results.size(); }
};

template <class E, Continuous T, Summing Op>
void follow_reduction(const auto& reduced, const E& terms, const Rule<T, Op>& /*rule*/) {
  reduced.follow(terms);
}

template <class E, class T>
void follow_reduction(const auto& reduced, const E& terms, const Rule<GuardedSum<T>, Add, Mean>& /*rule*/) {
  reduced.follow(detail::express(reduced.submission.operation(), InType<T, Multiply>{}, terms,
                                 1 / static_cast<Real<T>>(reduced.terms())));
}

template <class E, class T>
void follow_reduction(const auto& reduced, const E& terms, const Rule<Moments<T>, Add, Variance>& rule) {
  using R = Real<T>;
  reduced.follow(terms, DeviationWeight<R>{static_cast<R>(rule.finish.correction), rule.finish.root, false},
                 reduced.results, reduced.template sums_of<T>(terms), static_cast<R>(reduced.terms()));
}

template <class E, class R>
void follow_reduction(const auto& reduced, const E& terms,
                      const Rule<ScaledSquares<R>, Add, Norm>& /*rule*/) {
  const auto weight = [](const auto& term, const R& norm) {
    return norm == 0 ? decltype(term / norm){} : Conjugate{}(term) / norm;
  };
  reduced.follow(terms, weight, reduced.results);
}

template <class E, class R>
void follow_reduction(const auto& reduced, const E& terms, const Rule<ExpSum<R>, Add, LogOfSum>& /*rule*/) {
  const auto weight = [](const R& term, const R& y) -> R {
    return term == -std::numeric_limits<R>::infinity() ? 0 : Exp{}(term - y);
  };
  reduced.follow(terms, weight, reduced.results);
}

/// Equal extremes share the derivative. They are found in a copy, since a kernel that computed the terms anew
/// might round them otherwise.
template <class E, Floating T,
          OneOf<Extremum<false>, Extremum<true>, ExtremumOfNumbers<false>, ExtremumOfNumbers<true>> Op>
void follow_reduction(const auto& reduced, const E& source, const Rule<T, Op>& /*rule*/) {
  using R = Computed<T>;
  const auto terms =
      detail::materialize<T>(reduced.submission.operation(), reduced.submission.queue(), source);
  const auto weight = [](const R& term, const T& y, const R& ties) -> R {
    return is_nan(y) ? R{y} : term == y ? 1 / ties : 0;
  };
  reduced.follow(terms, weight, reduced.results, reduced.template sums_of<R>(terms == reduced.results));
}

template <class R, class E>
concept WeightedSum = requires(const Reduced<typename R::Result, E::rank>& reduced, const E& terms,
                               const R& rule) { detail::follow_reduction(reduced, terms, rule); };

/// Writes the reduction as constants, and calls `follow` with the `Reduced` that is to give them derivatives.
template <class E, int KeptRank, class R, class Out, class Follow>
bool reduce_and_follow(const Submission& submission, const E& source, const Removal<KeptRank>& removal,
                       const R& rule, const Array<Out, KeptRank>& target, const Follow& follow) {
  using Y = typename R::Result;
  const RuleResult<Y, Out, KeptRank> result(submission, target, source);
  {
    const Pause pause;
    Submission own(submission.operation(), &submission.queue());
    detail::use(own, source);
    detail::reduce_to_array<Y>(own, source, removal, rule, result.array());
  }
  follow(Reduced<Y, E::rank>{submission, source.shape(),
                             result.array().reshape(with_reduced_axes(source.shape(), removal))});
  return result.commit();
}

/// The source as lines of `T`, one for each result.
template <class T, class E, int KeptRank>
Array<T, 3> lines_to_reduce(const Submission& submission, const E& source, const Removal<KeptRank>& removal) {
  Shape<E::rank> order;
  for (int axis = 0, kept = 0, removed = KeptRank; axis < E::rank; ++axis)
    order[(removal.axes >> axis & 1) != 0 ? removed++ : kept++] = axis;
  const auto array = detail::materialize<T>(submission.operation(), submission.queue(), source);
  return detail::flattened<T>(submission, array.permuted(order)).reshape({removal.kept.count(), -1, 1});
}

template <class T, class Op>
Array<T, 3> reduce_by_pairs(const Submission& submission, Array<T, 3> x, const Partial<T>& init,
                            const Op& op) {
  const char* const operation = submission.operation();
  const Queue& queue = submission.queue();
  if (init.present()) x = detail::preceded_by(submission, init.value(), x, x.extent(1));
  for (Index length = x.extent(1); length > 1; length = x.extent(1)) {
    const Array<T, 3> pairs({x.extent(0), (length + 1) / 2, 1}, queue.device());
    detail::assign_elements(Mode{}, {operation, &queue}, detail::along_lines(pairs, 0, length / 2),
                            detail::combined(operation, op, detail::along_lines(x, 0, length - 1, 2),
                                             detail::along_lines(x, 1, length, 2)));
    if (length % 2 == 1) {
      detail::assign_elements(Mode{}, {operation, &queue},
                              detail::along_lines(pairs, length / 2, length / 2 + 1),
                              detail::along_lines(x, length - 1, length));
    }
    x = pairs;
  }
  return x;
}

/// So many operands leave room for those of a weight.
template <class E>
concept FusesWithWeights = Linearizable<E> && FormulaOf<E>::operands + 3 <= max_expression_operands;

template <MayVary E, int KeptRank, class T, class Op, class Finish, class Out>
  requires(!std::integral<Out> && (WeightedSum<Rule<T, Op, Finish>, E> || std::same_as<Finish, KeepTotal>))
bool apply_rule(RuleOf<Operation::reduce> tag, const Submission& submission, const E& source,
                const Removal<KeptRank>& removal, const Rule<T, Op, Finish>& rule,
                const Array<Out, KeptRank>& target) {
  if (source.size() == 0 || !(detail::any_varies(source, target) || !std::is_empty_v<Op>)) return false;
  const char* const operation = submission.operation();
  if constexpr (!WeightedSum<Rule<T, Op, Finish>, E>) {
    const auto totals = detail::reduce_by_pairs(
        submission, detail::lines_to_reduce<T>(submission, source, removal), rule.init, rule.op);
    detail::assign_elements(Mode{}, {operation, &submission.queue()}, target, totals.reshape(target.shape()));
    return true;
  } else if constexpr (FusesWithWeights<E>) {
    return detail::reduce_and_follow(submission, source, removal, rule, target, [&](const auto& reduced) {
      detail::follow_reduction(reduced, source, rule);
    });
  } else if constexpr (!is_array<E>) {
    return apply_rule(tag, submission, detail::copy_of(operation, submission.queue(), source), removal, rule,
                      target);
  } else {
    return false;
  }
}

/// `nanmean`, and with the means as a further part, `nanvar`.
template <class Of, MayVary E, class... Means, int KeptRank, class T, class Out>
bool apply_rule(RuleOf<Operation::reduce> /*tag*/, const Submission& submission,
                const Expression<Of, E, Means...>& source, const Removal<KeptRank>& removal,
                const Rule<CountedSum<T>, Add, typename CountedSum<T>::Average>& rule,
                const Array<Out, KeptRank>& target) {
  if (source.size() == 0 || !detail::any_varies(source, target)) return false;
  using R = Real<T>;
  const auto terms =
      detail::materialize(submission.operation(), submission.queue(), source.template part<0>());
  return detail::reduce_and_follow(submission, source, removal, rule, target, [&](const auto& reduced) {
    const auto counts = reduced.template sums_of<R>(!kiln::isnan(terms));
    if constexpr (sizeof...(Means) == 0) {
      reduced.follow(
          terms, [](const auto& term, const R& count) { return IsNan{}(term) ? 0 : 1 / count; }, counts);
    } else {
      const auto numbers = detail::express(submission.operation(), InsteadOfNan<0>{}, terms);
      reduced.follow(terms,
                     DeviationWeight<R>{static_cast<R>(rule.finish.correction), rule.finish.root, true},
                     reduced.results, reduced.template sums_of<MeanOf<E>>(numbers), counts);
    }
  });
}

/// Here the derivative is that of the element whose index is given.
template <bool greater, MayVary E, int KeptRank, Floating T, int Rank>
bool apply_rule(RuleOf<Operation::find_extreme> /*rule*/, const Submission& submission,
                std::bool_constant<greater> /*greater*/, const E& source, const Removal<KeptRank>& removal,
                const Array<T, Rank>& values, const Array<Index, Rank>& indices) {
  if (source.size() == 0 || !detail::any_varies(source)) return false;
  const auto terms = detail::materialize(submission.operation(), submission.queue(), source);
  {
    const Pause pause;
    Submission own(submission.operation(), &submission.queue());
    detail::use(own, source);
    detail::run_find<greater>(
        own, source, removal,
        {{detail::address_of(values), detail::address_of(indices)}, row_major_strides(removal.kept)});
  }
  const Shape<E::rank> kept = with_reduced_axes(source.shape(), removal);
  Shape<E::rank> line;
  for (int axis = 0; axis < E::rank; ++axis) line[axis] = source.extent(axis) / kept[axis];
  const auto is_found = [](const auto& /*term*/, Index index, Index found) { return index == found; };
  Reduced<T, E::rank>{submission, source.shape(), values.reshape(kept)}.follow(
      detail::express(submission.operation(), Weighted<decltype(is_found), false>{}, terms,
                      Ramp<E::rank>(line), indices.reshape(kept)));
  return true;
}

/// With `p` the softmax, the logarithm changes by `dx - sum(p * dx)`, and `p` by `p` times that.
template <bool logarithm, MayVary E, class Axes, int KeptRank, Continuous Out, int Rank>
bool apply_rule(RuleOf<Operation::softmax> /*rule*/, const Submission& submission,
                std::bool_constant<logarithm> /*logarithm*/, const E& source, const Axes& axes,
                const Removal<KeptRank>& removal, const Array<Out, Rank>& target) {
  using T = ValueOf<E>;
  using R = Computed<T>;
  if (!detail::any_varies(source, target)) return false;
  const char* const operation = submission.operation();
  const Queue& queue = submission.queue();
  const auto x = detail::materialize(operation, queue, source);
  const RuleResult<T, Out, Rank> result(submission, target, source);
  const Array<T, Rank>& y = result.array();
  {
    const Pause pause;
    detail::shares_of_sums<logarithm>(operation, source, axes, kiln::into(y), queue);
  }
  const auto share = [](const R& /*term*/, const T& own) -> R { return logarithm ? Exp{}(R{own}) : R{own}; };
  const Weighted<decltype(share), false> weighted{};
  // Only its derivative matters.
  const Array<R, Rank> mean = kiln::zeros<R>(queue, with_reduced_axes(source.shape(), removal));
  Reduced<R, Rank>{submission, x.shape(), mean}.follow(detail::express(operation, weighted, x, y));
  if constexpr (logarithm) {
    detail::differentiate_as<T, Rank, false>(operation, x - mean, y.shape(), y);
  } else {
    detail::differentiate_as<T, Rank, false>(operation, detail::express(operation, weighted, x - mean, y),
                                             y.shape(), y);
  }
  return result.commit();
}

template <MayVary E, class T, int Rank>
bool apply_rule(RuleOf<Operation::normalize> /*rule*/, const Queue& queue, const E& source,
                const Array<T, Rank>& result) {
  if (!detail::any_varies(source)) return false;
  detail::assign_elements(Mode{}, {"normalize", &queue}, result,
                          source / kiln::norm(queue, source, keepdims));
  return true;
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail

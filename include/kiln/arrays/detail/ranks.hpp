// Gives the search for ranks dense rows, and makes quantiles and partitions out of what it finds.
#pragma once

#include <array>
#include <vector>

#include "kiln/arrays/detail/axes.hpp"
#include "kiln/arrays/detail/reduce.hpp"
#include "kiln/arrays/detail/sort.hpp"
#include "kiln/arrays/transfer.hpp"
#include "kiln/detail/algorithms/nth.hpp"

namespace kiln::detail {

/// The quantile between two numbers of type `T`, as an `R`.
template <class T, class R>
struct Interpolate {
  R operator()(const Nth<KeyOf<T>>& nth) const {
    const auto low = static_cast<R>(number_with_key<T>(nth.key));
    const auto high = static_cast<R>(number_with_key<T>(nth.next));
    const std::uint64_t weight = nth.place.weight;
    const R part = static_cast<R>(weight) * R{0x1p-64F}, gap = high - low;
    if (weight == 0 || low == high) return low;
    if (weight == std::uint64_t{1} << 63 && IsFinite{}(low + high)) return (low + high) / 2;
    if (!IsFinite{}(gap)) return low * (1 - part) + high * part;
    return part < R{0.5F} ? low + gap * part : high - gap * (1 - part);
  }
};

/// What `quantile` and its kin differ in.
struct QuantileKind {
  const char* operation;
  /// What `q` is for the greatest element.
  double whole;
  bool skips_nans;
};

/// A list of `q`s: a container, or a vector on a device.
template <class Q>
concept Fractions =
    RealNumber<typename Q::value_type> && (requires(const Q& list) { list.begin(); } || Q::rank == 1);

inline namespace KILN_DETAIL_MODE {

/// Hands over dense results as a reduction with these options does: as a value, a new array, or by `into`.
template <class T, int Rank, int SourceRank, int KeptRank, class... O>
auto deliver_reduced(const Submission& submission, const Array<T, Rank>& results,
                     const Shape<SourceRank>& shape, const Removal<KeptRank>& removal, const O&... options) {
  if constexpr (option::count<option::into, O...> > 0) {
    const auto target = detail::results_among<T>(submission, shape, removal, options...);
    detail::assign_elements(Mode{}, {submission.operation(), &submission.queue()}, target,
                            results.reshape(target.shape()));
  } else if constexpr (option::count<option::keepdims, O...> > 0) {
    return results.reshape(detail::with_reduced_axes(shape, removal));
  } else if constexpr (option::count<reduction_options, O...> > 0) {
    return results.reshape(removal.kept);
  } else {
    return results.reshape(removal.kept).get(submission.queue());
  }
}

/// Writes a row of `out` for each `q`, with an element for each row of `keys`. With `may_sort`, more of them
/// than one search takes are read from sorted rows.
template <bool may_sort, class T, class Qs, class R>
void write_quantiles(const Submission& submission, const QuantileKind& kind, const Array<T, 2>& keys,
                     const Qs& qs, const Array<R, 2>& out) {
  const Queue& queue = submission.queue();
  const Rows rows{keys.extent(0), keys.extent(1)};
  for (const auto q : qs) quantile_fraction(kind.operation, static_cast<double>(q), kind.whole);
  if (out.empty()) return;
  if (keys.empty())
    return detail::fill_elements(Mode{}, {kind.operation, &queue}, out, std::numeric_limits<R>::quiet_NaN());
  if (by_rule<Operation::quantiles>(submission, kind, keys, qs, out)) return;
  const Array<T, 2> sorted = [&] {
    if constexpr (may_sort)
      return qs.size() > NthTargets::most ? detail::sort_keys(kind.operation, keys, queue) : keys;
    return keys;
  }();

  for (Index first = 0; first < out.extent(0); first += NthTargets::most) {
    NthTargets targets{.count = static_cast<int>(lesser(NthTargets::most, out.extent(0) - first)),
                       .skips_nans = kind.skips_nans};
    for (int k = 0; k < targets.count; ++k)
      targets.fractions[k] =
          quantile_fraction(kind.operation, static_cast<double>(qs[first + k]), kind.whole);
    const Array<Nth<KeyOf<T>>, 2> found({rows.count, targets.count}, queue.device());
    NthSearch<T> search{{rows, targets, ascending}, detail::address_of(sorted), detail::address_of(found)};
    if (qs.size() <= NthTargets::most) {
      NthLaunches launches;
      detail::find_nth(submission, search, launches);
    } else if constexpr (may_sort) {
      detail::loop_over({kind.operation, &queue}, found.shape(), [search](Index row, Index target) {
        search.read_sorted(row, static_cast<int>(target));
      });
    }
    detail::assign_elements(Mode{}, {kind.operation, &queue}, out.slice(Slice{first, first + targets.count}),
                            detail::express(kind.operation, Interpolate<T, R>{}, found.transposed()));
  }
}

/// A reduction for one `q`. For a list, the result has a first axis more.
template <class E, class Q, class... O>
auto quantiles(const QuantileKind& kind, const E& source, const Q& q, const O&... options) {
  using T = ValueOf<E>;
  Require<RadixKey<T>, "kiln: quantiles are of real numbers. For complex ones, take abs(z) or real(z)">
      real_numbers;
  Require<RealNumber<Q> || Fractions<Q>, "kiln: q is a number, or a list of them: quantile(a, {0.25, 0.75})">
      numbers;
  using R = MeanOf<E>;
  auto submission = detail::submit<reduction_options | option::into>(kind.operation, options...);
  detail::use(submission, source);
  const Queue& queue = submission.queue();
  const auto removal = detail::removal_of(kind.operation, source.shape(),
                                          option::find<option::axis | option::axes>(options..., AllAxes{}));
  constexpr int kept_rank = decltype(removal.kept)::rank;
  const auto is_removed = [&](int axis) { return (removal.axes >> axis & 1) != 0; };

  Shape<E::rank> order;
  Index length = 1;
  for (int axis = 0, kept = 0, removed = kept_rank; axis < E::rank; ++axis) {
    order[is_removed(axis) ? removed++ : kept++] = axis;
    if (is_removed(axis)) length *= source.extent(axis);
  }
  const Index count = removal.kept.count();
  const Array<T, 2> keys =
      detail::dense(kind.operation, queue, source.permuted(order)).reshape({count, length});

  if constexpr (Fractions<Q>) {
    const auto qs = [&] {
      if constexpr (ArrayLike<Q>) {
        return kiln::to_host(q);
      } else {
        return std::vector<typename Q::value_type>(q.begin(), q.end());
      }
    }();
    constexpr bool keeps = option::count<option::keepdims, O...> > 0;
    Shape<1 + (keeps ? E::rank : kept_rank)> shape;
    shape[0] = static_cast<Index>(qs.size());
    for (int axis = 0, next = 1; axis < E::rank; ++axis) {
      if (keeps || !is_removed(axis)) shape[next++] = is_removed(axis) ? 1 : source.extent(axis);
    }
    const Array<R, 2> out({shape[0], count}, queue.device());
    detail::write_quantiles<true>(submission, kind, keys, qs, out);
    if constexpr (option::count<option::into, O...> == 0) {
      return out.reshape(shape);
    } else {
      detail::result_among<R>(submission, shape, options...).assign(queue, out.reshape(shape));
    }
  } else {
    const std::array<Q, 1> one{q};
    const Array<R, 2> out({1, count}, queue.device());
    detail::write_quantiles<false>(submission, kind, keys, one, out);
    return detail::deliver_reduced(submission, out, source.shape(), removal, options...);
  }
}

/// Copies the first `width` elements of each row, once it is divided at `rank`.
template <class T, int Rank>
void divide_rows(const Submission& submission, const Array<T, Rank>& keys, Index rank, SortOrder order,
                 Index width, std::type_identity_t<T>* values, Index* positions) {
  if (keys.empty() || width == 0) return;
  const Rows rows = rows_in(keys.shape());
  const Array<Nth<KeyOf<T>>> found(rows.count, keys.device());
  detail::divide_at_nth<T>(
      submission, {{{rows, {.rank = rank}, order}, detail::address_of(keys), detail::address_of(found)},
                   width,
                   values,
                   positions});
}

/// Whether the search by radix serves. Other keys and orders are sorted.
template <class T, class... O>
inline constexpr bool selects_by_radix =
    RadixKey<T> && option::count<option::other, O...> == (0 + ... + int{std::same_as<O, SortOrder>});

/// The elements, or their positions.
template <bool positions, class E, class... O>
auto partitioned(const char* operation, const E& source, Index kth, const O&... options) {
  using T = ValueOf<E>;
  auto submission = detail::submit<sort_options>(operation, options...);
  detail::use(submission, source);
  const auto axes = detail::sorted_axis_last<E::rank>(operation, options...);
  const Index length = source.extent(static_cast<int>(axes[E::rank - 1]));
  if (!source.empty()) check_between(operation, "kth", kth, -length, length - 1);
  if constexpr (selects_by_radix<T, O...>) {
    using Out = std::conditional_t<positions, Index, T>;
    auto result = detail::sorted_among<Out>(submission, source.shape(), options...);
    if constexpr (!positions) {
      if (by_rule<Operation::partition>(submission, source, kth, static_cast<int>(axes[E::rank - 1]),
                                        detail::order_among<T>(options...), result))
        return result;
    }
    [[maybe_unused]] const PauseFor<Out, E> pause;
    const auto keys = detail::dense(operation, submission.queue(), source.permuted(axes));
    const auto rows = result.permuted(axes);
    const DenseOutput<Out> output(submission, rows, rows.shape(), keys);
    void* const out = output.data();
    detail::divide_rows(submission, keys, kth < 0 ? kth + length : kth, detail::order_among<T>(options...),
                        length, positions ? nullptr : static_cast<T*>(out),
                        positions ? static_cast<Index*>(out) : nullptr);
    output.commit();
    return result;
  } else if constexpr (positions) {
    return detail::sort_positions(operation, source, options...);
  } else {
    return detail::sort_keys(operation, source, options...);
  }
}

/// A `std::pair` of the first `k` elements of each sorted row, and their positions.
template <class T, int Rank, class Order>
auto first_of_rows(const Submission& submission, const Array<T, Rank>& keys, Index k, const Order& order) {
  const char* const operation = submission.operation();
  const Queue& queue = submission.queue();
  if constexpr (selects_by_radix<T, Order>) {
    Shape<Rank> shape = keys.shape();
    shape[Rank - 1] = k;
    const Array<T, Rank> values(shape, queue.device());
    const Array<Index, Rank> positions(shape, queue.device());
    // On a GPU with much to do, the square of the length soon costs more than the further launches.
    const Index longest_counted = wants_cpu_body(queue) || keys.size() < 1 << 22 ? 64 : 32;
    if (!values.empty() && keys.extent(-1) <= longest_counted) {
      detail::place_by_counting<T>({operation, &queue}, detail::address_of(keys), rows_in(keys.shape()),
                                   order, k, detail::address_of(values), detail::address_of(positions));
      return std::pair{values, positions};
    }
    detail::divide_rows(submission, keys, k - 1, order, k, detail::address_of(values),
                        detail::address_of(positions));
    return detail::sort_pairs(operation, values, positions, order, queue);
  } else {
    Shape<Rank> steps;
    steps[Rank - 1] = 1;
    const auto [values, positions] = detail::sort_pairs(
        operation, keys, detail::copy_of(operation, queue, Ramp<Rank>(keys.shape(), steps)), order, queue);
    return std::pair{detail::narrowed(values, Rank - 1, {0, k}),
                     detail::narrowed(positions, Rank - 1, {0, k})};
  }
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail

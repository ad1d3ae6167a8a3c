// The rules of scans and segments. A running sum is linear, and its transpose runs backward. Any other
// operator is applied to pairs of neighbours, then to pairs of pairs, and so on, each time as an expression.
#pragma once

#include "kiln/gradient/rules/gather.hpp"

namespace kiln::detail {

/// An operator on two elements of type `T`.
template <class T, class Op>
struct Combining {
  Op op;
  T operator()(const T& a, const T& b) const { return detail::combine(op, a, b); }
};

/// The expression of an operator. One of Kiln's own has slopes.
template <class T, int Rank, class Op>
auto combined(const char* operation, const Op& op, const Array<T, Rank>& a, const Array<T, Rank>& b) {
  if constexpr (Number<T> && HasSlopes<Op, Computed<T>, Computed<T>, Computed<T>>) {
    return detail::express(operation, InType<T, Op>{}, a, b);
  } else {
    return detail::express(operation, Combining<T, Op>{op}, a, b);
  }
}

/// Some elements of each line.
template <class T>
Array<T, 3> along_lines(const Array<T, 3>& lines, Index begin, Index end, Index step = 1) {
  return lines.slice(Slice{}, Slice{lesser(begin, end), end, step});
}

/// In the place of a mask, says that each line is one segment.
struct NoStarts {};

inline namespace KILN_DETAIL_MODE {

/// Writes the running sums of a dense vector, or of one in reverse.
template <class T>
void write_running_sums(const char* operation, const Array<T>& out, const Array<T>& in, const Lines& lines) {
  Submission submission(operation, nullptr);
  use_destination(submission, out);
  const Flat flat(submission, in);
  detail::scan_lines(
      submission, lines,
      ScanTerms<T, T, FlatReader<Array<T>>, Plus>{flat.reader(), detail::address_of(out), {}, false, {}});
}

template <class T>
Array<T, 3> running_sums(const char* operation, const Array<T, 3>& terms) {
  const Lines lines{terms.extent(0), terms.extent(1), terms.extent(2)};
  const Array<T> x = terms.reshape(terms.size()), y(x.shape(), x.device());
  Step step(operation);
  const auto in = step.input(x);
  detail::write_running_sums(operation, y, x, lines);
  const auto out = step.output(y);
  step.finish(
      [=](Pass& pass) {
        detail::write_running_sums(operation, pass.derivative(out), pass.derivative(in), lines);
      },
      [=](Pass& pass) {
        const Array<T> adjoints = pass.derivative(out), sums(adjoints.shape(), adjoints.device());
        detail::write_running_sums(operation, sums, adjoints.reversed(0), lines);
        detail::add_to(operation, pass.derivative(in), sums.reversed(0));
      });
  return y.reshape(terms.shape());
}

/// The inclusive scan of each line, which begins afresh where `starts` holds. It takes twice the work of a
/// sequential one (Ladner and Fischer, "Parallel Prefix Computation", 1980).
template <class T, class Op, class Starts>
Array<T, 3> scan_by_pairs(const Submission& submission, const Array<T, 3>& x, const Op& op,
                          const Starts& starts) {
  const Index length = x.extent(1);
  if (length <= 1) return x;
  const char* const operation = submission.operation();
  const Queue& queue = submission.queue();
  // Combines `earlier` with every other element from `first` on.
  const auto join = [&](const Array<T, 3>& out, const Array<T, 3>& earlier, Index first) {
    const Array<T, 3> later = detail::along_lines(x, first, length, 2);
    if constexpr (std::same_as<Starts, NoStarts>) {
      detail::assign_elements(Mode{}, {operation, &queue}, out,
                              detail::combined(operation, op, earlier, later));
    } else {
      detail::assign_elements(Mode{}, {operation, &queue}, out,
                              kiln::where(detail::along_lines(starts, first, length, 2), later,
                                          detail::combined(operation, op, earlier, later)));
    }
  };

  const Array<T, 3> pairs({x.extent(0), length / 2, x.extent(2)}, queue.device());
  join(pairs, detail::along_lines(x, 0, length - 1, 2), 1);
  Starts pair_starts;
  if constexpr (!std::same_as<Starts, NoStarts>) {
    pair_starts = detail::copy_of(
        operation, queue,
        detail::along_lines(starts, 0, length - 1, 2) || detail::along_lines(starts, 1, length, 2));
  }
  const Array<T, 3> odd = detail::scan_by_pairs(submission, pairs, op, pair_starts);

  const Array<T, 3> y(x.shape(), queue.device());
  detail::assign_elements(Mode{}, {operation, &queue}, detail::along_lines(y, 0, 1),
                          detail::along_lines(x, 0, 1));
  detail::assign_elements(Mode{}, {operation, &queue}, detail::along_lines(y, 1, length, 2), odd);
  join(detail::along_lines(y, 2, length, 2), detail::along_lines(odd, 0, (length - 1) / 2), 2);
  return y;
}

/// `first`, and then the first `count` elements of each line.
template <class T>
Array<T, 3> preceded_by(const Submission& submission, const T& first, const Array<T, 3>& x, Index count) {
  const Queue& queue = submission.queue();
  const Array<T, 3> longer = kiln::full(queue, Shape(x.extent(0), count + 1, x.extent(2)), first);
  detail::assign_elements(Mode{}, {submission.operation(), &queue}, detail::along_lines(longer, 1, count + 1),
                          detail::along_lines(x, 0, count));
  return longer;
}

template <MayVary E, class T, class Op, class Out, int Rank>
  requires(!std::integral<T>)
bool apply_rule(RuleOf<Operation::scan> /*rule*/, const Submission& submission, const E& source,
                const Lines& lines, Scan kind, const Partial<T>& init, const Op& op,
                const Array<Out, Rank>& result) {
  if (source.size() == 0 || !(detail::any_varies(source, result) || !std::is_empty_v<Op>)) return false;
  Array<T, 3> x = detail::flattened<T>(submission, source).reshape({lines.outer, lines.length, lines.inner});
  if (init.present())
    x = detail::preceded_by(submission, init.value(), x, lines.length - (kind == Scan::exclusive ? 1 : 0));
  if constexpr (Continuous<T> && Summing<Op>) {
    x = detail::running_sums(submission.operation(), x);
  } else {
    x = detail::scan_by_pairs(submission, x, op, NoStarts{});
  }
  const auto totals = detail::along_lines(x, x.extent(1) - lines.length, x.extent(1));
  detail::assign_elements(Mode{}, {submission.operation(), &submission.queue()}, result,
                          detail::flattened<T>(submission, totals).reshape(result.shape()));
  return true;
}

/// With an `init`, the scan is exclusive.
template <class T, class Op>
Array<T> scan_of_segments(const Submission& submission, const Array<T>& values, const Array<bool>& starts,
                          const Partial<T>& init, const Op& op) {
  const Shape<3> shape(1, values.size(), 1);
  Array<T, 3> x = values.reshape(shape);
  if (init.present()) {
    const Array<T, 3> shifted = detail::preceded_by(submission, init.value(), x, values.size() - 1);
    x = detail::copy_of(submission.operation(), submission.queue(),
                        kiln::where(starts.reshape(shape), init.value(), shifted));
  }
  return detail::scan_by_pairs(submission, x, op, starts.reshape(shape)).reshape(values.size());
}

template <class Starts, MayVary V, class T, class Op>
  requires(!std::integral<T>)
bool apply_rule(RuleOf<Operation::segmented_scan> /*rule*/, const Submission& submission,
                const Starts& starts, const V& values, const Partial<T>& init, const Op& op,
                const Array<T>& result) {
  if (result.empty() || !detail::any_varies(values)) return false;
  const Queue& queue = submission.queue();
  const Array<bool> mask(result.size(), queue.device());
  {
    const Pause pause;
    detail::loop_over(
        {submission.operation(), &queue}, mask.size(),
        [starts](Index i, View<bool> out) { out(i) = starts[i]; }, mask);
  }
  result.assign(
      queue, detail::scan_of_segments(submission, detail::flattened<T>(submission, values), mask, init, op));
  return true;
}

/// The total of each segment, which for an empty one is unspecified, and whether it has elements. The last
/// segment ends with the values if there is no offset for that.
template <class T, class Op>
std::pair<Array<T>, Array<bool>> totals_of_segments(const Submission& submission, const Array<T>& values,
                                                    const Array<Index>& offsets, Index count, const Op& op) {
  const Queue& queue = submission.queue();
  const Array<bool> starts = kiln::zeros<bool>(queue, values.size()), is_filled(count, queue.device());
  const Array<Index> lasts(count, queue.device());
  const auto mark = [](Index k, View<const Index> edges, View<bool> start, View<Index> last,
                       View<bool> filled) {
    const Index begin = edges(k), end = k + 1 < edges.size() ? edges(k + 1) : start.size();
    require(0 <= begin && begin <= end && end <= start.size(), "the offsets fall, or lie outside the values");
    if (begin < end) start(begin) = true;
    last(k) = maximum(end - 1, 0);
    filled(k) = begin < end;
  };
  detail::loop_over({submission.operation(), &queue}, count, mark, offsets, starts, lasts, is_filled);
  const Array<T> totals(count, queue.device());
  detail::pick_into(submission.operation(), totals,
                    detail::scan_of_segments(submission, values, starts, {}, op), lasts,
                    Lines{.length = values.size()}, false);
  return {totals, is_filled};
}

template <MayVary V, class O, class T, class Op>
  requires(!std::integral<T>)
bool apply_rule(RuleOf<Operation::segmented_reduce> /*rule*/, const Submission& submission, const V& values,
                const O& offsets, const T& init, const Op& op, const Array<T>& result) {
  if (values.size() == 0 || !detail::any_varies(values)) return false;
  const auto [totals, is_filled] =
      detail::totals_of_segments(submission, detail::flattened<T>(submission, values),
                                 detail::flattened<Index>(submission, offsets), result.size(), op);
  const Array<T> starts = kiln::full(submission.queue(), result.shape(), init);
  result.assign(submission.queue(),
                kiln::where(is_filled, detail::combined(submission.operation(), op, starts, totals), starts));
  return true;
}

template <class K, MayVary V, class Op, class Key, class T>
  requires(!std::integral<T>)
bool apply_rule(RuleOf<Operation::reduce_by_key> /*rule*/, const Submission& submission, const K& keys,
                const V& values, const Op& op, ByKey<Key, T>* result) {
  if (values.size() == 0 || !detail::any_varies(keys, values)) return false;
  Array<Index> starts;
  {
    const Pause pause;
    Submission own(submission.operation(), &submission.queue());
    const Flat flat(own, keys);
    starts = detail::run_starts(own, keys.size(), flat.reader());
  }
  result->keys = kiln::gather(keys, starts, submission.queue());
  result->values = detail::totals_of_segments(submission, detail::flattened<T>(submission, values), starts,
                                              starts.size(), op)
                       .first;
  return true;
}

/// The values of each element are brought together by a sort, as segments.
template <Continuous T, int Rank, class I, class V, class Op, bool along_axis>
bool apply_rule(RuleOf<Operation::scatter_reduce> /*rule*/, const Submission& submission,
                std::bool_constant<along_axis> /*along_axis*/, const Array<T, Rank>& destination,
                const I& indices, const V& values, const Lines& lines, const Op& op) {
  if constexpr (Summing<Op>) {
    return apply_rule(RuleOf<Operation::scatter>{}, submission, std::true_type{}, destination, indices,
                      values, lines);
  } else {
    if (!detail::any_varies(destination, indices, values)) return false;
    const char* const operation = submission.operation();
    const Queue& queue = submission.queue();
    const Array<Index> places = kiln::zeros<Index>(queue, values.size());
    Submission own(operation, &queue);
    detail::for_each_picked<along_axis>(
        own, lines, detail::flattened<Index>(submission, indices),
        [place = detail::address_of(places)](Index from, Index to) { place[from] = to; });
    const auto sorted =
        detail::sort_pairs(operation, places, detail::flattened<T>(submission, values), queue);
    const auto [at, totals] =
        detail::reduce_runs_of_keys<T>({operation, &queue}, sorted.first, sorted.second, op);
    const Array<T> old = kiln::gather(destination, at, queue);
    detail::scatter<false>(operation, destination, at,
                           detail::copy_of(operation, queue, detail::combined(operation, op, old, totals)),
                           queue);
    return true;
  }
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail

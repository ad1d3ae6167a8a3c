// The rules of gathers and scatters, which are each other's transposes, and of what picks elements by them:
// masks, borders, sorts and ranks. The positions are constants.
#pragma once

#include <vector>

#include "kiln/gradient/rules/elementwise.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

/// Writes the elements of `in` that `indices` picks along `lines`, or with `transposed` adds to those of
/// `out`.
template <class T>
void move_picked(const char* operation, const Array<T>& out, const Array<T>& in, const Array<Index>& indices,
                 Lines lines, bool transposed) {
  if (indices.empty() || lines.count() == 0) return;
  // A complex number moves as two real ones, which can be added atomically.
  lines.inner *= sizeof(T) / sizeof(Real<T>);
  const auto from = in.template reinterpret<Real<T>>(), to = out.template reinterpret<Real<T>>();
  Submission submission(operation, nullptr);
  use_destination(submission, to);
  if (transposed) {
    detail::use(submission, to);
    detail::scatter_elements<true, true>(submission, lines, from, indices, detail::address_of(to));
  } else {
    detail::gather_elements<true>(submission, lines, from, indices, detail::address_of(to));
  }
}

/// The same with derivatives, and from zeros. All three are dense.
template <Continuous T>
void pick_into(const char* operation, const Array<T>& y, const Array<T>& x, const Array<Index>& indices,
               const Lines& lines, bool transposed) {
  const auto write = [=](const Array<T>& out, const Array<T>& in, const Array<Index>& at, bool adds) {
    const std::byte zero{};
    if (adds)
      fill_bytes(out.device().default_queue(), out.buffer(), out.byte_offset(), &zero, 1,
                 out.size() * sizeof(T));
    detail::move_picked(operation, out, in, at, lines, adds);
  };
  Step step(operation);
  const auto in = step.input(x);
  const auto at = step.keep(indices);
  write(y, x, indices, transposed);
  const auto out = step.output(y);
  step.finish(
      [=](Pass& pass) { write(pass.derivative(out), pass.derivative(in), pass.value(at), transposed); },
      [=](Pass& pass) {
        const Array<T> sums = pass.derivative(in);
        if (!transposed)
          return detail::move_picked(operation, sums, pass.derivative(out), pass.value(at), lines, true);
        const Array<T> shares(sums.shape(), sums.device());
        write(shares, pass.derivative(out), pass.value(at), false);
        detail::add_to(operation, sums, shares);
      });
}

/// Structs have no atomic addition, so the compiler finds their numbers.
template <class T>
void pick_into(const char* operation, const Array<T>& y, const Array<T>& x, const Array<Index>& indices,
               const Lines& lines, bool /*transposed*/) {
  const auto pick = [](Index outer, Index k, Index inner, View<T, 3> out, View<const T, 3> in,
                       View<const Index> at) { out(outer, k, inner) = in.at(outer, at(k), inner); };
  const Shape<3> shape(lines.outer, indices.size(), lines.inner);
  detail::loop_over({operation, nullptr}, shape, detail::differentiable(pick), y.reshape(shape),
                    x.reshape({lines.outer, lines.length, lines.inner}), indices);
}

/// The elements in row-major order, as a dense vector of `T`.
template <class T, class E>
Array<T> flattened(const Submission& submission, const E& source) {
  return detail::dense<T>(submission.operation(), submission.queue(), source).reshape(source.size());
}

template <ArrayLike E, class I, class Out, int Rank>
  requires(!std::integral<ValueOf<E>> && !std::integral<Out>)
bool apply_rule(RuleOf<Operation::gather> /*rule*/, const Submission& submission, const E& source,
                const I& indices, const Lines& lines, const Array<Out, Rank>& target) {
  using T = ValueOf<E>;
  if (!detail::any_varies(source, indices, target)) return false;
  const RuleResult<T, Out, Rank> result(submission, target, source);
  detail::pick_into(submission.operation(), result.vector(), detail::flattened<T>(submission, source),
                    detail::flattened<Index>(submission, indices), lines, false);
  return result.commit();
}

/// `take_along_axis`, with derivatives.
template <class T, int Rank, class I>
Array<T, Rank> taken_along(const Submission& submission, const Array<T, Rank>& array, const I& indices,
                           int axis) {
  const auto offsets = detail::offsets_along(submission.operation(), array.shape(),
                                             row_major_strides(array.shape()), indices, axis);
  const Array<T, Rank> result(offsets.shape(), submission.queue().device());
  if constexpr (std::integral<T>) {
    result.assign(submission.queue(), kiln::take_along_axis(submission.queue(), array, indices, Axis{axis}));
  } else {
    detail::pick_into(submission.operation(), result.reshape(result.size()),
                      detail::flattened<T>(submission, array), detail::flattened<Index>(submission, offsets),
                      Lines{.length = array.size()}, false);
  }
  return result;
}

template <class T, int Rank, class I>
  requires(!std::integral<T>)
bool apply_rule(RuleOf<Operation::take_along_axis> /*rule*/, const Submission& submission,
                const Array<T, Rank>& array, const I& indices, int axis, Array<T, Rank>* result) {
  if (!detail::any_varies(array, indices)) return false;
  *result = detail::taken_along(submission, array, indices, axis);
  return true;
}

template <ArrayLike E, ArrayLike Keep, class T>
  requires(MayVary<E> || !reads_integers<FormulaOf<Keep>>)
bool apply_rule(RuleOf<Operation::filter> /*rule*/, const Submission& submission, const E& source,
                const Keep& keep, Array<T>* result) {
  if (!detail::any_varies(source, keep)) return false;
  const Array<Index> positions = kiln::find_all(submission.queue(), keep);
  if constexpr (std::integral<T>) {
    *result = kiln::gather(source, positions, submission.queue());
  } else {
    *result = Array<T>(positions.size(), positions.device());
    detail::pick_into(submission.operation(), *result, detail::flattened<T>(submission, source), positions,
                      Lines{.length = source.size()}, false);
  }
  return true;
}

/// For each of `length` places, whether an index names it, and which. Of equal indices just one counts.
auto owners_of(const Submission& submission, const auto& indices, Index length) {
  const Queue& queue = submission.queue();
  const Array<bool> is_named(length, queue.device());
  const Array<Index> owners = kiln::zeros<Index>(queue, length);
  const auto claim = [](Index k, View<const Index> at, View<Index> owner) {
    detail::store_racing(owner.at(at(k)), k + 1);
  };
  // The other places are spread over all values, so that their zero adjoints do not crowd one.
  const auto settle = [count = indices.size()](Index i, View<Index> owner, View<bool> named) {
    named(i) = owner(i) > 0;
    owner(i) = owner(i) > 0 ? owner(i) - 1 : i % count;
  };
  detail::loop_over({submission.operation(), &queue}, indices.size(), claim, indices, owners);
  detail::loop_over({submission.operation(), &queue}, length, settle, owners, is_named);
  return std::pair{is_named, owners};
}

template <bool adds, Continuous T, int Rank, class I, class E>
bool apply_rule(RuleOf<Operation::scatter> /*rule*/, const Submission& submission,
                std::bool_constant<adds> /*adds*/, const Array<T, Rank>& destination, const I& indices,
                const E& values, const Lines& lines) {
  if (!detail::any_varies(destination, indices, values)) return false;
  const char* const operation = submission.operation();
  const auto at = detail::flattened<Index>(submission, indices);
  const auto terms = detail::flattened<T>(submission, values);
  const Array<T> placed(destination.size(), destination.device());
  if constexpr (adds) {
    detail::pick_into(operation, placed, terms, at, lines, true);
    detail::assign_elements(Mode{}, {operation, &submission.queue()}, destination,
                            destination + placed.reshape(destination.shape()));
  } else {
    const auto [is_named, owners] = detail::owners_of(submission, at, lines.length);
    detail::pick_into(operation, placed, terms, owners, {lines.outer, at.size(), lines.inner}, false);
    const Shape<3> shape(lines.outer, lines.length, lines.inner);
    const auto merged = kiln::where(is_named.unsqueezed(1), placed.reshape(shape),
                                    detail::flattened<T>(submission, destination).reshape(shape));
    detail::assign_elements(
        Mode{}, {operation, &submission.queue()}, destination,
        detail::copy_of(operation, submission.queue(), merged).reshape(destination.shape()));
  }
  return true;
}

/// A border of constants is a copy into the middle. Any other is a gather along each axis.
template <MayVary E, class T, int Rank, class Padding>
bool apply_rule(RuleOf<Operation::pad> /*rule*/, const Submission& submission, const E& source,
                const Padding& padding, const Array<T, Rank>& result) {
  if (!detail::any_varies(source)) return false;
  const char* const operation = submission.operation();
  const Queue& queue = submission.queue();
  if (padding.mode == PadMode::constant) {
    result.fill(queue, padding.value);
    Array<T, Rank> middle = result;
    for (int axis = 0; axis < Rank; ++axis)
      middle =
          detail::narrowed(middle, axis, {padding.before[axis], padding.before[axis] + source.extent(axis)});
    detail::assign_elements(Mode{}, {operation, &queue}, middle, source);
    return true;
  }
  Array<T> elements = detail::flattened<T>(submission, source);
  Shape<Rank> shape = source.shape();
  for (int axis = 0; axis < Rank; ++axis) {
    if (axis < Rank - 1 && shape[axis] == result.extent(axis)) continue;
    std::vector<Index> sources;
    for (Index i = 0; i < result.extent(axis); ++i)
      sources.push_back(padding.folded(i - padding.before[axis], shape[axis]));
    const Lines lines = lines_along(operation, shape, axis);
    shape[axis] = result.extent(axis);
    const Array<T> wider =
        axis == Rank - 1 ? result.reshape(result.size()) : Array<T>(shape.count(), queue.device());
    detail::pick_into(operation, wider, elements, kiln::to_device(queue, sources), lines, false);
    elements = wider;
  }
  return true;
}

template <MayVary E, class Less, class T, int Rank>
bool apply_rule(RuleOf<Operation::sort> /*rule*/, const Submission& submission, const E& source, int axis,
                const Less& less, const Array<T, Rank>& result) {
  if (!detail::any_varies(source, result)) return false;
  const Queue& queue = submission.queue();
  const auto keys = detail::materialize(submission.operation(), queue, source);
  const auto positions = detail::sort_positions(submission.operation(), keys, Axis{axis}, less, queue);
  result.assign(queue, detail::taken_along(submission, keys, positions, axis));
  return true;
}

template <class K, class V, class Less, class Result>
  requires(MayVary<K> || MayVary<V>)
bool apply_rule(RuleOf<Operation::sort_by_key> /*rule*/, const Submission& submission, const K& key_source,
                const V& value_source, int axis, const Less& less, const Result& result) {
  if (!detail::any_varies(key_source, value_source, result.first, result.second)) return false;
  const Queue& queue = submission.queue();
  const auto keys = detail::materialize(submission.operation(), queue, key_source);
  const auto positions = detail::sort_positions(submission.operation(), keys, Axis{axis}, less, queue);
  const auto sorted_keys = detail::taken_along(submission, keys, positions, axis);
  const auto values = detail::materialize(submission.operation(), queue, value_source);
  result.second.assign(queue, detail::taken_along(submission, values, positions, axis));
  result.first.assign(queue, sorted_keys);
  return true;
}

template <MayVary E, class T, int Rank>
bool apply_rule(RuleOf<Operation::partition> /*rule*/, const Submission& submission, const E& source,
                Index kth, int axis, SortOrder order, const Array<T, Rank>& result) {
  if (!detail::any_varies(source, result)) return false;
  const Queue& queue = submission.queue();
  const auto keys = detail::materialize(submission.operation(), queue, source);
  const auto positions =
      detail::partitioned<true>(submission.operation(), keys, kth, Axis{axis}, order, queue);
  result.assign(queue, detail::taken_along(submission, keys, positions, axis));
  return true;
}

template <MayVary E, class Order, class T, int Rank>
bool apply_rule(RuleOf<Operation::top_k> /*rule*/, const Submission& submission, const E& source, Index k,
                int axis, const Order& order, TopK<T, Rank>* result) {
  if (!detail::any_varies(source)) return false;
  const auto keys = detail::materialize(submission.operation(), submission.queue(), source);
  {
    const Pause pause;
    result->indices = kiln::top_k(submission.queue(), keys, k, Axis{axis}, order).indices;
  }
  result->values = detail::taken_along(submission, keys, result->indices, axis);
  return true;
}

/// A quantile lies between two neighbours of a sorted row, in which NaNs come last.
template <Floating T, class Qs, class R>
bool apply_rule(RuleOf<Operation::quantiles> /*rule*/, const Submission& submission, const QuantileKind& kind,
                const Array<T, 2>& keys, const Qs& qs, const Array<R, 2>& out) {
  if (!detail::any_varies(keys)) return false;
  const Queue& queue = submission.queue();
  const auto sorted = detail::sort_keys(kind.operation, keys, queue);
  for (Index k = 0; k < out.extent(0); ++k) {
    const auto interpolate = [fraction = static_cast<double>(qs[k]) / kind.whole,
                              skips_nans = kind.skips_nans](Index row, View<const T, 2> in,
                                                            View<R> quantiles) {
      const Index count =
          partition_point(Index{0}, in.extent(1), [&](Index i) { return !is_nan(in(row, i)); });
      const double place = fraction * static_cast<double>(maximum(count - 1, 0));
      const auto below = static_cast<Index>(place);
      const auto part = static_cast<R>(place - static_cast<double>(below));
      const R low = in(row, count < in.extent(1) && !skips_nans ? count : below);
      quantiles(row) = part == 0 ? low : low * (1 - part) + static_cast<R>(in(row, below + 1)) * part;
    };
    detail::loop_over({kind.operation, &queue}, keys.extent(0), detail::differentiable(interpolate), sorted,
                      out.slice(k));
  }
  return true;
}

}  // namespace kiln::detail::inline KILN_DETAIL_MODE

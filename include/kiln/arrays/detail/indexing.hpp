// Turns indices that may count from the end, or run along an axis, into offsets.
#pragma once

#include "kiln/arrays/axes.hpp"
#include "kiln/arrays/detail/linear_algebra.hpp"
#include "kiln/arrays/gather.hpp"
#include "kiln/arrays/segments.hpp"
#include "kiln/arrays/sort.hpp"

namespace kiln::detail {

/// One that is out of range stays as it is, for the error to name.
struct FromEnd {
  Index length;

  template <Integer I>
  Index operator()(I given) const {
    const auto index = static_cast<Index>(given);
    return std::is_signed_v<I> && index < 0 && index >= -length ? index + length : index;
  }
};

/// The offset of an element, from that of its line and its index along it.
struct AlongLine {
  FromEnd from_end;
  Index stride;

  Index operator()(auto given, Index line) const {
    const Index index = from_end(given);
    require_index(index, from_end.length);
    return line + index * stride;
  }
};

template <class T>
struct ReadAtOffset {
  const T* first;

  T operator()(Index offset) const { return first[offset]; }
};

/// The expression of the offsets that `indices` names along an axis. The other axes broadcast.
template <int Rank, class I>
auto offsets_along(const char* operation, Shape<Rank> shape, Shape<Rank> strides, const I& indices,
                   int axis) {
  Require<Integer<ValueOf<I>> && I::rank == Rank,
          "kiln: the indices are integers with the rank of the array. To keep the axis of an argmax, give it "
          "keepdims">
      integers;
  const AlongLine along{{std::exchange(shape[axis], 1)}, strides[axis]};
  return detail::express(operation, along, indices, Ramp<Rank>(shape, strides));
}

/// Reads as the position that a row-major index has in a shape.
template <int Rank>
struct Unraveling {
  std::array<Divisor, Rank> extents;

  Position<Rank> operator[](Index index) const {
    Position<Rank> position;
    unroll<Rank - 1>([&](int back) { position[Rank - 1 - back] = extents[Rank - 1 - back].take(index); });
    position[0] = index;
    return position;
  }
};

inline namespace KILN_DETAIL_MODE {

/// What `scatter_reduce` does with an array of values.
template <bool along_axis, class T, int Rank, class I, class V, class Op>
void combine_at(Submission& submission, const Array<T, Rank>& destination, const Lines& lines,
                const I& indices, const V& values, const Op& op) {
  if (values.size() == 0 || by_rule<Operation::scatter_reduce>(submission, std::bool_constant<along_axis>{},
                                                               destination, indices, values, lines, op))
    return;
  const Output output(submission, destination, detail::operands_of(indices, values), Writing::dense,
                      repacking_kernel<T>());
  output.preload();
  T* const out = static_cast<T*>(output.operand().data);
  const Flat flat(submission, values);
  if constexpr (sizeof(T) <= 8 && alignof(T) == sizeof(T)) {
    detail::for_each_picked<along_axis>(
        submission, lines, indices, [in = flat.reader(), out, op](Index from, Index to) {
          const T value = detail::convert<T>(in[from]);
          if constexpr (std::same_as<Op, Plus> && !std::same_as<T, bool>) {
            kiln::atomic_add(out[to], value);
          } else {
            kiln::atomic_update(out[to], [&](const T& old) { return detail::combine(op, old, value); });
          }
        });
  } else {
    // No atomic is this wide, so the values of each element are brought together.
    const char* const operation = submission.operation();
    const Queue& queue = submission.queue();
    const Array<Index> targets = kiln::zeros<Index>(queue, values.size());
    const Array<T> terms(values.size(), queue.device());
    detail::for_each_picked<along_axis>(submission, lines, indices,
                                        [in = flat.reader(), target = detail::address_of(targets),
                                         term = detail::address_of(terms)](Index from, Index to) {
                                          target[from] = to;
                                          term[from] = detail::convert<T>(in[from]);
                                        });
    const auto sorted = detail::sort_pairs(operation, targets, terms, queue);
    const auto totals = detail::reduce_runs_of_keys<T>({operation, &queue}, sorted.first, sorted.second, op);
    detail::loop_over({operation, &queue}, totals.keys.size(),
                      [target = detail::address_of(totals.keys), total = detail::address_of(totals.values),
                       out, op](Index k) { out[target[k]] = detail::combine(op, out[target[k]], total[k]); });
  }
  output.commit();
}

/// The running sums of `repeat`'s counts. A negative count fails the kernel.
template <class C>
Array<Index> ends_of_repeats(const Queue& queue, const C& counts) {
  const auto checked = [](ValueOf<C> given) {
    const auto count = static_cast<Index>(given);
    require(count >= 0, "a count is negative");
    return count;
  };
  return detail::scan("repeat", Scan::inclusive, detail::express("repeat", checked, counts), Partial<Index>(),
                      plus, queue);
}

/// One key of `lexsort`, of any type. It refers to its array.
class SortKey {
 public:
  template <ArrayLike E>
  SortKey(const E& key) : key_(&key), shape_(key.size()), device_(key.device()), refine_(&refine<E>) {}

  const Shape<1>& shape() const { return shape_; }
  Device device() const { return device_; }
  /// Sorts `order`, or if that is empty all positions, stably by this key.
  Array<Index> refined(const Queue& queue, const Array<Index>& order) const {
    return refine_(queue, key_, order);
  }

 private:
  template <class E>
  static Array<Index> refine(const Queue& queue, const void* erased, const Array<Index>& order) {
    static_assert(E::rank == 1, "kiln: the keys of lexsort are vectors, or the rows of one matrix");
    const E& key = *static_cast<const E*>(erased);
    if (order.empty()) return detail::sort_positions("lexsort", key, queue);
    return detail::sort_pairs("lexsort", kiln::gather(key, order, queue), order, queue).second;
  }

  const void* key_;
  Shape<1> shape_;
  Device device_;
  Array<Index> (*refine_)(const Queue& queue, const void* key, const Array<Index>& order);
};

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail

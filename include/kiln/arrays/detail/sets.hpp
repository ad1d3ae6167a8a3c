// The distinct elements of an array, and what can be read from their runs once it is sorted.
#pragma once

#include "kiln/arrays/detail/segments.hpp"
#include "kiln/arrays/detail/sort.hpp"
#include "kiln/arrays/reduce.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

/// The runs of equal elements of all of an array, sorted. `with_order` keeps where each element came from.
template <class T, bool with_order>
class SortedRuns {
 public:
  template <class E>
  SortedRuns(const char* operation, const Queue& queue, const E& source)
      : operation_(operation),
        queue_(queue),
        sorted_(source.size(), queue.device()),
        order_(with_order ? source.size() : 0, queue.device()) {
    const Array<T> keys = detail::dense(operation, queue, source).reshape(source.size());
    if (!keys.empty()) {
      using Pass = SortPass<T, std::conditional_t<with_order, Index, NoPayload>>;
      Pass pass{detail::address_of(keys), detail::address_of(sorted_)};
      if constexpr (with_order) pass.values_out = detail::address_of(order_);
      detail::sort_rows({operation, &queue}, {1, keys.size()}, pass, detail::order_among<T>());
    }
    starts_ = detail::run_starts({operation, &queue}, keys.size(), detail::address_of(sorted_));
  }

  Array<T> values() const { return at_starts(sorted_); }
  /// The sort is stable, so these are the first.
  Array<Index> indices() const { return at_starts(order_); }

  Array<Index> counts() const {
    return for_each_run([first = detail::address_of(starts_), runs = starts_.size(), size = sorted_.size()](
                            Index run) { return (run + 1 < runs ? first[run + 1] : size) - first[run]; });
  }

  /// Each element's run. A search among few values stays in the cache, and beats scattered stores.
  template <class E>
  Array<Index, E::rank> inverse(const E& source, const Array<T>& values) const {
    constexpr Index few = 1 << 16;
    Array<Index, E::rank> result(source.shape(), queue_.device());
    Submission submission(operation_, &queue_);
    const auto scatter = [order = detail::address_of(order_), first = detail::address_of(starts_),
                          runs = starts_.size(), size = sorted_.size(),
                          out = detail::address_of(result)](Index i) {
      // Each run has an element, which bounds the search from both sides.
      out[order[i]] = partition_point(maximum(runs - size + i, 0), lesser(i + 1, runs),
                                      [&](Index run) { return first[run] <= i; }) -
                      1;
    };
    // A search cannot tell NaNs apart.
    if (!values.empty() && values.size() <= few &&
        !(Floating<T> && is_nan(values.get(queue_, values.size() - 1)))) {
      detail::search_sorted(submission, values, source, /*after=*/false, ascending,
                            detail::address_of(result));
    } else {
      detail::loop_over(std::move(submission), result.size(), scatter);
    }
    return result;
  }

 private:
  template <class F>
  auto for_each_run(const F& f) const {
    return detail::copy_of(operation_, queue_, detail::express(operation_, f, Ramp<1>(starts_.size())));
  }
  template <class U>
  Array<U> at_starts(const Array<U>& array) const {
    return for_each_run([in = detail::address_of(array), first = detail::address_of(starts_)](Index run) {
      return in[first[run]];
    });
  }

  const char* operation_;
  const Queue& queue_;
  Array<T> sorted_;
  Array<Index> order_, starts_;
};

/// Each integer's index among the distinct ones.
template <class T, int Rank>
auto inverse_by_census(const char* operation, const Queue& queue, const Census<T>& census,
                       const Array<T, Rank>& integers) {
  const auto present =
      detail::express(operation, [](Index count) -> Index { return count > 0 ? 1 : 0; }, census.counts);
  const auto before = detail::scan(operation, Scan::exclusive, present, Partial<Index>(0), plus, queue);
  const auto look_up = [table = detail::address_of(before), steps = census.steps](T value) {
    return table[steps(value)];
  };
  return detail::copy_of(operation, queue, detail::express(operation, look_up, integers));
}

/// How many bins `bincount` needs. It waits.
template <class E>
auto bins_for(const Queue& queue, const E& integers, Index min_length) {
  Require<std::integral<ValueOf<E>> && E::rank == 1, "kiln: bincount takes a vector of integers"> a_vector;
  check_between("bincount", "the least length", min_length, 0);
  if (integers.empty()) return min_length;
  const auto [least, greatest] = kiln::extrema(queue, integers);
  check_between("bincount", "the least integer", static_cast<Index>(least), 0);
  check_between("bincount", "the greatest integer", static_cast<Index>(greatest), 0, INT64_MAX - 1);
  return maximum(static_cast<Index>(greatest) + 1, min_length);
}

}  // namespace kiln::detail::inline KILN_DETAIL_MODE

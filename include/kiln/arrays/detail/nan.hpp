// The reductions that pass over NaNs and take more than one step.
#pragma once

#include "kiln/arrays/detail/ranks.hpp"
#include "kiln/arrays/reduce.hpp"
#include "kiln/arrays/scan.hpp"
#include "kiln/detail/algorithms/reduce/skipping.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

template <class E, class... O>
auto mean_of_numbers(const char* operation, const E& source, const O&... options) {
  using Sum = CountedSum<MeanOf<E>>;
  return detail::reduce_with(operation, detail::express(operation, typename Sum::Of{}, source),
                             adding<Sum>(typename Sum::Average{}), options...);
}

template <class E, class... O>
auto variance_of_numbers(const char* operation, bool root, const E& source, const O&... options) {
  auto submission =
      detail::submit<reduction_options | option::into | option::correction>(operation, options...);
  detail::use(submission, source);
  const auto means = detail::mean_of_numbers(operation, source,
                                             option::find<option::axis | option::axes>(options..., AllAxes{}),
                                             keepdims, submission.queue());
  using Sum = CountedSum<Real<MeanOf<E>>>;
  const typename Sum::Average finish{option::find<option::correction>(options..., Correction{0}).value, root};
  return detail::reduce_with<option::correction>(
      operation, detail::express(operation, typename Sum::Of{}, source, means), adding<Sum>(finish),
      options...);
}

/// The index of the element that a sort would put first, which is a NaN only if all are.
template <class E, class... O>
auto index_of_first(const char* operation, const E& source, SortOrder order, const O&... options) {
  using T = ValueOf<E>;
  auto submission = detail::submit<reduction_options | option::into>(operation, options...);
  detail::use(submission, source);
  const auto axes = option::find<option::axis | option::axes>(options..., AllAxes{});
  const auto keys =
      detail::express(operation, [order](const T& value) { return kiln::radix_bits(value, order); }, source);
  const auto found = detail::find_extreme<false>(operation, keys, axes, submission.queue());
  const auto checked = [](Word<sizeof(T)> key, Index index) {
    require(!NthSearch<T>::is_nan_key(key), "all elements are NaN, so there is no index to give");
    return index;
  };
  const auto indices = detail::copy_of(operation, submission.queue(),
                                       detail::express(operation, checked, found.value, found.index));
  return detail::deliver_reduced(submission, indices, source.shape(),
                                 detail::removal_of(operation, source.shape(), axes), options...);
}

}  // namespace kiln::detail::inline KILN_DETAIL_MODE

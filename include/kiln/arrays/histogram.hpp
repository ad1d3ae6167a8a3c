// Counting elements into bins. Each function takes an optional leading `Queue`.
#pragma once

#include <concepts>
#include <limits>
#include <type_traits>

#include "kiln/arrays/options.hpp"
#include "kiln/arrays/sequences.hpp"
#include "kiln/detail/algorithms/histogram.hpp"

namespace kiln::inline KILN_DETAIL_MODE {

/// How many of the integers equal each of 0 to `bins` - 1. Others are not counted.
template <ArrayLike E>
[[nodiscard]] Array<Index> histogram(const Queue& queue, const E& a, Index bins) {
  detail::Require<std::integral<typename E::value_type>,
                  "kiln: a histogram of floats needs its range: histogram(a, bins, low, high)">
      integers;
  detail::check_bins("histogram", bins, 0, 1);
  if (a.size() == 0) return kiln::zeros<Index>(queue, bins);
  [[maybe_unused]] const detail::PauseFor<Index, E> pause;
  Array<Index> counts(bins, queue.device());
  detail::count_bins({"histogram", &queue}, a, bins, detail::address_of(counts));
  return counts;
}
[[nodiscard]] Array<Index> histogram(const ArrayLike auto& a, Index bins) {
  return kiln::histogram(detail::queue_for("histogram", a), a, bins);
}

/// How many elements lie between each two neighbours of `linspace(low, high, bins + 1)`. A bin holds its
/// lower edge, and the last one its upper edge too. Elements outside the range, and NaNs, are not counted.
template <ArrayLike E>
[[nodiscard]] Array<Index> histogram(const Queue& queue, const E& a, Index bins, double low, double high) {
  using T = typename E::value_type;
  using Real = std::conditional_t<(detail::Floating<T> && sizeof(T) <= 4), float, double>;
  const auto first = static_cast<Real>(low), last = static_cast<Real>(high);
  const double scale = detail::check_bins("histogram", bins, first, last, std::numeric_limits<Real>::max());
  const Array<Real> edges = kiln::linspace<Real>(queue, low, high, bins + 1);
  const detail::EvenBins<Real> bin_of{detail::address_of(edges), bins, first, last, static_cast<Real>(scale)};
  return kiln::histogram(queue, kiln::map(bin_of, a), bins);
}
[[nodiscard]] Array<Index> histogram(const ArrayLike auto& a, Index bins, double low, double high) {
  return kiln::histogram(detail::queue_for("histogram", a), a, bins, low, high);
}

}  // namespace kiln::inline KILN_DETAIL_MODE

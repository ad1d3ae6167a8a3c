// Sums over the processes of a split whose results are arrays, so that gradients can follow them.
#pragma once

#include "kiln/arrays/arithmetic.hpp"
#include "kiln/arrays/reduce.hpp"
#include "kiln/arrays/transfer.hpp"
#include "kiln/patterns/split/array.hpp"

namespace kiln::inline KILN_DETAIL_MODE {

/// A new array with the sums of the arrays that the ranks of a split pass, which have one shape. Every rank
/// must call it, and gets the same bits. With several ranks, it waits.
template <int SplitRank, ArrayLike E>
[[nodiscard]] auto sum_over_ranks(const Split<SplitRank>& split, const E& a) {
  using Number = detail::Real<typename E::value_type>;
  detail::Require<detail::is_among<Number, float, double>,
                  "kiln: sum_over_ranks takes floats, doubles or complex numbers">
      numbers;
  auto sums = kiln::copy(a);
  if (!detail::by_rule<detail::Operation::sum_over_ranks>(split.state(), sums))
    detail::add_across_processes("sum_over_ranks", *split.state(), detail::element_type_of<Number>(), sums);
  return sums;
}

/// The sum of all cells, without ghost cells, as an array of one element on the device of the first local
/// part. Every rank must call it, and gets the same bits.
template <class T, int Rank>
[[nodiscard]] auto sum(const SplitArray<T, Rank>& a, KeepDims /*keepdims*/) {
  const auto total = kiln::sum(a.local(), keepdims);
  for (int part = 1; part < a.split().local_count(); ++part)
    total += kiln::to_device(total.device().default_queue(), kiln::sum(a.local(part), keepdims));
  return kiln::sum_over_ranks(a.split(), total);
}

}  // namespace kiln::inline KILN_DETAIL_MODE

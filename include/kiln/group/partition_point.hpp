// Binary search over indices, for kernels.
#pragma once

namespace kiln::detail {

/// The first index from `low` up to `high` for which `before` is false; it is true for all earlier ones.
template <class I, class Before>
I partition_point(I low, I high, const Before& before) {
  while (low < high) {
    const I middle = low + ((high - low) >> 1);
    const bool is_before = before(middle);
    low = is_before ? middle + 1 : low;
    high = is_before ? high : middle;
  }
  return low;
}

}  // namespace kiln::detail

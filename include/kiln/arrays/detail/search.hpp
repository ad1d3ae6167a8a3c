// Finds the order of a search or a sort, and makes the result of a selection.
#pragma once

#include <concepts>
#include <type_traits>

#include "kiln/arrays/options.hpp"
#include "kiln/detail/algorithms/search.hpp"
#include "kiln/detail/algorithms/select.hpp"

namespace kiln::detail {

/// The order among the options, for keys of type `K`.
template <class K, class... O>
auto order_among(const O&... options) {
  using Order = std::remove_cvref_t<decltype(option::find<option::other>(options..., ascending))>;
  Require<(!std::same_as<Order, SortOrder> || requires(const K& key) { key < key; }),
          "kiln: the elements have no order, as complex numbers have none. Give one, as in sort(z, "
          "[](auto a, auto b) { return a.real() < b.real(); }), or write sort_by_key(abs(z), z)">
      ordered;
  Require<std::is_invocable_r_v<bool, const Order&, const K&, const K&>,
          "kiln: an order takes two elements, and says whether the first comes before the second. To "
          "sort by a key, write sort_by_key(map(key, a), a)">
      callable;
  return detail::device_function(option::find<option::other>(options..., ascending));
}

inline namespace KILN_DETAIL_MODE {

/// The values whose condition holds, in order. Both are anything that `[i]` reads.
template <class T, class Condition, class Values>
Array<T> select(const Submission& submission, Index size, const Condition& condition, const Values& values) {
  Array<T> room;
  const auto allocate = [&](Index count) {
    room = Array<T>(count, submission.queue().device());
    return detail::address_of(room);
  };
  if (size == 0) return Array<T>(0, submission.queue().device());
  const Index count = detail::select_into<T>(submission, size, condition, values, allocate);
  return count == room.size() ? room : room.slice(Slice{0, count});
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail

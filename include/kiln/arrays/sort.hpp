// Stable sorting along one axis: the last, unless an `Axis` is given. Each function takes an optional leading
// `Queue`.
#pragma once

#include "kiln/arrays/detail/sort.hpp"

namespace kiln::inline KILN_DETAIL_MODE {

/// The sorted elements, as a new array. `sort(a, into(a))` sorts in place.
auto sort(const ArrayLike auto& a, const SortOption auto&... options) {
  return detail::sort_keys("sort", a, options...);
}
auto sort(const Queue& queue, const ArrayLike auto& a, const SortOption auto&... options) {
  return kiln::sort(a, options..., queue);
}

/// The indices along the axis that would sort the elements.
auto argsort(const ArrayLike auto& a, const SortOption auto&... options) {
  return detail::sort_positions("argsort", a, options...);
}
auto argsort(const Queue& queue, const ArrayLike auto& a, const SortOption auto&... options) {
  return kiln::argsort(a, options..., queue);
}

/// A `std::pair` of the sorted keys and the values that went with them. It takes two `into`s, or none.
auto sort_by_key(const ArrayLike auto& keys, const ArrayLike auto& values,
                 const SortOption auto&... options) {
  return detail::sort_pairs("sort_by_key", keys, values, options...);
}
auto sort_by_key(const Queue& queue, const ArrayLike auto& keys, const ArrayLike auto& values,
                 const SortOption auto&... options) {
  return kiln::sort_by_key(keys, values, options..., queue);
}

/// The distinct elements, sorted. Of equal ones it keeps the first; all NaNs are equal. It waits.
template <ArrayLike E, class Order = SortOrder>
[[nodiscard]] auto unique(const Queue& queue, const E& a, const Order& order = {}) {
  detail::Require<!detail::AnyOption<Order>, "kiln: unique takes an order, and no other option"> an_order;
  const auto less = detail::order_among<typename E::value_type>(order);
  return detail::distinct_elements(queue, detail::materialize("unique", queue, a), less);
}
template <ArrayLike E, class Order = SortOrder>
[[nodiscard]] auto unique(const E& a, const Order& order = {}) {
  return kiln::unique(detail::queue_for("unique", a), a, order);
}

/// Whether no element of a vector comes before the one in front of it. It waits.
template <ArrayLike E, class Order = SortOrder>
[[nodiscard]] bool is_sorted(const Queue& queue, const E& a, const Order& order = {}) {
  detail::Require<E::rank == 1, "kiln: is_sorted takes a vector"> vector;
  detail::Require<!detail::AnyOption<Order>, "kiln: is_sorted takes an order, and no other option"> an_order;
  const auto less = detail::order_among<typename E::value_type>(order);
  return detail::is_in_order({"is_sorted", &queue}, a, less);
}
template <ArrayLike E, class Order = SortOrder>
[[nodiscard]] bool is_sorted(const E& a, const Order& order = {}) {
  return kiln::is_sorted(detail::queue_for("is_sorted", a), a, order);
}

}  // namespace kiln::inline KILN_DETAIL_MODE

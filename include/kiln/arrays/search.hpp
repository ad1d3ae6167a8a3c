// Finding and selecting elements. A position is an element's row-major index. A condition is an array or an
// expression whose elements convert to `bool`. Those that return a position or an array of unknown size wait.
// Each function takes an optional leading `Queue`.
#pragma once

#include <optional>

#include "kiln/arrays/creation.hpp"
#include "kiln/arrays/detail/axes.hpp"
#include "kiln/arrays/detail/search.hpp"
#include "kiln/arrays/gather.hpp"

namespace kiln::inline KILN_DETAIL_MODE {

/// The first position where the condition holds, if any. It stops early.
[[nodiscard]] std::optional<Index> find_first(const ArrayLike auto& condition) {
  return detail::find_from_end({"find_first", nullptr}, condition, /*backward=*/false);
}
[[nodiscard]] std::optional<Index> find_first(const Queue& queue, const ArrayLike auto& condition) {
  return detail::find_from_end({"find_first", &queue}, condition, /*backward=*/false);
}

/// The last one.
[[nodiscard]] std::optional<Index> find_last(const ArrayLike auto& condition) {
  return detail::find_from_end({"find_last", nullptr}, condition, /*backward=*/true);
}
[[nodiscard]] std::optional<Index> find_last(const Queue& queue, const ArrayLike auto& condition) {
  return detail::find_from_end({"find_last", &queue}, condition, /*backward=*/true);
}

/// Every position where the condition holds, in ascending order.
template <ArrayLike E>
[[nodiscard]] Array<Index> find_all(const Queue& queue, const E& condition) {
  [[maybe_unused]] const detail::PauseFor<Index, E> pause;
  detail::Submission submission("find_all", &queue);
  const detail::Flat flat(submission, condition);
  return detail::select<Index>(submission, condition.size(), flat.reader(), detail::Positions{});
}
[[nodiscard]] Array<Index> find_all(const ArrayLike auto& condition) {
  return kiln::find_all(detail::queue_for("find_all", condition), condition);
}

/// The elements to keep, in order. `keep` is a condition of the same shape, or a function of one element. A
/// condition with just the first axes of `a` keeps whole slices, such as the rows of a matrix.
template <ArrayLike E, class Keep>
[[nodiscard]] auto filter(const Queue& queue, const E& a, const Keep& keep) {
  if constexpr (!ArrayLike<Keep>) {
    return kiln::filter(queue, a, kiln::map(keep, a));
  } else if constexpr (Keep::rank < E::rank) {
    detail::check_paired("filter", "the condition and the first axes", keep.shape(),
                         std::span(a.shape()).first(Keep::rank));
    if constexpr (Keep::rank == 1) {
      return kiln::gather(a, kiln::find_all(queue, keep), Axis{0}, queue);
    } else {
      Shape<E::rank - Keep::rank + 1> slices;
      for (int axis = 0; axis < slices.rank; ++axis)
        slices[axis] = axis == 0 ? keep.size() : a.extent(axis + Keep::rank - 1);
      return kiln::gather(detail::dense("filter", queue, a).reshape(slices), kiln::find_all(queue, keep),
                          Axis{0}, queue);
    }
  } else {
    detail::Require<Keep::rank == E::rank, "kiln: a filter's condition has at most the axes of its source">
        same_rank;
    detail::check_paired("filter", "the condition and the array", keep.shape(), a.shape());
    detail::Submission submission("filter", &queue);
    if (Array<typename E::value_type> result;
        detail::by_rule<detail::Operation::filter>(submission, a, keep, &result))
      return result;
    const detail::Flat values(submission, a);
    const detail::Flat condition(submission, keep);
    return detail::select<typename E::value_type>(submission, a.size(), condition.reader(), values.reader());
  }
}
[[nodiscard]] auto filter(const ArrayLike auto& a, const auto& keep) {
  return kiln::filter(detail::queue_for("filter", a), a, keep);
}

/// Where each of `values` would go in a sorted vector.
template <ArrayLike S, ArrayLike E>
[[nodiscard]] auto searchsorted(const S& sorted, const E& values, const SearchOption auto&... options) {
  detail::Require<S::rank == 1, "kiln: searchsorted looks in a vector"> vector;
  auto submission = detail::submit<detail::option::side | detail::option::other>("searchsorted", options...);
  const auto less = detail::order_among<typename S::value_type>(options...);
  const Side side = detail::option::find<detail::option::side>(options..., Side::left);
  detail::use_operands(submission, detail::operands_of(sorted, values));
  [[maybe_unused]] const detail::PauseFor<Index, S, E> pause;
  Array<Index, E::rank> places(values.shape(), submission.queue().device());
  detail::search_sorted(submission, sorted, values, side == Side::right, less, detail::address_of(places));
  return places;
}
/// The same for one number, on the host. It waits.
template <ArrayLike S, detail::RealNumber T>
[[nodiscard]] Index searchsorted(const S& sorted, const T& value, const SearchOption auto&... options) {
  const Queue& queue =
      detail::option::find<detail::option::queue>(options..., detail::queue_for("searchsorted", sorted));
  return kiln::searchsorted(sorted, kiln::full(queue, 1, value), options...).get(queue, 0);
}
auto searchsorted(const Queue& queue, const ArrayLike auto& sorted, const auto& values,
                  const SearchOption auto&... options) {
  return kiln::searchsorted(sorted, values, options..., queue);
}

}  // namespace kiln::inline KILN_DETAIL_MODE

// Fills new and existing arrays with random numbers.
#pragma once

#include <type_traits>

#include "kiln/arrays/options.hpp"
#include "kiln/detail/algorithms/random.hpp"
#include "kiln/detail/expression/flat.hpp"

namespace kiln {

/// Where random numbers go: a shape, for a new array, or `into(array)`.
template <class D>
concept ShapeOrInto = detail::ShapeLike<D> || detail::option::kind<D> == detail::option::into;

namespace detail {

/// The type of the elements: that of the array in an `into`, or else the one that the caller has named.
template <class Named, class D>
struct Drawn : std::type_identity<Named> {};
template <class T, int Rank>
struct Drawn<void, Into<T, Rank>> : std::type_identity<T> {};

template <class T, class D>
auto element_drawn() {
  using Element = typename Drawn<T, D>::type;
  Require<Number<Element>, "kiln: name the type of the random numbers, as in rand<float>(shape)"> named;
  return Element{};
}

template <class D>
const Queue& queue_of_destination(const D& destination) {
  if constexpr (ShapeLike<D>) {
    return current_device().default_queue();
  } else {
    return destination.array.device().default_queue();
  }
}

/// `high` is excluded, so it may be one more than the largest `T`.
template <Integer T>
UniformBetween<T> between(AnyInteger low, AnyInteger high) {
  if (high <= low) refuse_empty_interval();
  detail::promote_scalar<T>("randint", high - 1);
  return {static_cast<std::uint64_t>(detail::promote_scalar<T>("randint", low)),
          static_cast<std::uint64_t>(high - low)};
}

inline namespace KILN_DETAIL_MODE {

template <class T, class D, class Distribution>
auto draw(Submission&& submission, const D& destination, const Distribution& distribution) {
  if constexpr (ShapeLike<D>) {
    Array<T, rank_of<D>> array(detail::as_shape(destination), submission.queue().device());
    detail::draw_dense(submission, detail::address_of(array), array.size(), distribution);
    return array;
  } else {
    const DenseOutput<T> output(submission, destination.array, destination.array.shape());
    detail::draw_dense(submission, output.data(), destination.array.size(), distribution);
    output.commit();
    note_overwritten(destination.array.buffer(), destination.array.elements());
  }
}

}  // namespace KILN_DETAIL_MODE
}  // namespace detail
}  // namespace kiln

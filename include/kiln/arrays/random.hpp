// Arrays of random numbers. Each function takes an optional leading `Queue`, and either a shape, for a new
// array, or `into(array)`.
#pragma once

#include <concepts>
#include <cstdint>

#include "kiln/arrays/detail/checks.hpp"
#include "kiln/arrays/detail/random.hpp"
#include "kiln/arrays/gather.hpp"
#include "kiln/detail/algorithms/deferred.hpp"
#include "kiln/detail/algorithms/random/shuffle.hpp"

namespace kiln {

/// Starts the process's sequence of random arrays afresh. Until it is called, the seed is 0, except that
/// each further rank of an MPI job has one of its own.
inline void seed(std::uint64_t value) { detail::restart_random_streams(value); }

inline namespace KILN_DETAIL_MODE {

/// Uniform: floats from 0 up to but excluding 1, and integers over their whole range.
template <class T = void, ShapeOrInto D>
auto rand(const Queue& queue, const D& destination) {
  using Element = decltype(detail::element_drawn<T, D>());
  return detail::draw<Element>({"rand", &queue}, destination, detail::Uniform<detail::Real<Element>>{});
}
template <class T = void>
auto rand(const ShapeOrInto auto& destination) {
  return kiln::rand<T>(detail::queue_of_destination(destination), destination);
}
template <class T = void, int Rank>
auto rand(const Queue& queue, const detail::Extent (&shape)[Rank]) {
  return kiln::rand<T>(queue, detail::as_shape(shape));
}
template <class T = void, int Rank>
auto rand(const detail::Extent (&shape)[Rank]) {
  return kiln::rand<T>(detail::as_shape(shape));
}

/// Normal, with mean 0 and variance 1, and always finite. Each part of a complex number is drawn so.
template <class T = void, ShapeOrInto D>
auto randn(const Queue& queue, const D& destination) {
  using Element = decltype(detail::element_drawn<T, D>());
  detail::Require<detail::Floating<detail::Real<Element>>, "kiln: normal draws are floating-point numbers">
      floating;
  return detail::draw<Element>({"randn", &queue}, destination, detail::Normal<detail::Real<Element>>{});
}
template <class T = void>
auto randn(const ShapeOrInto auto& destination) {
  return kiln::randn<T>(detail::queue_of_destination(destination), destination);
}
template <class T = void, int Rank>
auto randn(const Queue& queue, const detail::Extent (&shape)[Rank]) {
  return kiln::randn<T>(queue, detail::as_shape(shape));
}
template <class T = void, int Rank>
auto randn(const detail::Extent (&shape)[Rank]) {
  return kiln::randn<T>(detail::as_shape(shape));
}

/// Uniform integers from `low` up to but excluding `high`.
template <class T = void, ShapeOrInto D>
auto randint(const Queue& queue, std::integral auto low, std::integral auto high, const D& destination) {
  using Element = decltype(detail::element_drawn<T, D>());
  detail::Require<detail::Integer<Element>,
                  "kiln: randint gives integers. Write low + (high - low) * rand<T>(shape)">
      integers;
  return detail::draw<Element>({"randint", &queue}, destination, detail::between<Element>(low, high));
}
template <class T = void>
auto randint(std::integral auto low, std::integral auto high, const ShapeOrInto auto& destination) {
  return kiln::randint<T>(detail::queue_of_destination(destination), low, high, destination);
}
template <class T = void, int Rank>
auto randint(const Queue& queue, std::integral auto low, std::integral auto high,
             const detail::Extent (&shape)[Rank]) {
  return kiln::randint<T>(queue, low, high, detail::as_shape(shape));
}
template <class T = void, int Rank>
auto randint(std::integral auto low, std::integral auto high, const detail::Extent (&shape)[Rank]) {
  return kiln::randint<T>(low, high, detail::as_shape(shape));
}

/// The integers from 0 to `count` - 1 in a random order.
template <class T = Index>
[[nodiscard]] Array<T> permutation(const Queue& queue, std::integral auto count) {
  detail::check_between("permutation", "the count", static_cast<Index>(count), 0);
  if (count > 0) detail::promote_scalar<T>("permutation", count - 1);
  const auto keys = kiln::rand<detail::Deferred<std::uint32_t, T>>(queue, detail::Shuffle::rounds);
  const detail::Deferred<detail::Shuffle, T> shuffle(static_cast<Index>(count), detail::address_of(keys));
  return detail::evaluate<T>({"permutation", &queue}, kiln::map(shuffle, detail::Ramp<1>(count)));
}
template <class T = Index>
[[nodiscard]] Array<T> permutation(std::integral auto count) {
  return kiln::permutation<T>(current_device().default_queue(), count);
}
/// A copy of an array with its slices along an `Axis`, by default the first, in a random order.
template <ArrayLike E>
[[nodiscard]] auto permutation(const E& a, const AxisOption auto&... axis) {
  auto submission = detail::submit<detail::option::axis>("permutation", axis...);
  detail::use(submission, a);
  const int along = detail::axis_among("permutation", E::rank, 0, axis...);
  return kiln::gather(a, kiln::permutation(submission.queue(), a.extent(along)), Axis{along},
                      submission.queue());
}
[[nodiscard]] auto permutation(const Queue& queue, const ArrayLike auto& a, const AxisOption auto&... axis) {
  return kiln::permutation(a, axis..., queue);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln

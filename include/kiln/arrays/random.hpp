// Arrays of random numbers. Each function takes an optional leading `Queue`, and either a shape, for a new
// array, or `into(array)`.
#pragma once

#include <concepts>
#include <cstdint>

#include "kiln/arrays/detail/random.hpp"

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

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln

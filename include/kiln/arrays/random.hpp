// Arrays of random numbers. Each function takes an optional leading `Queue`, and either a shape, for a new
// array, or `into(array)`.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "kiln/arrays/options.hpp"
#include "kiln/detail/algorithms/random.hpp"
#include "kiln/detail/expression/flat.hpp"

namespace kiln {

/// Starts the process's sequence of random arrays afresh. Until it is called, the seed is 0.
inline void seed(std::uint64_t value) { detail::restart_random_streams(value); }

namespace detail {

template <class T>
Normal<Real<T>> normal_of() {
  static_assert(Floating<Real<T>>, "kiln: normal draws are floating-point numbers");
  return {};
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

template <class T, int Rank, class Distribution>
Array<T, Rank> draw_new(Submission&& submission, const Shape<Rank>& shape, const Distribution& distribution) {
  Array<T, Rank> array(shape, submission.queue().device());
  detail::draw_dense(submission, array.data(), array.size(), distribution);
  return array;
}

template <class T, int Rank, class Distribution>
void draw_into(Submission&& submission, const Array<T, Rank>& array, const Distribution& distribution) {
  const DenseOutput<T> out(submission, array, array.shape());
  detail::draw_dense(submission, out.data(), array.size(), distribution);
  out.commit();
}

}  // namespace KILN_DETAIL_MODE
}  // namespace detail

inline namespace KILN_DETAIL_MODE {

/// Uniform: floats from 0 up to but excluding 1, and integers over their whole range.
template <class T, detail::ShapeLike S>
Array<T, detail::rank_of<S>> rand(const Queue& queue, const S& shape) {
  return detail::draw_new<T>({"rand", &queue}, detail::as_shape(shape), detail::Uniform<detail::Real<T>>{});
}
template <class T, int Rank>
void rand(const Queue& queue, const Into<T, Rank>& into) {
  detail::draw_into({"rand", &queue}, into.array, detail::Uniform<detail::Real<T>>{});
}

/// Normal, with mean 0 and variance 1, and always finite.
template <class T, detail::ShapeLike S>
Array<T, detail::rank_of<S>> randn(const Queue& queue, const S& shape) {
  return detail::draw_new<T>({"randn", &queue}, detail::as_shape(shape), detail::normal_of<T>());
}
template <class T, int Rank>
void randn(const Queue& queue, const Into<T, Rank>& into) {
  detail::draw_into({"randn", &queue}, into.array, detail::normal_of<T>());
}

/// Uniform integers from `low` up to but excluding `high`.
template <class T, detail::ShapeLike S>
Array<T, detail::rank_of<S>> randint(const Queue& queue, std::integral auto low, std::integral auto high,
                                     const S& shape) {
  return detail::draw_new<T>({"randint", &queue}, detail::as_shape(shape), detail::between<T>(low, high));
}
template <class T, int Rank>
void randint(const Queue& queue, std::integral auto low, std::integral auto high, const Into<T, Rank>& into) {
  detail::draw_into({"randint", &queue}, into.array, detail::between<T>(low, high));
}

// The same with a braced shape, and on the default queue.

#define KILN_DETAIL_RANDOM_FORMS(name)                                          \
  template <class T, int Rank>                                                  \
  Array<T, Rank> name(const Queue& queue, const detail::Extent(&shape)[Rank]) { \
    return kiln::name<T>(queue, detail::as_shape(shape));                       \
  }                                                                             \
  template <class T, int Rank>                                                  \
  Array<T, Rank> name(const detail::Extent(&shape)[Rank]) {                     \
    return kiln::name<T>(current_device().default_queue(), shape);              \
  }                                                                             \
  template <class T, detail::ShapeLike S>                                       \
  Array<T, detail::rank_of<S>> name(const S& shape) {                           \
    return kiln::name<T>(current_device().default_queue(), shape);              \
  }                                                                             \
  template <class T, int Rank>                                                  \
  void name(const Into<T, Rank>& into) {                                        \
    kiln::name(into.array.device().default_queue(), into);                      \
  }

KILN_DETAIL_RANDOM_FORMS(rand)
KILN_DETAIL_RANDOM_FORMS(randn)

#undef KILN_DETAIL_RANDOM_FORMS

template <class T, int Rank>
Array<T, Rank> randint(const Queue& queue, std::integral auto low, std::integral auto high,
                       const detail::Extent (&shape)[Rank]) {
  return kiln::randint<T>(queue, low, high, detail::as_shape(shape));
}
template <class T, int Rank>
Array<T, Rank> randint(std::integral auto low, std::integral auto high, const detail::Extent (&shape)[Rank]) {
  return kiln::randint<T>(current_device().default_queue(), low, high, detail::as_shape(shape));
}
template <class T, detail::ShapeLike S>
Array<T, detail::rank_of<S>> randint(std::integral auto low, std::integral auto high, const S& shape) {
  return kiln::randint<T>(current_device().default_queue(), low, high, shape);
}
template <class T, int Rank>
void randint(std::integral auto low, std::integral auto high, const Into<T, Rank>& into) {
  kiln::randint(into.array.device().default_queue(), low, high, into);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln

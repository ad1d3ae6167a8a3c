// Checks a function's options, and finds each among the others.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "kiln/arrays/copy.hpp"
#include "kiln/arrays/detail/require.hpp"
#include "kiln/detail/expression/promotion.hpp"

namespace kiln {

struct Axis;
template <int count>
struct Axes;
struct KeepDims;
struct Correction;
enum class Side : std::uint8_t;
template <class T, int Rank>
struct Into;

namespace detail {
namespace option {

// A bit for each kind of argument. A function's form with a leading queue passes it on as one more option.
inline constexpr unsigned queue = 1, axis = 2, axes = 4, keepdims = 8, correction = 16, side = 32, into = 64,
                          number = 128, array = 256, other = 512;
/// For a function that takes `into` twice.
inline constexpr unsigned second_into = 1024;

template <class O>
inline constexpr unsigned kind = std::same_as<O, Queue>        ? queue
                                 : std::same_as<O, Axis>       ? axis
                                 : std::same_as<O, KeepDims>   ? keepdims
                                 : std::same_as<O, Correction> ? correction
                                 : std::same_as<O, Side>       ? side
                                 : Number<O>                   ? number
                                 : ArrayLike<O>                ? array
                                                               : other;
template <int rank>
inline constexpr unsigned kind<Axes<rank>> = axes;
template <class T, int Rank>
inline constexpr unsigned kind<Into<T, Rank>> = into;

/// How many of the options are of one of these kinds.
template <unsigned kinds, class... O>
inline constexpr int count = (0 + ... + int{(kind<O> & kinds) != 0});

/// The first option of one of these kinds, after so many; or else the last argument.
template <unsigned kinds, int skipped = 0, class First, class... Rest>
const auto& find(const First& first, const Rest&... rest) {
  if constexpr (sizeof...(Rest) == 0 || count<kinds, First> > skipped) {
    return first;
  } else {
    return option::find<kinds, skipped - count<kinds, First>>(rest...);
  }
}

}  // namespace option

template <class O>
concept AnyOption = option::kind<O> != option::other;

template <class O>
concept FunctionLike = std::is_class_v<O> || std::is_function_v<std::remove_pointer_t<O>>;

/// Begins an operation on the queue among its options, after refusing those that it does not take.
template <unsigned accepted, class... O>
auto submit(const char* operation, const O&... options) {
  constexpr unsigned refused = (0 | ... | option::kind<O>)&~(accepted | option::queue);
  Require<!(refused & option::number), "kiln: a bare number is no option. Write an axis as Axis{1}">
      no_number;
  Require<!(refused & option::array), "kiln: an array is no option. For an output, write into(array)">
      no_array;
  Require<!(refused & option::axes), "kiln: this function takes one Axis, and not Axes"> no_axes;
  Require<!(refused & option::into), "kiln: this function takes no into(..). Use what it returns"> no_into;
  Require<refused == 0, "kiln: this function does not take that option. Leave it out"> no_other;
  Require<(option::count<option::axis | option::axes, O...> <= 1),
          "kiln: give one Axis. A reduction takes several as Axes{0, 1}">
      one_axis;
  Require<((option::count<option::kind<O>, O...> == 1 ||
            (accepted & option::second_into && option::kind<O> == option::into)) &&
           ...),
          "kiln: give each option once">
      once;
  if constexpr (option::count<option::queue, O...> > 0) {
    return Submission(operation, &option::find<option::queue>(options...));
  } else {
    return Submission(operation, nullptr);
  }
}

/// The default queue of the arrays' device. Throws if they are on different ones.
template <ArrayLike... E>
const Queue& queue_for(const char* operation, const E&... arrays) {
  Submission submission(operation, nullptr);
  (detail::use(submission, arrays), ...);
  return submission.queue();
}

/// The `Axis` among the options, or else `fallback`. Throws unless an array of that rank has it.
template <class... O>
int axis_among(const char* operation, int rank, Index fallback, const O&... options) {
  if constexpr (option::count<option::axis, O...> > 0)
    fallback = option::find<option::axis>(options...).index;
  return AxisNumber(fallback).among(operation, rank);
}

/// The array of an `into` among the options, or else a new one. Throws unless it has that shape.
template <class T, int skipped = 0, int Rank, class... O>
auto result_among(const Submission& submission, const Shape<Rank>& shape, const O&... options) {
  if constexpr (option::count<option::into, O...> > 0) {
    const auto& into = option::find<option::into, skipped>(options...);
    Require<decltype(into.array)::rank == Rank,
            "kiln: the array in into(..) needs the rank of the result. A reduction's lacks the reduced "
            "axes, unless it is given keepdims; a scan's with no Axis is a vector">
        same_rank;
    check_shape(submission.operation(), into.array.shape(), shape);
    return into.array;
  } else {
    return Array<T, Rank>(shape, submission.queue().device());
  }
}

/// The type that the caller has named, or if that is `void`, the type of the elements of `E`.
template <class Named, class E>
using NamedOr = std::conditional_t<std::is_void_v<Named>, ValueOf<E>, Named>;

inline namespace KILN_DETAIL_MODE {

/// A new array with the elements of an array or an expression.
template <class E>
Array<typename E::value_type, E::rank> copy_of(const char* operation, const Queue& queue, const E& source) {
  return detail::evaluate<typename E::value_type>({operation, &queue}, source);
}

/// The source itself if it is an array of `T`, and otherwise a new one. By default `T` is its own type.
template <class Named = void, class E, class T = NamedOr<Named, E>>
Array<T, E::rank> materialize(const char* operation, const Queue& queue, const E& source) {
  Submission submission(operation, &queue);
  if constexpr (std::same_as<E, Array<T, E::rank>>) {
    detail::use(submission, source);
    return source;
  } else {
    return detail::evaluate<T>(std::move(submission), source);
  }
}

}  // namespace KILN_DETAIL_MODE
}  // namespace detail
}  // namespace kiln

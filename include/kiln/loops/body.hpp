// How a loop's body is called, and what is checked of it first: its signature, and that its index parameters
// can hold the indices of the range.
#pragma once

#include <concepts>
#include <limits>
#include <span>
#include <utility>

#include "kiln/kernel/arguments.hpp"
#include "kiln/kernel/callable.hpp"
#include "kiln/kernel/half.hpp"
#include "kiln/kernel/library.hpp"

namespace kiln::detail {

/// Runs one iteration. `noted` says whether a failure should be able to name it.
template <bool noted, int Rank, class F, class... A>
decltype(auto) iterate(const Position<Rank>& position, const F& body, const A&... arguments) {
  return [&]<std::size_t... axes>(std::index_sequence<axes...>) -> decltype(auto) {
    if constexpr (noted) (note_position(axes, position[axes]), ...);
    return body(Index{position[axes]}..., arguments...);
  }(std::make_index_sequence<Rank>{});
}

template <class F, class Axes, class... A>
struct LoopCall;

template <class F, std::size_t... axes, class... A>
struct LoopCall<F, std::index_sequence<axes...>, A...> {
  using Result = std::invoke_result<const F&, decltype(Index{axes})..., Arrived<A>...>;
  static constexpr bool accepted = Accepts<F, decltype(Index{axes})..., Arrived<A>...>;
  static constexpr auto compiles() { return call_compiles<F, decltype(Index{axes})..., Arrived<A>...>(); }
};

/// What a loop body returns.
template <int Rank, class F, class... A>
using LoopResult = typename LoopCall<F, std::make_index_sequence<Rank>, A...>::Result::type;

template <class F, int Rank, class... A>
concept LoopBody = LoopCall<F, std::make_index_sequence<Rank>, A...>::accepted;

/// Returns whether the body can run, after one error if it cannot.
template <int Rank, class F, class... A>
constexpr auto check_loop_body() {
  if constexpr (!check_callable<F>()) {
    return false;
  } else if constexpr (LoopBody<F, Rank, A...>) {
    return LoopCall<F, std::make_index_sequence<Rank>, A...>::compiles();
  } else {
    static_assert(
        sizeof(F) == 0,
        "kiln: a loop body must not be mutable, and takes an Index for each axis and then each argument, "
        "by value or const reference. An Array<T, Rank> arrives as a View<T, Rank>");
    return false;
  }
}

/// Throws if a range that is not empty has an index along `axis` outside the given bounds.
[[gnu::visibility("default")]] void check_index_bounds(const char* operation, std::span<const RangeAxis> axes,
                                                       int axis, Index lowest, Index highest);

/// Finds the declared type of one index parameter, in a generic body too, which has no signature to read. It
/// tries calls in which that index converts only to chosen types. The braces keep an `auto` parameter from
/// taking it.
template <class F, class Before, class After, class... A>
struct IndexParameter;

template <class F, std::size_t... before, std::size_t... after, class... A>
struct IndexParameter<F, std::index_sequence<before...>, std::index_sequence<after...>, A...> {
  template <class... T>
  struct OneOf {
    template <class U>
      requires(std::same_as<std::remove_cv_t<U>, T> || ...)
    operator U() const;
  };

  template <class... T>
  static constexpr bool is = requires(const F& body, OneOf<T...> index) {
    body(Index{before}..., {index}, Index{after}..., std::declval<Arrived<A>>()...);
  };

  /// Of the parameter's type, if that is among `T`.
  template <class... T>
  static void check(const char* operation, std::span<const RangeAxis> axes) {
    if constexpr (is<T...>) {
      if constexpr (!is<Index>) ((is<T> ? check_as<T>(operation, axes) : void()), ...);
    }
  }

  /// A floating-point type holds every integer up to 2^digits.
  template <class T>
  static void check_as(const char* operation, std::span<const RangeAxis> axes) {
    using Limits = std::numeric_limits<T>;
    constexpr Index end = Index{1} << lesser(Limits::digits, 62);
    constexpr Index highest = Limits::digits > 62 ? INT64_MAX : end - Limits::is_integer;
    check_index_bounds(operation, axes, sizeof...(before), Limits::is_signed ? -end : 0, highest);
  }
};

/// Throws if an index of the range would not reach the body unchanged. It costs nothing for `Index` or
/// `auto`.
template <class F, class... A, std::size_t Rank>
void check_index_types(const char* operation, const std::array<RangeAxis, Rank>& axes) {
  [&]<std::size_t... axis>(std::index_sequence<axis...>) {
    (IndexParameter<Unwrapped<F>, std::make_index_sequence<axis>, std::make_index_sequence<Rank - 1 - axis>,
                    A...>::template check<bool, char, signed char, unsigned char, short, unsigned short, int,
                                          unsigned, unsigned long, unsigned long long, half, bfloat16, float,
                                          double>(operation, axes),
     ...);
  }(std::make_index_sequence<Rank>{});
}

}  // namespace kiln::detail

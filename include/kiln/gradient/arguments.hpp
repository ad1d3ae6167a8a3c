// Finds the arrays among the arguments and the results of a differentiated function.
#pragma once

#include <array>
#include <tuple>
#include <type_traits>
#include <vector>

#include "kiln/arrays/copy.hpp"
#include "kiln/gradient/tape.hpp"

namespace kiln {

/// Says which arrays an argument or a result of a differentiated function consists of. Kiln knows an `Array`,
/// and tuples, pairs, `std::array`s and vectors of what it knows. For a copyable type of your own, specialise
/// this with `static void for_each(Type& x, auto visit)`, which calls `visit` on each member that varies. A
/// derivative is a copy of the value with those members replaced. If a copy would share them with the
/// original, also give a `static Type like(const Type& x)` that does not.
template <class X>
struct Differentiable;

namespace detail {

template <class X>
concept HasArrayList = requires { sizeof(Differentiable<X>); };

/// Calls `visit` on each `Array` of `x`.
template <class X, class Visit>
void for_each_array(X& x, const Visit& visit) {
  const auto descend = [&](auto& part) { detail::for_each_array(part, visit); };
  if constexpr (is_array<X>) {
    using T = Real<typename X::value_type>;
    static_assert(!std::is_integral_v<T>,
                  "kiln: integers have no derivatives. Let the function capture them");
    visit(x);
  } else if constexpr (HasArrayList<X>) {
    Differentiable<X>::for_each(x, descend);
  } else if constexpr (TupleLike<X>) {
    std::apply([&](auto&... parts) { (descend(parts), ...); }, x);
  } else if constexpr (requires { typename X::allocator_type; }) {
    for (auto& part : x) descend(part);
  } else {
    static_assert(
        never<X>,
        "kiln: a differentiated function takes and returns Arrays, or tuples or vectors of them. Hold "
        "a number in an Array of one element, sum into one with kiln::keepdims, or specialise "
        "kiln::Differentiable");
  }
}

/// `x` with arrays of its own, which can be rebound.
template <class X>
X rebindable(const X& x) {
  if constexpr (requires { Differentiable<X>::like(x); }) {
    return Differentiable<X>::like(x);
  } else if constexpr (!HasArrayList<X> && TupleLike<X>) {
    return std::apply([](const auto&... parts) { return X{detail::rebindable(parts)...}; }, x);
  } else if constexpr (!HasArrayList<X> && requires { typename X::allocator_type; }) {
    X parts;
    for (const auto& part : x) parts.push_back(detail::rebindable(part));
    return parts;
  } else {
    return x;
  }
}

/// The arrays of `x`, which must outlive the list.
template <class X>
std::vector<TapeArray> list_arrays(const X& x) {
  std::vector<TapeArray> arrays;
  detail::for_each_array(const_cast<X&>(x), [&](const auto& array) { arrays.emplace_back(array); });
  return arrays;
}

template <class T, int Rank>
void rebind(Array<T, Rank>& array, const BufferPart& row_major) {
  array = Array<T, Rank>(row_major.buffer, {static_cast<T*>(row_major.data), array.shape()});
}

/// `x`, with `parts` in place of its arrays.
template <class X>
X with_arrays(const X& x, std::span<const BufferPart> parts) {
  X result = detail::rebindable(x);
  auto next = parts.begin();
  detail::for_each_array(result, [&](auto& array) { detail::rebind(array, *next++); });
  return result;
}

inline namespace KILN_DETAIL_MODE {

/// `x`, with its expressions computed and its references made values.
template <class X>
auto computed(const X& x) {
  if constexpr (ArrayLike<X> && !is_array<X> && !HasArrayList<X>) {
    return kiln::copy(x);
  } else {
    return x;
  }
}
template <class... X>
auto computed(const std::tuple<X...>& x);
template <class A, class B>
auto computed(const std::pair<A, B>& x) {
  return std::pair{detail::computed(x.first), detail::computed(x.second)};
}
template <class... X>
auto computed(const std::tuple<X...>& x) {
  return std::apply([](const auto&... parts) { return std::make_tuple(detail::computed(parts)...); }, x);
}

template <class X>
using Evaluated = decltype(detail::computed(std::declval<const X&>()));

}  // namespace KILN_DETAIL_MODE
}  // namespace detail
}  // namespace kiln

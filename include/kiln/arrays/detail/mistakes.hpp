// Overloads that match calls which other libraries allow, only to say what to write in Kiln.
#pragma once

#include <concepts>
#include <initializer_list>

#include "kiln/arrays/detail/require.hpp"
#include "kiln/detail/expression/promotion.hpp"

namespace kiln {
namespace detail {

struct AnyShape {
  AnyShape(const ShapeLike auto& /*shape*/) {}
  AnyShape(std::initializer_list<Extent> /*shape*/) {}
};

template <int unnamed>
auto refuse_unnamed_type() {
  Require<unnamed != 0, "kiln: name the type of the elements, as in zeros<float>(shape)"> named;
}
template <class T>
auto refuse_loose_extents(T /*first*/) {
  Require<never<T>, "kiln: a shape is one argument. Put its extents in braces: zeros<float>({2, 3})"> braced;
}
template <class T>
auto refuse_loose_arrays(const T& /*first*/) {
  Require<never<T>, "kiln: the arrays are one argument. Put them in braces: concatenate({a, b})"> braced;
}
struct AnyArray {
  AnyArray(const ArrayLike auto& /*array*/) {}
};

template <class... Options>
auto refuse_unlike_arrays() {
  Require<never<Options...>,
          "kiln: the arrays to join have one rank and one type of elements. Convert with kiln::astype">
      alike;
}

template <class T>
auto refuse_pair(T /*first*/) {
  Require<never<T>, "kiln: to compare element by element, write maximum(a, b) or minimum(a, b)"> one_array;
}

}  // namespace detail

inline namespace KILN_DETAIL_MODE {

template <int unnamed = 0>
auto empty(detail::AnyShape) {
  return detail::refuse_unnamed_type<unnamed>();
}
template <int unnamed = 0>
auto zeros(detail::AnyShape) {
  return detail::refuse_unnamed_type<unnamed>();
}
template <int unnamed = 0>
auto ones(detail::AnyShape) {
  return detail::refuse_unnamed_type<unnamed>();
}
template <int unnamed = 0>
auto identity(detail::AnyShape) {
  return detail::refuse_unnamed_type<unnamed>();
}
template <int unnamed = 0>
auto eye(detail::AnyShape, Index = 0) {
  return detail::refuse_unnamed_type<unnamed>();
}

template <class T = void, std::integral I>
auto empty(I rows, std::integral auto, auto...) {
  return detail::refuse_loose_extents(rows);
}
template <class T = void, std::integral I>
auto zeros(I rows, std::integral auto, auto...) {
  return detail::refuse_loose_extents(rows);
}
template <class T = void, std::integral I>
auto ones(I rows, std::integral auto, auto...) {
  return detail::refuse_loose_extents(rows);
}
template <class T = void, std::integral I>
auto rand(I rows, std::integral auto, auto...) {
  return detail::refuse_loose_extents(rows);
}
template <class T = void, std::integral I>
auto randn(I rows, std::integral auto, auto...) {
  return detail::refuse_loose_extents(rows);
}

auto concatenate(const ArrayLike auto& a, const auto&...) { return detail::refuse_loose_arrays(a); }
auto stack(const ArrayLike auto& a, const auto&...) { return detail::refuse_loose_arrays(a); }
template <class... Options>
auto concatenate(std::initializer_list<detail::AnyArray>, const Options&...) {
  return detail::refuse_unlike_arrays<Options...>();
}
template <class... Options>
auto stack(std::initializer_list<detail::AnyArray>, const Options&...) {
  return detail::refuse_unlike_arrays<Options...>();
}

auto min(detail::Number auto a, const ArrayLike auto&) { return detail::refuse_pair(a); }
auto max(detail::Number auto a, const ArrayLike auto&) { return detail::refuse_pair(a); }

template <ArrayLike E>
auto where(const E& /*condition*/) {
  detail::Require<detail::never<E>,
                  "kiln: where takes three arguments. For the positions where a condition holds, write "
                  "find_all or nonzero">
      complete;
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln

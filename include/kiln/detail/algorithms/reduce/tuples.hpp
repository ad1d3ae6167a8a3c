// The operators of reductions that give several results in one pass.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include "kiln/detail/expression/formula.hpp"
#include "kiln/loops/accumulator.hpp"

namespace kiln {

/// The result of `extrema`.
template <class T>
struct Extrema {
  T min;
  T max;
};

namespace detail {

struct Enclose {
  template <class T>
  Extrema<T> operator()(const T& value) const {
    return {value, value};
  }
  template <class T>
  Extrema<T> operator()(const Extrema<T>& a, const Extrema<T>& b) const {
    return {minimum(a.min, b.min), maximum(a.max, b.max)};
  }
};

/// Several reductions as one, whose accumulator is a tuple.
template <class Total, class Ops, class Sequence>
struct Combined;

template <template <class...> class Tuple, class... T, class Ops, std::size_t... k>
struct Combined<Tuple<T...>, Ops, std::index_sequence<k...>> {
  Ops ops;

  Tuple<T...> operator()(const auto& element) const { return {detail::convert<T>(element)...}; }
  Tuple<T...> operator()(const Tuple<T...>& a, const Tuple<T...>& b) const {
    using std::get;
    return {combine(get<k>(ops), get<k>(a), get<k>(b))...};
  }
};

template <class Element, class Init>
struct Accumulators;
template <class Element, template <class...> class Tuple, class... Init>
struct Accumulators<Element, Tuple<Init...>> : std::type_identity<Tuple<Accumulator<Init, Element>...>> {};

}  // namespace detail
}  // namespace kiln

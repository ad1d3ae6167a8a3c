// What the functions of vectors and matrices share.
#pragma once

#include <limits>
#include <type_traits>
#include <utility>

#include "kiln/arrays/coefficient.hpp"
#include "kiln/arrays/detail/products.hpp"
#include "kiln/arrays/reduce.hpp"
#include "kiln/loops/parallel_for.hpp"

namespace kiln {

/// An array or an expression with one axis.
template <class E>
concept VectorLike = ArrayLike<E> && E::rank == 1;
/// An array or an expression with two axes.
template <class E>
concept MatrixLike = ArrayLike<E> && E::rank == 2;

namespace detail {

/// The expression `alpha * x + beta * y`, for a result that goes to `y`.
template <class X, class T, int Rank>
auto linear_combination(const Computed<T>& alpha, const X& x, const Computed<T>& beta,
                        const Array<T, Rank>& y) {
  Require<(kind_of<ValueOf<X>> <= kind_of<T>),
          "kiln: the destination's elements cannot hold the result. Convert it with kiln::astype">
      fits;
  using Sum = Computed<Promoted<X, Array<T>>>;
  return kiln::map(LinearCombination<Sum>{static_cast<Sum>(alpha), static_cast<Sum>(beta)}, x, y);
}

template <bool conjugate, class A, class B>
auto dot_terms(const char* operation, const A& a, const B& b) {
  Require<A::rank == B::rank,
          "kiln: a dot product takes two arrays of one shape. For a matrix times a vector, write matmul">
      same_rank;
  check_same_shape(operation, a.shape(), b.shape());
  return detail::express(operation, DotTerm<Widened<Promoted<A, B>>, conjugate>{}, a, b);
}

template <class T, class Update, class Axes>
struct PairLoop;
template <class T, class Update, std::size_t... axis>
struct PairLoop<T, Update, std::index_sequence<axis...>> {
  Update update;

  void operator()(decltype(Index{axis})... i, View<T, sizeof...(axis)> x, View<T, sizeof...(axis)> y) const {
    update(x(i...), y(i...));
  }
};

struct Exchange {
  void operator()(auto& x, auto& y) const { y = std::exchange(x, y); }
};

template <class T>
struct Rotation {
  LinearCombination<Computed<T>> new_x, new_y;

  void operator()(T& x, T& y) const {
    const T old_x = x, old_y = y;
    x = static_cast<T>(new_x(old_x, old_y));
    y = static_cast<T>(new_y(old_x, old_y));
  }
};

inline namespace KILN_DETAIL_MODE {

/// Calls `update(x(i), y(i))` for each position of two arrays of one shape. Where they overlap, `x` wins.
template <class T, int Rank, class Update>
void update_pair(const char* operation, const Queue& queue, const Array<T, Rank>& x, const Array<T, Rank>& y,
                 const Update& update) {
  check_same_shape(operation, x.shape(), y.shape());
  check_writable(operation, x);
  check_writable(operation, y);
  if constexpr (Rank == 0) {
    detail::update_pair(operation, queue, x.unsqueezed(0), y.unsqueezed(0), update);
  } else if (detail::overlaps(x, y)) {
    const Array<T, Rank> own = detail::copy_of(operation, queue, x);
    detail::update_pair(operation, queue, own, y, update);
    assign_elements(Mode{}, {operation, &queue}, x, own);
  } else {
    // A loop's last index should be the one that steps through memory.
    const bool flips = Magnitude{}(x.stride(0)) < Magnitude{}(x.stride(Rank - 1));
    const Array<T, Rank> first = flips ? x.transposed() : x, second = flips ? y.transposed() : y;
    detail::run_loop({operation, &queue}, first.shape(),
                     detail::differentiable(PairLoop<T, Update, std::make_index_sequence<Rank>>{update}),
                     first, second);
  }
}

/// `factor` times the sums of products of the rows' scaled deviations; and the rows' scaled means.
template <class E, class T = MeanOf<E>>
auto deviation_products(const char* operation, const Queue& queue, const E& source, Real<T> factor) {
  const auto means =
      detail::reduce_with(operation, source, adding<Moments<T>>(ScaledMean{}), Axis{1}, keepdims, queue);
  const Array<T, 2> centred = detail::copy_of(operation, queue, kiln::map(Deviate{}, source, means));
  const Array<T, 2> products({source.extent(0), source.extent(0)}, queue.device());
  if constexpr (Complex<T>) {
    detail::multiply_into(operation, queue, factor, centred, kiln::conj(centred.transposed()), 0, products);
  } else {
    detail::multiply_into(operation, queue, factor, centred, centred.transposed(), 0, products);
  }
  return std::pair{products, means};
}

}  // namespace KILN_DETAIL_MODE
}  // namespace detail
}  // namespace kiln

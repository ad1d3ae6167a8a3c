// Powers of matrices, and cross products.
#pragma once

#include <cstdint>

#include "kiln/arrays/creation.hpp"
#include "kiln/linalg/detail/lu.hpp"

namespace kiln {
namespace detail::linalg {

template <class T>
struct CrossTerm {
  T operator()(const T& a, const T& b, const T& c, const T& d) const {
    return static_cast<T>(Subtract{}(Multiply{}(a, b), Multiply{}(c, d)));
  }
};

struct IsOnDiagonal {
  bool operator()(Index offset) const { return offset == 0; }
};

}  // namespace detail::linalg

inline namespace KILN_DETAIL_MODE {

/// Each square matrix multiplied by itself, by repeated squaring, in its own type. A negative `exponent` is a
/// power of the inverse, which integers do not have.
template <ArrayLike A>
[[nodiscard]] auto matrix_power(const Queue& queue, const A& a, Index exponent) {
  using namespace detail::linalg;
  using T = typename A::value_type;
  const char* const operation = "matrix_power";
  auto square = matrices_of<T>(operation, queue, a);
  check_square_matrices(operation, a.shape());
  if constexpr (std::integral<T>) {
    detail::check_between(operation, "the exponent of a matrix of integers", exponent, 0);
  } else if (exponent < 0) {
    square = matrices_of<T>(operation, queue,
                            invert(operation, queue, matrices_of<Solved<A>>(operation, queue, square)));
  }
  if (exponent == 0) {
    const detail::Ramp<A::rank> offsets(a.shape(), batch_with(Shape<A::rank>{}, -1, 1));
    return detail::evaluate<T>({operation, &queue}, kiln::map(IsOnDiagonal{}, offsets));
  }
  if (exponent == 1) return detail::copy_of(operation, queue, square);
  auto bits = exponent < 0 ? 0 - static_cast<std::uint64_t>(exponent) : static_cast<std::uint64_t>(exponent);
  for (; bits % 2 == 0; bits /= 2) square = kiln::matmul(queue, square, square);
  auto power = square;
  while ((bits /= 2) != 0) {
    square = kiln::matmul(queue, square, square);
    if (bits % 2 != 0) power = kiln::matmul(queue, power, square);
  }
  return power;
}
[[nodiscard]] auto matrix_power(const ArrayLike auto& a, Index exponent) {
  return kiln::matrix_power(detail::queue_for("matrix_power", a), a, exponent);
}

/// The cross products of vectors of three elements along an `Axis`, by default the last. The other axes
/// broadcast.
template <ArrayLike A, ArrayLike B>
[[nodiscard]] auto cross(const Queue& queue, const A& a, const B& b, Axis axis = Axis{-1}) {
  using T = detail::Promoted<A, B>;
  const auto components = [&](const auto& vectors) {
    const auto moved = kiln::moveaxis(detail::materialize<T>("cross", queue, vectors), axis, 0);
    detail::check_between("cross", "the length of the vectors", moved.extent(0), 3, 3);
    return moved;
  };
  const auto x = components(a);
  const auto y = components(b);
  const auto component = [&](Index k) {
    const Index next = (k + 1) % 3, last = (k + 2) % 3;
    return detail::express("cross", detail::linalg::CrossTerm<T>{}, x.slice(next), y.slice(last),
                           x.slice(last), y.slice(next));
  };
  const auto others = component(0).shape();
  Shape<decltype(others)::rank + 1> shape;
  const int along = detail::AxisNumber(axis).among("cross", shape.rank);
  for (int k = 0; k < shape.rank; ++k) shape[k] = k == along ? 3 : others[k - (k > along ? 1 : 0)];
  Array<T, decltype(shape)::rank> result(shape, queue.device());
  for (Index k = 0; k < 3; ++k) kiln::moveaxis(result, along, 0).slice(k).assign(queue, component(k));
  return result;
}
[[nodiscard]] auto cross(const ArrayLike auto& a, const ArrayLike auto& b, Axis axis = Axis{-1}) {
  return kiln::cross(detail::queue_for("cross", a, b), a, b, axis);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln

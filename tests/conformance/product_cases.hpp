// Products of small whole numbers in random layouts, beside a plain loop on the host.
#pragma once

#include "array_models.hpp"

namespace conformance {

struct ProductShape {
  Index count, rows, terms, columns;
};

/// Tiny, flat, square, tall, wide, a Gram matrix, vectors, and one that a library would take.
inline constexpr ProductShape every_kind_of_shape[] = {
    {1, 1, 1, 1},    {70, 3, 3, 3},   {1, 50, 2, 70},  {5, 16, 16, 16}, {2, 33, 45, 31},
    {1, 300, 40, 3}, {1, 5, 70, 260}, {1, 7, 4200, 9}, {3, 40, 50, 1},  {2, 1, 300, 22},
    {1, 9, 2100, 1}, {1, 1, 90, 1},   {1, 72, 64, 68}};

/// With at most `most` multiplications.
inline ProductShape random_shape(Cases& cases, Index most) {
  const Shape<4> extents = cases.shape<4>(most);
  return {extents[0], extents[1], extents[2], extents[3]};
}

template <class T>
T whole_number(Index n) {
  if constexpr (kiln::detail::Complex<T>) {
    return {static_cast<typename T::value_type>(n), static_cast<typename T::value_type>(n * n % 3)};
  } else {
    return static_cast<T>(n);
  }
}

template <class Sum, class T, int Rank>
std::vector<Sum> multiply_serially(const Model<T, Rank>& a, const Model<T, Rank>& b,
                                   const Shape<Rank>& shape) {
  const Index terms = a.array.extent(-1), columns = shape[Rank - 1];
  const auto start_of = [](const Model<T, Rank>& factor, const Shape<Rank>& at) {
    Index linear = 0;
    for (int axis = 0; axis < Rank; ++axis)
      linear = linear * factor.array.extent(axis) + at[axis] % factor.array.extent(axis);
    return factor.values.data() + linear;
  };
  std::vector<Sum> sums(shape.count());
  const std::vector<Sum> wide_b(b.values.begin(), b.values.end());
  for (Index first = 0; first < shape.count(); first += columns) {
    Shape<Rank> at = kiln::unravel(first, shape);
    const T* const row = start_of(a, at);
    at[Rank - 2] = 0;
    const Sum* const matrix = wide_b.data() + (start_of(b, at) - b.values.data());
    for (Index k = 0; k < terms; ++k) {
      const auto factor = static_cast<Sum>(row[k]);
      for (Index j = 0; j < columns; ++j) sums[first + j] += factor * matrix[k * columns + j];
    }
  }
  return sums;
}

/// Checks `c = 2 * a * b + 3 * c`, for factors of `T` and a result of `Out`.
template <class T, class Out = T>
testing::AssertionResult multiplies_exactly(Cases& cases, const ProductShape& shape, auto... options) {
  using Sum = kiln::detail::ProductSum<T>;
  const auto a = cases.model<T>(Shape(shape.count, shape.rows, shape.terms), 3, whole_number<T>);
  const auto b = cases.model<T>(Shape(shape.count, shape.terms, shape.columns), 3, whole_number<T>);
  const auto c = cases.model<Out>(Shape(shape.count, shape.rows, shape.columns), 3, whole_number<Out>);
  kiln::gemm(2, a.array, b.array, 3, c.array, options...);
  const std::vector<Sum> sums = multiply_serially<Sum>(a, b, c.array.shape());
  const auto expected = [&](Index i) {
    return static_cast<Out>(Sum(2) * sums[i] + Sum(3) * static_cast<Sum>(c.values[i]));
  };
  return holds(c.array, tabulate(c.array.size(), expected))
         << "\nfor " << layout_of(a.array) << "\ntimes " << layout_of(b.array) << "\ninto "
         << layout_of(c.array);
}

}  // namespace conformance

// Products of matrices, and of matrices and vectors. Each function takes an optional leading `Queue`.
#pragma once

#include <concepts>
#include <type_traits>

#include "kiln/arrays/detail/linear_algebra.hpp"

namespace kiln {

/// A matrix, or a stack of matrices along leading axes.
template <class E>
concept MatricesLike = ArrayLike<E> && E::rank >= 2;

/// The type of `tf32`.
struct Tf32 {};
/// Lets a product round `float` factors to 11 significant bits, where matrix units are faster so. The sums
/// are still floats. It changes nothing for other types.
inline constexpr Tf32 tf32;

/// An expression that is fused into a product. `then` makes it.
template <class F, class... A>
struct Then {
  /// For Kiln's own use.
  F function;
  detail::Pack<std::index_sequence_for<A...>, A...> operands;
};

/// Makes `matmul` give `f(sum, operands...)` for each element. The operands are arrays, expressions and
/// scalars, which broadcast to the product. A sum of 16-bit floats is a `float`, and one of narrow integers
/// has 32 bits.
template <class F, class... A>
auto then(const F& f, const A&... operands) {
  return Then<decltype(detail::device_function(f)), A...>{f, {{operands}...}};
}

/// `into(array)`, `then(f, operands...)` or `tf32`.
template <class O>
concept ProductOption =
    detail::option::kind<O> == detail::option::into || detail::is_then<O> || std::same_as<O, Tf32>;

inline namespace KILN_DETAIL_MODE {

/// The product of two matrices, or of a matrix and a vector in either order. Further leading axes are a stack
/// of matrices, and broadcast.
template <ArrayLike A, ArrayLike B, ProductOption... O>
auto matmul(const Queue& queue, const A& a, const B& b, const O&... options) {
  detail::Require<(A::rank + B::rank > 2 && A::rank > 0 && B::rank > 0),
                  "kiln: matmul takes two matrices, or a matrix and a vector. For two vectors, write dot">
      ranks;
  constexpr int intos = detail::option::count<detail::option::into, O...>,
                thens = (0 + ... + int{detail::is_then<O>});
  detail::Require<(intos <= 1 && thens <= 1), "kiln: give each option once"> once;
  using T = detail::Promoted<A, B>;
  using Sum = detail::ProductSum<T>;
  if constexpr (thens > 0) {
    const auto& then = detail::then_among(options...);
    return detail::multiply_with(queue, a, b, then.function, then.operands, options...);
  } else if constexpr (A::rank == 1 || B::rank == 1) {
    if constexpr (intos > 0) {
      return detail::multiply_with(queue, a, b, detail::Conversion<Sum>{}, detail::Arguments<>{}, options...);
    } else {
      return detail::materialize<T>("matmul", queue,
                                    detail::multiply_vector<detail::Computed<T>>("matmul", queue, a, b));
    }
  } else {
    auto c = detail::product_result<T>(queue, detail::product_shape("matmul", a, b), options...);
    using Out = typename decltype(c)::value_type;
    if constexpr (std::same_as<Out, T> || std::same_as<Out, Sum>) {
      detail::multiply_into<detail::has_tf32<O...>>("matmul", queue, 1, a, b, 0, c);
    } else {
      detail::multiply_then<detail::has_tf32<O...>>(queue, a, b, c, detail::Conversion<Sum>{});
    }
    return c;
  }
}
auto matmul(const ArrayLike auto& a, const ArrayLike auto& b, const ProductOption auto&... options) {
  return kiln::matmul(detail::queue_for("matmul", a, b), a, b, options...);
}

/// `c = alpha * a * b + beta * c`. Leading axes of the factors broadcast to those of `c`.
template <MatricesLike A, MatricesLike B, class T, int Rank, std::same_as<Tf32>... O>
void gemm(const Queue& queue, Coefficient<T> alpha, const A& a, const B& b, Coefficient<T> beta,
          const Array<T, Rank>& c, O... /*tf32*/) {
  using Factor = detail::FactorOf<A, B, T>;
  detail::Require<detail::kind_of<Factor> == detail::kind_of<T>,
                  "kiln: the destination's elements cannot hold the result. Convert it with kiln::astype">
      fits;
  detail::Require<(Rank >= A::rank && Rank >= B::rank), "kiln: a factor has more axes than the destination">
      ranks;
  const auto wide = detail::materialize<Factor>("gemm", queue, c);
  detail::multiply_into<detail::has_tf32<O...>>("gemm", queue, alpha.value, a, b, beta.value, wide);
  if constexpr (!std::is_same_v<Factor, T>) c.assign(queue, wide);
}
template <MatricesLike A, MatricesLike B, class T, int Rank, std::same_as<Tf32>... O>
void gemm(Coefficient<T> alpha, const A& a, const B& b, Coefficient<T> beta, const Array<T, Rank>& c,
          O... options) {
  kiln::gemm(detail::queue_for("gemm", c), alpha, a, b, beta, c, options...);
}

/// `y = alpha * a * x + beta * y`.
template <MatrixLike A, VectorLike X, class T>
void gemv(const Queue& queue, Coefficient<T> alpha, const A& a, const X& x, Coefficient<T> beta,
          const Array<T>& y) {
  detail::check_shape("gemv", y.shape(), Shape(a.extent(0)));
  const auto product =
      detail::multiply_vector<detail::Computed<detail::FactorOf<A, X, T>>>("gemv", queue, a, x);
  detail::assign_elements(detail::Mode{}, {"gemv", &queue}, y,
                          detail::linear_combination(alpha.value, product, beta.value, y));
}
template <MatrixLike A, VectorLike X, class T>
void gemv(Coefficient<T> alpha, const A& a, const X& x, Coefficient<T> beta, const Array<T>& y) {
  kiln::gemv(detail::queue_for("gemv", y), alpha, a, x, beta, y);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln

// Products, triangles and diagonals of matrices. Each function takes an optional leading `Queue`.
#pragma once

#include <type_traits>

#include "kiln/arrays/rearrange.hpp"
#include "kiln/arrays/vectors.hpp"
#include "kiln/loops/parallel_for.hpp"

namespace kiln {

/// The half of a square matrix that is read, with its diagonal.
enum class Triangle : bool { lower, upper };

namespace detail {

template <class E, int Rank>
concept OfRank = ArrayLike<E> && E::rank == Rank;

/// What two factors are multiplied in, for a product that is added to elements of type `T`.
template <class A, class B, class T>
using FactorOf = typename Common<Promoted<A, B>, T>::type;

template <bool upper>
struct KeepTriangle {
  Index offset;

  template <class T>
  T operator()(const T& value, Index diagonal) const {
    return (upper ? diagonal >= offset : diagonal <= offset) ? value : zero<T>();
  }
};

inline namespace KILN_DETAIL_MODE {

/// The array itself if it holds `T`, and otherwise a converted copy.
template <class T, class E>
Array<T, E::rank> materialize_as(Submission& submission, const E& source) {
  if constexpr (std::is_same_v<typename E::value_type, T>) {
    return detail::materialize(submission, source);
  } else {
    return detail::materialize(submission, kiln::astype<T>(source));
  }
}

template <class A, class B, class T, class Sum = typename Product<T>::Sum>
void multiply_into(Submission& submission, const std::type_identity_t<Sum>& alpha, const A& a, const B& b,
                   const std::type_identity_t<Sum>& beta, const Array<T, 2>& c) {
  check_factors(submission.operation(), a.shape(), b.shape());
  check_shape(submission.operation(), c.shape(), Shape(a.extent(0), b.extent(1)));
  use_operands(submission, detail::operands_of(a, b, c));
  // With no terms, the NaNs of the factors cannot reach the result.
  const Slice terms{0, alpha == Sum{} ? 0 : a.extent(1)};
  const Array<T, 2> left = detail::materialize_as<T>(submission, a).slice(Slice{}, terms);
  const Array<T, 2> right = detail::materialize_as<T>(submission, b).slice(terms);
  const Output output(submission, c, detail::operands_of(left, right), Writing::strided,
                      repacking_kernel<T>());
  if (c.empty()) return;
  if (beta != Sum{}) output.preload();
  detail::multiply_matrices<T>(submission, alpha, left, right, beta, output.operand());
  output.commit();
}

/// A product with a vector reads each element of the matrix once, so it is a reduction.
template <class T, class A, class X>
auto multiply_vector(Submission& submission, const A& a, const X& x) {
  using Sum = typename Product<T>::Sum;
  check_factors(submission.operation(), a.shape(), x.shape());
  const auto terms = kiln::map(DotTerm<Sum, false>{}, a, x);
  detail::use(submission, terms);
  const Array<Sum> sums(a.extent(0), submission.queue().device());
  detail::reduce_to_array<Sum>(submission, terms, detail::removal_of("", a.shape(), Axis{1}),
                               rule_from(Sum{}, Add{}), sums);
  return sums;
}

template <class A, ArrayLike B>
auto matmul_of(Submission&& submission, const A& a, const B& b) {
  using T = Promoted<A, B>;
  check_factors(submission.operation(), a.shape(), b.shape());
  use_operands(submission, detail::operands_of(a, b));
  if constexpr (A::rank == 2 && B::rank == 2) {
    Array<T, 2> c({a.extent(0), b.extent(1)}, submission.queue().device());
    detail::multiply_into(submission, 1, a, b, 0, c);
    return c;
  } else if constexpr (A::rank == 2 && B::rank == 1) {
    return detail::materialize_as<T>(submission, detail::multiply_vector<T>(submission, a, b));
  } else {
    static_assert(A::rank == 1 && B::rank == 2, "kiln: matmul takes two matrices, or a matrix and a vector");
    return detail::matmul_of(std::move(submission), detail::materialize(submission, b).transposed(), a);
  }
}

template <bool upper, OfRank<2> E>
auto triangle_of(Submission&& submission, const E& source, Index offset = 0) {
  return detail::evaluate<typename E::value_type>(
      std::move(submission),
      kiln::map(KeepTriangle<upper>{offset}, source, Ramp<2>(source.shape(), {-1, 1})));
}

template <OfRank<1> E>
auto diag_of(Submission&& submission, const E& source, Index offset = 0) {
  detail::use(submission, source);
  Shape<1> size = source.shape();
  extend_shape(submission.operation(), size, size, Shape(offset < 0 ? Negate{}(offset) : offset), 0);
  auto matrix = kiln::zeros<typename E::value_type>(submission.queue(), {size[0], size[0]});
  matrix.diagonal(offset).assign(submission.queue(), source);
  return matrix;
}

template <OfRank<2> E, class... Options>
auto trace_of(Submission&& submission, const E& source, const Options&... options) {
  return detail::sum_of(std::move(submission), detail::materialize(submission, source).diagonal(),
                        options...);
}

template <OfRank<1> A, OfRank<1> B>
auto outer_of(Submission&& submission, const A& a, const B& b) {
  auto products = detail::materialize(submission, a).unsqueezed(1) * b;
  return detail::evaluate<ValueOf<decltype(products)>>(std::move(submission), products);
}

template <OfRank<2> A, OfRank<2> B>
auto kron_of(Submission&& submission, const A& a, const B& b) {
  auto products = detail::materialize(submission, a).unsqueezed(1).unsqueezed(3) *
                  detail::materialize(submission, b).unsqueezed(1);
  return detail::evaluate<ValueOf<decltype(products)>>(std::move(submission), products)
      .reshape({a.extent(0) * b.extent(0), a.extent(1) * b.extent(1)});
}

/// Overwrites `x` with the solution. Halving leaves nearly all of the work to matrix products.
template <class T>
void solve_in_place(Submission& submission, const Array<T, 2>& a, const Array<T, 2>& x, Triangle triangle) {
  constexpr Index most_substituted = 32;
  const Index size = a.extent(0);
  const bool lower = triangle == Triangle::lower;
  if (size <= most_substituted) {
    const auto substitute = [size](Index column, View<const T, 2> factors, View<T, 2> values) {
      for_each_rolled(size, [&](Index i) {
        T rest = values(i, column);
        for (Index k = 0; k < i; ++k) rest = detail::multiply_add(-factors(i, k), values(k, column), rest);
        values(i, column) = rest / factors(i, i);
      });
    };
    return detail::run_loop({submission.operation(), &submission.queue()}, x.extent(1), substitute,
                            lower ? a : a.reversed(0).reversed(1), lower ? x : x.reversed(0));
  }
  const Slice first = lower ? Slice{0, size / 2} : Slice{size / 2, size};
  const Slice second = lower ? Slice{size / 2, size} : Slice{0, size / 2};
  detail::solve_in_place(submission, a.slice(first, first), x.slice(first), triangle);
  detail::multiply_into(submission, -1, a.slice(second, first), x.slice(first), 1, x.slice(second));
  detail::solve_in_place(submission, a.slice(second, second), x.slice(second), triangle);
}

template <OfRank<2> A, ArrayLike B>
auto solve_triangular_of(Submission&& submission, const A& a, const B& b, Triangle triangle) {
  static_assert(B::rank == 1 || B::rank == 2, "kiln: the right-hand side is a vector or a matrix");
  using T = Widened<Inexact<Promoted<A, B>>>;
  check_square(submission.operation(), a.shape());
  check_factors(submission.operation(), a.shape(), b.shape());
  use_operands(submission, detail::operands_of(a, b));
  auto x = detail::evaluate<T>({submission.operation(), &submission.queue()}, b);
  if (!x.empty()) {
    detail::solve_in_place(submission, detail::materialize_as<T>(submission, a), x.reshape({a.extent(0), -1}),
                           triangle);
  }
  return x;
}

/// `factor` times the sums of products of the rows' scaled deviations; and the rows' scaled means.
template <class E, class T = MeanOf<E>>
auto deviation_products(Submission& submission, const E& source, Real<T> factor) {
  const auto means =
      detail::means_in_place(submission, source, detail::removal_of("", source.shape(), Axis{1}));
  const Array<T, 2> centred = detail::materialize(submission, kiln::map(Deviate{}, source, means));
  const Array<T, 2> products({source.extent(0), source.extent(0)}, centred.device());
  if constexpr (Complex<T>) {
    detail::multiply_into(submission, factor, centred, kiln::conj(centred.transposed()), 0, products);
  } else {
    detail::multiply_into(submission, factor, centred, centred.transposed(), 0, products);
  }
  return std::pair{products, means};
}

template <OfRank<2> E>
auto cov_of(Submission&& submission, const E& source, Correction correction = {1}) {
  const auto [products, means] = detail::deviation_products(
      submission, source, 1 / degrees_of_freedom<Real<MeanOf<E>>>(source.extent(1), correction.value));
  return detail::evaluate<MeanOf<E>>(std::move(submission),
                                     kiln::map(Unscale{}, products, means, means.transposed()));
}

template <OfRank<2> E>
auto corrcoef_of(Submission&& submission, const E& source) {
  const auto products = detail::deviation_products(submission, source, 1).first;
  return detail::evaluate<MeanOf<E>>(
      std::move(submission),
      kiln::map(Correlation{}, products, products.diagonal().unsqueezed(1), products.diagonal()));
}

}  // namespace KILN_DETAIL_MODE
}  // namespace detail

inline namespace KILN_DETAIL_MODE {

/// `matmul(a, b)`: the product of two matrices, or of a matrix and a vector in either order.
KILN_DETAIL_OPERATION(matmul, matmul_of)
/// `tril(a, offset = 0)`: a copy with zeros above the diagonal `(i, i + offset)`.
KILN_DETAIL_OPERATION(tril, triangle_of<false>)
/// The same with zeros below it.
KILN_DETAIL_OPERATION(triu, triangle_of<true>)
/// `diag(v, offset = 0)`: a square matrix of zeros with `v` on that diagonal. `a.diagonal()` is the reverse.
KILN_DETAIL_OPERATION(diag, diag_of)
/// The sum of the diagonal, on the host or `into` an array.
KILN_DETAIL_OPERATION(trace, trace_of)
/// `outer(x, y)`: the matrix of `x(i) * y(j)`.
KILN_DETAIL_OPERATION(outer, outer_of)
/// `kron(a, b)`: the Kronecker product of two matrices.
KILN_DETAIL_OPERATION(kron, kron_of)
/// `solve_triangular(a, b, triangle)`: the vector or matrix `x` for which that triangle of `a`, times `x`, is
/// `b`.
KILN_DETAIL_OPERATION(solve_triangular, solve_triangular_of)
/// `cov(a, Correction{1})`: the covariances of the rows, whose columns are the observations.
KILN_DETAIL_OPERATION(cov, cov_of)
/// Their correlation coefficients.
KILN_DETAIL_OPERATION(corrcoef, corrcoef_of)

/// `c = alpha * a * b + beta * c`. If `beta` is 0, the old elements of `c` do not matter.
template <detail::OfRank<2> A, detail::OfRank<2> B, class T>
void gemm(const Queue& queue, Coefficient<T> alpha, const A& a, const B& b, Coefficient<T> beta,
          const Array<T, 2>& c) {
  detail::Submission submission("gemm", &queue);
  using Factor = detail::FactorOf<A, B, T>;
  static_assert(detail::kind_of<Factor> == detail::kind_of<T>,
                "kiln: the destination's elements cannot hold the result. Convert it with kiln::astype");
  if constexpr (std::is_same_v<Factor, T>) {
    detail::multiply_into(submission, alpha.value, a, b, beta.value, c);
  } else {
    const auto wide = detail::materialize_as<Factor>(submission, c);
    detail::multiply_into(submission, alpha.value, a, b, beta.value, wide);
    c.assign(queue, wide);
  }
}
template <detail::OfRank<2> A, detail::OfRank<2> B, class T>
void gemm(Coefficient<T> alpha, const A& a, const B& b, Coefficient<T> beta, const Array<T, 2>& c) {
  kiln::gemm(c.device().default_queue(), alpha, a, b, beta, c);
}

/// `y = alpha * a * x + beta * y`, likewise.
template <detail::OfRank<2> A, detail::OfRank<1> X, class T>
void gemv(const Queue& queue, Coefficient<T> alpha, const A& a, const X& x, Coefficient<T> beta,
          const Array<T>& y) {
  detail::Submission submission("gemv", &queue);
  detail::check_shape("gemv", y.shape(), Shape(a.extent(0)));
  const auto product = detail::multiply_vector<detail::FactorOf<A, X, T>>(submission, a, x);
  const auto result = detail::linear_combination(alpha.value, product, beta.value, y);
  detail::assign_elements(detail::Mode{}, std::move(submission), y, result);
}
template <detail::OfRank<2> A, detail::OfRank<1> X, class T>
void gemv(Coefficient<T> alpha, const A& a, const X& x, Coefficient<T> beta, const Array<T>& y) {
  kiln::gemv(y.device().default_queue(), alpha, a, x, beta, y);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln

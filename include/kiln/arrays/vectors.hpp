// Level 1 of linear algebra: dot products, norms and updates. They take arrays of any rank, and an optional
// leading `Queue`.
#pragma once

#include "kiln/arrays/detail/linear_algebra.hpp"

namespace kiln::inline KILN_DETAIL_MODE {

/// The sum of the products of two arrays of one shape, widened as by `sum`. `matmul` multiplies matrices.
auto dot(const ArrayLike auto& a, const ArrayLike auto& b, const ReductionOption auto&... options) {
  const auto terms = detail::dot_terms<false>("dot", a, b);
  return detail::reduce_with("dot", terms, detail::adding<detail::SumOf<decltype(terms)>>(), options...);
}
auto dot(const Queue& queue, const ArrayLike auto& a, const ArrayLike auto& b,
         const ReductionOption auto&... options) {
  return kiln::dot(a, b, options..., queue);
}

/// The same with the conjugate of `a`.
auto vdot(const ArrayLike auto& a, const ArrayLike auto& b, const ReductionOption auto&... options) {
  const auto terms = detail::dot_terms<true>("vdot", a, b);
  return detail::reduce_with("vdot", terms, detail::adding<detail::SumOf<decltype(terms)>>(), options...);
}
auto vdot(const Queue& queue, const ArrayLike auto& a, const ArrayLike auto& b,
          const ReductionOption auto&... options) {
  return kiln::vdot(a, b, options..., queue);
}

/// The root of the sum of the squared magnitudes. It overflows only if the result does.
template <ArrayLike E, ReductionOption... Options>
auto norm(const E& a, const Options&... options) {
  detail::Require<detail::option::count<detail::option::number, Options...> == 0,
                  "kiln: norm takes no order: write norm, norm_1 or norm_inf. Write an axis as Axis{1}">
      no_order;
  using Squares = detail::ScaledSquares<detail::Real<detail::MeanOf<E>>>;
  return detail::reduce_with("norm", a, detail::adding<Squares>(detail::Norm{}), options...);
}
auto norm(const Queue& queue, const ArrayLike auto& a, const ReductionOption auto&... options) {
  return kiln::norm(a, options..., queue);
}

/// The sum of the magnitudes.
template <ArrayLike E>
auto norm_1(const E& a, const ReductionOption auto&... options) {
  using T = detail::SumOf<E>;
  return detail::reduce_with("norm_1", kiln::abs(kiln::astype<T>(a)), detail::adding<detail::Real<T>>(),
                             options...);
}
auto norm_1(const Queue& queue, const ArrayLike auto& a, const ReductionOption auto&... options) {
  return kiln::norm_1(a, options..., queue);
}

/// The largest magnitude, or 0.
template <ArrayLike E>
auto norm_inf(const E& a, const ReductionOption auto&... options) {
  using T = detail::SumOf<E>;
  return detail::reduce_with("norm_inf", kiln::abs(kiln::astype<T>(a)),
                             detail::rule_from(detail::Real<T>{0}, maximum), options...);
}
auto norm_inf(const Queue& queue, const ArrayLike auto& a, const ReductionOption auto&... options) {
  return kiln::norm_inf(a, options..., queue);
}

/// A new array of the elements divided by their norm.
template <ArrayLike E>
auto normalize(const Queue& queue, const E& a) {
  using T = detail::MeanOf<E>;
  Array<detail::Inexact<typename E::value_type>, E::rank> result(a.shape(), queue.device());
  if (detail::by_rule<detail::Operation::normalize>(queue, a, result)) return result;
  const auto rule = detail::adding<detail::ScaledSquares<detail::Real<T>>>(detail::ScaledNorm{});
  const auto norm = detail::reduce_with("normalize", a, rule, keepdims, queue);
  detail::assign_elements(detail::Mode{}, {"normalize", &queue}, result,
                          kiln::map(detail::DivideByNorm<T>{}, a, norm));
  return result;
}
auto normalize(const ArrayLike auto& a) { return kiln::normalize(detail::queue_for("normalize", a), a); }

/// `y = alpha * x + y`.
template <class T, int Rank>
void axpy(const Queue& queue, Coefficient<T> alpha, const ArrayLike auto& x, const Array<T, Rank>& y) {
  detail::check_same_shape("axpy", x.shape(), y.shape());
  detail::assign_elements(detail::Mode{}, {"axpy", &queue}, y,
                          detail::linear_combination(alpha.value, x, 1, y));
}
template <class T, int Rank>
void axpy(Coefficient<T> alpha, const ArrayLike auto& x, const Array<T, Rank>& y) {
  kiln::axpy(detail::queue_for("axpy", y), alpha, x, y);
}

/// `y = alpha * x + beta * y`.
template <class T, int Rank>
void axpby(const Queue& queue, Coefficient<T> alpha, const ArrayLike auto& x, Coefficient<T> beta,
           const Array<T, Rank>& y) {
  detail::check_same_shape("axpby", x.shape(), y.shape());
  detail::assign_elements(detail::Mode{}, {"axpby", &queue}, y,
                          detail::linear_combination(alpha.value, x, beta.value, y));
}
template <class T, int Rank>
void axpby(Coefficient<T> alpha, const ArrayLike auto& x, Coefficient<T> beta, const Array<T, Rank>& y) {
  kiln::axpby(detail::queue_for("axpby", y), alpha, x, beta, y);
}

/// Exchanges the elements of two arrays of one shape.
template <class T, int Rank>
void swap_elements(const Queue& queue, const Array<T, Rank>& x, const Array<T, Rank>& y) {
  detail::update_pair("swap_elements", queue, x, y, detail::Exchange{});
}
template <class T, int Rank>
void swap_elements(const Array<T, Rank>& x, const Array<T, Rank>& y) {
  kiln::swap_elements(detail::queue_for("swap_elements", x, y), x, y);
}

/// The plane rotation `(x, y) = (c * x + s * y, c * y - conj(s) * x)`.
template <class T, int Rank>
void rotate(const Queue& queue, const Array<T, Rank>& x, const Array<T, Rank>& y, Coefficient<T> c,
            Coefficient<T> s) {
  const auto back = detail::Negate{}(detail::Conjugate{}(s.value));
  detail::update_pair("rotate", queue, x, y, detail::Rotation<T>{{c.value, s.value}, {back, c.value}});
}
template <class T, int Rank>
void rotate(const Array<T, Rank>& x, const Array<T, Rank>& y, Coefficient<T> c, Coefficient<T> s) {
  kiln::rotate(detail::queue_for("rotate", x, y), x, y, c, s);
}

/// The reflection `(x, y) = (c * x + s * y, conj(s) * x - c * y)`.
template <class T, int Rank>
void reflect(const Queue& queue, const Array<T, Rank>& x, const Array<T, Rank>& y, Coefficient<T> c,
             Coefficient<T> s) {
  const detail::Rotation<T> reflection{{c.value, s.value},
                                       {detail::Conjugate{}(s.value), detail::Negate{}(c.value)}};
  detail::update_pair("reflect", queue, x, y, reflection);
}
template <class T, int Rank>
void reflect(const Array<T, Rank>& x, const Array<T, Rank>& y, Coefficient<T> c, Coefficient<T> s) {
  kiln::reflect(detail::queue_for("reflect", x, y), x, y, c, s);
}

}  // namespace kiln::inline KILN_DETAIL_MODE

// Level 1 of linear algebra: dot products, norms and updates. They take arrays of any rank, and an optional
// leading `Queue`.
#pragma once

#include <concepts>
#include <type_traits>

#include "kiln/arrays/coefficient.hpp"
#include "kiln/arrays/statistics.hpp"
#include "kiln/detail/algorithms/product.hpp"

namespace kiln {
namespace detail {

template <class T, bool conjugate>
struct DotTerm {
  T operator()(const auto& a, const auto& b) const {
    const auto first = static_cast<T>(a);
    return detail::multiply_add(conjugate ? Conjugate{}(first) : first, static_cast<T>(b), T{});
  }
};

/// The expression `alpha * x + beta * y`, for a result that goes to `y`.
template <class X, class T, int Rank>
auto linear_combination(const Computed<T>& alpha, const X& x, const Computed<T>& beta,
                        const Array<T, Rank>& y) {
  static_assert(kind_of<ValueOf<X>> <= kind_of<T>,
                "kiln: the destination's elements cannot hold the result. Convert it with kiln::astype");
  using Sum = Computed<Promoted<X, Array<T>>>;
  return kiln::map(LinearCombination<Sum>{static_cast<Sum>(alpha), static_cast<Sum>(beta)}, x, y);
}

inline namespace KILN_DETAIL_MODE {

template <bool conjugate, class A, ArrayLike B, class... Options>
auto dot_of(Submission&& submission, const A& a, const B& b, const Options&... options) {
  check_same_shape(submission.operation(), a.shape(), b.shape());
  return detail::sum_of(std::move(submission), kiln::map(DotTerm<Widened<Promoted<A, B>>, conjugate>{}, a, b),
                        options...);
}

template <class E, class... Options>
auto norm_of(Submission&& submission, const E& source, const Options&... options) {
  return detail::reduce_with(std::move(submission), source, adding<ScaledSquares<Real<MeanOf<E>>>>(Norm{}),
                             options...);
}

template <class E, class... Options>
auto norm_1_of(Submission&& submission, const E& source, const Options&... options) {
  return detail::sum_of(std::move(submission), kiln::abs(kiln::astype<SumOf<E>>(source)), options...);
}

template <class E, class... Options>
auto norm_inf_of(Submission&& submission, const E& source, const Options&... options) {
  return detail::reduce_of(std::move(submission), kiln::abs(kiln::astype<SumOf<E>>(source)),
                           Real<SumOf<E>>{0}, maximum, options...);
}

template <class E>
auto normalize_of(Submission&& submission, const E& source) {
  detail::use(submission, source);
  using R = Real<MeanOf<E>>;
  const Array<Scaled<R>, 0> norm({}, submission.queue().device());
  detail::reduce_with({submission.operation(), &submission.queue()}, source,
                      adding<ScaledSquares<R>>(ScaledNorm{}), kiln::into(norm));
  return detail::evaluate<Inexact<typename E::value_type>>(
      std::move(submission), kiln::map(DivideByNorm<MeanOf<E>>{}, source, norm));
}

/// Gives two arrays new values that are each computed from both old ones.
template <class T, int Rank, class NewX, class NewY>
void update_pair(Submission&& submission, const Array<T, Rank>& x, const NewX& new_x, const Array<T, Rank>& y,
                 const NewY& new_y) {
  check_same_shape(submission.operation(), x.shape(), y.shape());
  submission(x);
  submission(y);
  const auto held = detail::evaluate<T>({submission.operation(), &submission.queue()}, new_x);
  assign_elements(Mode{}, {submission.operation(), &submission.queue()}, y, new_y);
  assign_elements(Mode{}, std::move(submission), x, held);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace detail

inline namespace KILN_DETAIL_MODE {

// These take the options of a reduction: `Axis`, `Axes` and `into`.

/// `dot(a, b)`: the sum of the products of two arrays of one shape, widened as by `sum`.
KILN_DETAIL_OPERATION(dot, dot_of<false>)
/// The same with the conjugate of `a`.
KILN_DETAIL_OPERATION(vdot, dot_of<true>)
/// The root of the sum of the squared magnitudes. It overflows only if the result does.
KILN_DETAIL_OPERATION(norm, norm_of)
/// The sum of the magnitudes.
KILN_DETAIL_OPERATION(norm_1, norm_1_of)
/// The largest magnitude, or 0 if there is none.
KILN_DETAIL_OPERATION(norm_inf, norm_inf_of)

/// A new array of the elements divided by their norm.
KILN_DETAIL_OPERATION(normalize, normalize_of)

/// `y = alpha * x + y`.
template <ArrayLike X, class T, int Rank>
void axpy(const Queue& queue, Coefficient<T> alpha, const X& x, const Array<T, Rank>& y) {
  detail::check_same_shape("axpy", x.shape(), y.shape());
  detail::assign_elements(detail::Mode{}, {"axpy", &queue}, y,
                          detail::linear_combination(alpha.value, x, 1, y));
}
template <ArrayLike X, class T, int Rank>
void axpy(Coefficient<T> alpha, const X& x, const Array<T, Rank>& y) {
  kiln::axpy(y.device().default_queue(), alpha, x, y);
}

/// `y = alpha * x + beta * y`.
template <ArrayLike X, class T, int Rank>
void axpby(const Queue& queue, Coefficient<T> alpha, const X& x, Coefficient<T> beta,
           const Array<T, Rank>& y) {
  detail::check_same_shape("axpby", x.shape(), y.shape());
  detail::assign_elements(detail::Mode{}, {"axpby", &queue}, y,
                          detail::linear_combination(alpha.value, x, beta.value, y));
}
template <ArrayLike X, class T, int Rank>
void axpby(Coefficient<T> alpha, const X& x, Coefficient<T> beta, const Array<T, Rank>& y) {
  kiln::axpby(y.device().default_queue(), alpha, x, beta, y);
}

/// Exchanges the elements of two arrays of one shape.
template <class T, int Rank>
void swap_elements(const Queue& queue, const Array<T, Rank>& x, const Array<T, Rank>& y) {
  detail::update_pair({"swap_elements", &queue}, x, y, y, x);
}
template <class T, int Rank>
void swap_elements(const Array<T, Rank>& x, const Array<T, Rank>& y) {
  kiln::swap_elements(x.device().default_queue(), x, y);
}

/// The plane rotation `(x, y) = (c * x + s * y, c * y - conj(s) * x)`.
template <class T, int Rank>
void rotate(const Queue& queue, const Array<T, Rank>& x, const Array<T, Rank>& y, Coefficient<T> c,
            Coefficient<T> s) {
  detail::check_same_shape("rotate", x.shape(), y.shape());
  detail::update_pair(
      {"rotate", &queue}, x, detail::linear_combination(c.value, x, s.value, y), y,
      detail::linear_combination(detail::Negate{}(detail::Conjugate{}(s.value)), x, c.value, y));
}
template <class T, int Rank>
void rotate(const Array<T, Rank>& x, const Array<T, Rank>& y, Coefficient<T> c, Coefficient<T> s) {
  kiln::rotate(x.device().default_queue(), x, y, c, s);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln

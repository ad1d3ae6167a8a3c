// Level 1 of linear algebra: dot products, norms and updates. They take arrays of any rank, and an optional
// leading `Queue`.
#pragma once

#include <concepts>
#include <type_traits>

#include "kiln/arrays/statistics.hpp"
#include "kiln/detail/algorithms/product/multiplying.hpp"

namespace kiln {
namespace detail {

/// Squares in three ranges of magnitude, each scaled so that none overflows or vanishes (Blue, 1978).
template <class R>
struct ScaledSquares {
  static constexpr bool wide = std::same_as<R, double>;
  static constexpr R small_limit = static_cast<R>(wide ? 0x1p-511 : 0x1p-63);
  static constexpr R large_limit = static_cast<R>(wide ? 0x1p486 : 0x1p44);
  static constexpr R small_scale = static_cast<R>(wide ? 0x1p537 : 0x1p86);
  static constexpr R large_scale = static_cast<R>(wide ? 0x1p-538 : 0x1p-84);

  R small = 0, medium = 0, large = 0;

  ScaledSquares() = default;
  template <Number T>
  explicit ScaledSquares(const T& value) {
    add(static_cast<R>(Component<false>{}(value)));
    if constexpr (Complex<T>) add(value.imag());
  }

  void add(R value) {
    const R size = abs_of{}(value);
    const bool is_small = size < small_limit;
    const bool is_large = size > large_limit;
    const R scaled = size * (is_small ? small_scale : is_large ? large_scale : 1);
    small += is_small ? scaled * scaled : 0;
    large += is_large ? scaled * scaled : 0;
    medium += is_small || is_large ? 0 : scaled * scaled;
  }

  friend ScaledSquares operator+(ScaledSquares a, const ScaledSquares& b) {
    a.small += b.small;
    a.medium += b.medium;
    a.large += b.large;
    return a;
  }
};

struct RootOfSquares {
  template <class R>
  R operator()(const ScaledSquares<R>& sums, Index /*terms*/) const {
    if (is_nan(sums.medium)) return sums.medium;
    const R outer = sums.large > 0 ? sqrt_of{}(sums.large) * (1 / sums.large_scale)
                                   : sqrt_of{}(sums.small) * (1 / sums.small_scale);
    return hypot_of{}(outer, sqrt_of{}(sums.medium));
  }
};

template <class T, bool conjugate>
struct DotTerm {
  T operator()(const auto& a, const auto& b) const {
    const auto first = static_cast<T>(a);
    return Product<T>::multiply_add(conjugate ? Conjugate{}(first) : first, static_cast<T>(b), T{});
  }
};

inline namespace KILN_DETAIL_MODE {

template <bool conjugate, class A, ArrayLike B, class... Options>
auto dot_of(Submission&& submission, const A& a, const B& b, const Options&... options) {
  check_same_shape(submission.operation(), a.shape(), b.shape());
  return detail::sum_of(std::move(submission), kiln::map(DotTerm<Widened<Promoted<A, B>>, conjugate>{}, a, b),
                        options...);
}

template <class E, class... Options>
auto norm_of(Submission&& submission, const E& source, const Options&... options) {
  using Sums = ScaledSquares<Real<MeanOf<E>>>;
  return detail::reduce_with(std::move(submission), source,
                             Rule<Sums, Plus, RootOfSquares>{Partial<Sums>(Sums{}), {}}, options...);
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
  const Array<Real<MeanOf<E>>, 0> length({}, submission.queue().device());
  detail::norm_of({submission.operation(), &submission.queue()}, source, kiln::into(length));
  return detail::evaluate<Inexact<typename E::value_type>>(std::move(submission),
                                                           kiln::astype<MeanOf<E>>(source) / length);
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
void axpy(const Queue& queue, const std::type_identity_t<T>& alpha, const X& x, const Array<T, Rank>& y) {
  detail::check_same_shape("axpy", x.shape(), y.shape());
  detail::assign_elements(detail::Mode{}, {"axpy", &queue}, y, alpha * x + y);
}
template <ArrayLike X, class T, int Rank>
void axpy(const std::type_identity_t<T>& alpha, const X& x, const Array<T, Rank>& y) {
  kiln::axpy(y.device().default_queue(), alpha, x, y);
}

/// `y = alpha * x + beta * y`.
template <ArrayLike X, class T, int Rank>
void axpby(const Queue& queue, const std::type_identity_t<T>& alpha, const X& x,
           const std::type_identity_t<T>& beta, const Array<T, Rank>& y) {
  detail::check_same_shape("axpby", x.shape(), y.shape());
  detail::assign_elements(detail::Mode{}, {"axpby", &queue}, y, alpha * x + beta * y);
}
template <ArrayLike X, class T, int Rank>
void axpby(const std::type_identity_t<T>& alpha, const X& x, const std::type_identity_t<T>& beta,
           const Array<T, Rank>& y) {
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
void rotate(const Queue& queue, const Array<T, Rank>& x, const Array<T, Rank>& y,
            const std::type_identity_t<T>& c, const std::type_identity_t<T>& s) {
  detail::check_same_shape("rotate", x.shape(), y.shape());
  detail::update_pair({"rotate", &queue}, x, c * x + s * y, y,
                      c * y + detail::Negate{}(detail::Conjugate{}(s)) * x);
}
template <class T, int Rank>
void rotate(const Array<T, Rank>& x, const Array<T, Rank>& y, const std::type_identity_t<T>& c,
            const std::type_identity_t<T>& s) {
  kiln::rotate(x.device().default_queue(), x, y, c, s);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln

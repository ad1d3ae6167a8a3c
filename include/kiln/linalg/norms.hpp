// Norms of vectors and matrices, and condition numbers.
#pragma once

#include <limits>

#include "kiln/arrays/math.hpp"
#include "kiln/arrays/vectors.hpp"
#include "kiln/linalg/detail/lu.hpp"
#include "kiln/linalg/rank.hpp"

namespace kiln {

/// A norm of matrices. It is a template argument, so that only the one asked for is compiled.
enum class MatrixNorm : std::uint8_t {
  /// The root of the sum of the squared magnitudes.
  frobenius,
  /// The sum of the singular values.
  nuclear,
  /// The greatest sum of the magnitudes of a column, and the least.
  one,
  minus_one,
  /// The greatest singular value, and the least.
  two,
  minus_two,
  /// The greatest sum of the magnitudes of a row, and the least.
  infinity,
  minus_infinity,
};

namespace detail::linalg {

/// A term of a norm of any order, relative to the magnitude that would be the first to leave the range.
template <class R>
struct RelativePower {
  R operator()(R size, R extreme) const {
    if (order == 0) return size != 0 ? 1 : 0;
    return size == extreme ? 1 : std::pow(size / extreme, order);
  }

  R order;
};

template <class R>
struct RelativeRoot {
  R operator()(R sum, R extreme) const { return order == 0 ? sum : extreme * std::pow(sum, 1 / order); }

  R order;
};

/// The ratio of two norms, which is infinite where NumPy's `cond` is.
struct Conditioning {
  template <class R>
  R operator()(R top, R bottom) const {
    return bottom == 0 ? std::numeric_limits<R>::infinity() : top / bottom;
  }
};

inline namespace KILN_DETAIL_MODE {

template <MatrixNorm kind, class T, int Rank>
Array<Real<T>, Rank - 2> norms(const char* operation, const Queue& queue, const Array<T, Rank>& a) {
  const auto extreme = [&](const auto& sizes) {
    if constexpr (kind == MatrixNorm::minus_one || kind == MatrixNorm::minus_two ||
                  kind == MatrixNorm::minus_infinity) {
      return kiln::min(queue, sizes, Axis{-1});
    } else {
      return kiln::norm_inf(queue, sizes, Axis{-1});
    }
  };
  if constexpr (kind == MatrixNorm::frobenius) {
    return kiln::norm(queue, a, Axes{-2, -1});
  } else if constexpr (kind == MatrixNorm::nuclear) {
    return kiln::sum(queue, linalg::singular_values(operation, queue, a), Axis{-1});
  } else if constexpr (kind == MatrixNorm::two || kind == MatrixNorm::minus_two) {
    return extreme(linalg::singular_values(operation, queue, a));
  } else {
    return extreme(
        kiln::norm_1(queue, a, Axis{kind == MatrixNorm::one || kind == MatrixNorm::minus_one ? -2 : -1}));
  }
}

}  // namespace KILN_DETAIL_MODE
}  // namespace detail::linalg

inline namespace KILN_DETAIL_MODE {

/// The `MatrixNorm` of each matrix. That of a single matrix is a number on the host, for which it waits.
template <MatrixNorm kind = MatrixNorm::frobenius, ArrayLike A>
[[nodiscard]] auto matrix_norm(const Queue& queue, const A& a) {
  using namespace detail::linalg;
  return per_matrix(queue,
                    norms<kind>("matrix_norm", queue, matrices_of<Solved<A>>("matrix_norm", queue, a)));
}
template <MatrixNorm kind = MatrixNorm::frobenius>
[[nodiscard]] auto matrix_norm(const ArrayLike auto& a) {
  return kiln::matrix_norm<kind>(detail::queue_for("matrix_norm", a), a);
}

/// The same times the norm of the inverse, which is infinite for a singular matrix. Only `MatrixNorm::two`
/// and `MatrixNorm::minus_two` take matrices that are not square.
template <MatrixNorm kind = MatrixNorm::two, ArrayLike A>
[[nodiscard]] auto cond(const Queue& queue, const A& a) {
  using namespace detail::linalg;
  using R = detail::Real<Solved<A>>;
  const auto matrices = matrices_of<Solved<A>>("cond", queue, a);
  detail::check_between("cond", "the lesser extent of the matrix", smaller(a.extent(-2), a.extent(-1)), 1);
  if constexpr (kind != MatrixNorm::two && kind != MatrixNorm::minus_two)
    check_square_matrices("cond", a.shape());
  if constexpr (kind == MatrixNorm::two || kind == MatrixNorm::minus_two) {
    const auto s = kiln::moveaxis(singular_values("cond", queue, matrices), -1, 0);
    const auto most = s.slice(0), least = s.slice(s.extent(0) - 1);
    const bool is_two = kind == MatrixNorm::two;
    return per_matrix(queue, kiln::map(queue, Conditioning{}, is_two ? most : least, is_two ? least : most));
  } else if constexpr (kind == MatrixNorm::nuclear) {
    const auto s = singular_values("cond", queue, matrices);
    const auto sums = kiln::sum(queue, s, Axis{-1}, keepdims);
    return per_matrix(queue, kiln::sum(queue, kiln::map(Conditioning{}, sums, s), Axis{-1}));
  } else {
    const auto marks = for_each_matrix<int>(matrices);
    const auto inverses = invert_or_mark("cond", queue, matrices, marks);
    const auto products = norms<kind>("cond", queue, matrices) * norms<kind>("cond", queue, inverses);
    return per_matrix(queue,
                      kiln::copy(queue, kiln::where(marks, std::numeric_limits<R>::infinity(), products)));
  }
}
template <MatrixNorm kind = MatrixNorm::two>
[[nodiscard]] auto cond(const ArrayLike auto& a) {
  return kiln::cond<kind>(detail::queue_for("cond", a), a);
}

/// The norm of any `order`, of all elements or along an `Axis` or `Axes`, with `keepdims` as for `sum`. An
/// order of 0 counts the elements that are not zero, and an infinite one gives the greatest or the least
/// magnitude. With no order it is `norm`.
template <ArrayLike E, ReductionOption... Options>
[[nodiscard]] auto vector_norm(const Queue& queue, const E& a, double order, const Options&... options) {
  namespace option = detail::option;
  using R = detail::Real<detail::MeanOf<E>>;
  detail::Require<option::count<option::into, Options...> == 0, "kiln: vector_norm takes no into(..)">
      no_into;
  const auto sizes = kiln::abs(kiln::astype<detail::MeanOf<E>>(a));
  const auto reduced = [&](const auto& terms, const auto& rule) {
    return detail::reduce_with("vector_norm", terms, rule,
                               option::find<option::axis | option::axes>(options..., detail::AllAxes{}),
                               keepdims, queue);
  };
  constexpr R infinity = std::numeric_limits<R>::infinity();
  const auto power = static_cast<R>(order);
  auto result = order < 0 ? reduced(sizes, detail::rule_from(infinity, minimum))
                          : reduced(sizes, detail::rule_from(R{0}, maximum));
  if (power != infinity && power != -infinity) {
    const auto sums =
        reduced(kiln::map(detail::linalg::RelativePower<R>{power}, sizes, result), detail::adding<R>());
    result = kiln::map(queue, detail::linalg::RelativeRoot<R>{power}, sums, result);
  }
  if constexpr (option::count<option::keepdims, Options...> > 0) {
    return result;
  } else if constexpr (option::count<option::axis | option::axes, Options...> > 0) {
    return kiln::squeeze(result, option::find<option::axis | option::axes>(options...));
  } else {
    return result.reshape(Shape<0>{}).get(queue);
  }
}
[[nodiscard]] auto vector_norm(const ArrayLike auto& a, double order,
                               const ReductionOption auto&... options) {
  return kiln::vector_norm(detail::queue_for("vector_norm", a), a, order, options...);
}
template <ReductionOption... Options>
  requires(detail::option::count<detail::option::number, Options...> == 0)
[[nodiscard]] auto vector_norm(const Queue& queue, const ArrayLike auto& a, const Options&... options) {
  return kiln::norm(queue, a, options...);
}
template <ReductionOption... Options>
  requires(detail::option::count<detail::option::number, Options...> == 0)
[[nodiscard]] auto vector_norm(const ArrayLike auto& a, const Options&... options) {
  return kiln::norm(a, options...);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln

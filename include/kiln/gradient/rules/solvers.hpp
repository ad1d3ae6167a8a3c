// The rules of the solvers of <kiln/linalg.hpp>, after Giles, "Collected Matrix Derivative Results for
// Forward and Reverse Mode Algorithmic Differentiation", 2008.
//
// Each is handed the solvers that it needs, so that a gradient without them need not read that header.
#pragma once

#include "kiln/gradient/rules/products.hpp"

namespace kiln::detail {

/// Scales each element of a matrix by where it lies: below the diagonal, on it or above it.
template <class R>
struct TriangleWeights {
  R below, on, above;

  template <class T>
  R operator()(const T& /*element*/, Index diagonal) const {
    return diagonal < 0 ? below : diagonal == 0 ? on : above;
  }
};

/// The same as a function of expressions. An element with no weight may be anything.
template <class R>
struct WeighTriangles : TriangleWeights<R> {
  template <class T>
  T operator()(const T& element, Index diagonal) const {
    const R weight = TriangleWeights<R>::operator()(element, diagonal);
    return weight == 0 ? T{} : element * weight;
  }
};

template <std::size_t k, class R, class T>
R slope(const WeighTriangles<R>& f, const T& /*y*/, const T& element, Index diagonal) {
  return f.TriangleWeights<R>::operator()(element, diagonal);
}

template <class T, int Rank>
auto weigh_triangles(const char* operation, const Array<T, Rank>& a,
                     const TriangleWeights<Real<T>>& weights) {
  return detail::express(operation, WeighTriangles<Real<T>>{weights}, a,
                         Ramp<2>({a.extent(-2), a.extent(-1)}, {-1, 1}));
}

/// Gives `result`, which is a constant, the derivatives of `model`.
template <class T, int Rank>
void copy_derivatives(const char* operation, const Array<T, Rank>& result, const Array<T, Rank>& model) {
  Step step(operation);
  const auto in = step.input(model);
  const auto out = step.output(result);
  step.finish([=](Pass& pass) { pass.pass_on(out, in); }, [=](Pass& pass) { pass.pass_on(in, out); });
}

inline namespace KILN_DETAIL_MODE {

/// The conjugate transposes, with their derivatives.
template <class T, int Rank>
Array<T, Rank> adjoint_of(const char* operation, const Array<T, Rank>& a) {
  if constexpr (Complex<T>) {
    return detail::copy_of(operation, a.device().default_queue(), kiln::conj(kiln::matrix_transpose(a)));
  } else {
    return kiln::matrix_transpose(a);
  }
}

/// `solve(a, b, is_adjoint)` with derivatives. With `is_adjoint`, it is given the adjoints of the matrices.
template <class T, int A, int B, class Solve>
Array<T, highest_rank<A, B>> solution_of(const char* operation, const Array<T, A>& a, const Array<T, B>& b,
                                         const Solve& solve) {
  using Solution = Array<T, highest_rank<A, B>>;
  Step step(operation);
  const auto matrices = step.input(a);
  const auto sides = step.input(b);
  const auto kept_a = step.keep(a);
  Solution x = solve(a, b, false);
  const auto kept_x = matrices.is_active() ? step.keep(x) : decltype(step.keep(x)){};
  const auto out = step.output(x);
  const auto minus_product = [operation](const auto& left, const auto& right, const auto& sum, int kept) {
    detail::multiply_into(operation, sum.device().default_queue(), -1, left, right,
                          static_cast<Real<T>>(kept), sum);
    return sum;
  };
  step.finish(
      [=](Pass& pass) {
        const Solution rest = detail::values_of(operation, pass.derivative(sides).broadcast_to(out.shape));
        if (matrices.is_active()) minus_product(pass.derivative(matrices), pass.value(kept_x), rest, 1);
        const Solution tangents = solve(pass.value(kept_a), rest, false);
        pass.pass_on(out, tangents.buffer(), tangents.elements());
      },
      [=](Pass& pass) {
        const Solution share =
            solve(detail::adjoint_of(operation, pass.value(kept_a)), pass.derivative(out), true);
        if (sides.is_active()) detail::add_share(operation, pass, sides, share);
        if (!matrices.is_active()) return;
        const auto right = detail::adjoint_of(operation, pass.value(kept_x));
        const Solution product(detail::product_shape(operation, share, right), share.device());
        detail::add_share(operation, pass, matrices, minus_product(share, right, product, 0));
      });
  return x;
}

template <class T, int A, int B, class Solve, int Rank>
bool apply_rule(RuleOf<Operation::solve> /*rule*/, const char* operation, const Array<T, A>& a,
                const Array<T, B>& b, const Solve& solve, Array<T, Rank>* x) {
  if (x->empty() || !detail::any_varies(a, b)) return false;
  *x = detail::solution_of(operation, a, b,
                           [solve](const auto& left, const auto& sides, bool) { return solve(left, sides); });
  return true;
}

/// `solve(a, b, form)` solves with the triangle that `form` describes.
template <class T, int A, int B, class Form, class Solve, int Rank>
bool apply_rule(RuleOf<Operation::solve_triangular> /*rule*/, const char* operation, const Array<T, A>& a,
                const Array<T, B>& b, Form form, bool then_adjoint, const Solve& solve, Array<T, Rank>* x) {
  if (x->empty() || !detail::any_varies(a, b)) return false;
  // The elements that are not read get no derivative.
  Array<T, A> triangle = a;
  if (is_differentiated(a)) {
    const Real<T> upper = form.upper ? 1 : 0, diagonal = form.unit_diagonal ? 0 : 1;
    triangle = detail::copy_of(operation, a.device().default_queue(),
                               detail::weigh_triangles(operation, a, {1 - upper, diagonal, upper}));
  }
  if (std::exchange(form.conjugate, false))
    triangle = kiln::matrix_transpose(detail::adjoint_of(operation, triangle));
  const auto solver = [=](bool is_flipped) {
    return [=](const auto& left, const auto& sides, bool is_adjoint) {
      Form own = form;
      own.upper = form.upper != (is_flipped != is_adjoint);
      return solve(left, sides, own);
    };
  };
  *x = detail::solution_of(operation, triangle, b, solver(false));
  if (then_adjoint)
    *x = detail::solution_of(operation, detail::adjoint_of(operation, triangle), *x, solver(true));
  return true;
}

/// The inverse `y` changes by `-y * da * y`.
template <class T, int Rank, class Invert>
bool apply_rule(RuleOf<Operation::inverse> /*rule*/, const char* operation, const Array<T, Rank>& a,
                const Invert& invert, Array<T, Rank>* y) {
  if (a.empty() || !detail::any_varies(a)) return false;
  Step step(operation);
  const auto in = step.input(a);
  *y = invert(a);
  const auto kept = step.keep(*y);
  const auto out = step.output(*y);
  const auto between = [operation](const Array<T, Rank>& outer, const Array<T, Rank>& inner,
                                   const Array<T, Rank>& to) {
    detail::multiply_into(operation, to.device().default_queue(), -1,
                          detail::product_of(operation, outer, inner), outer, 0, to);
    return to;
  };
  step.finish([=](Pass& pass) { between(pass.value(kept), pass.derivative(in), pass.derivative(out)); },
              [=](Pass& pass) {
                const Array<T, Rank> g = pass.derivative(out);
                detail::add_share(operation, pass, in,
                                  between(detail::adjoint_of(operation, pass.value(kept)), g,
                                          Array<T, Rank>(g.shape(), g.device())));
              });
  return true;
}

/// The logarithm of a determinant changes by the trace of `inv(a) * da`. With `logarithms`, `values` are the
/// signs.
template <class T, int Rank, class Invert>
bool apply_rule(RuleOf<Operation::determinant> /*rule*/, const char* operation, const Array<T, Rank>& a,
                const Invert& invert, const std::function<void()>& work, const Array<T, Rank - 2>& values,
                const Array<Real<T>, Rank - 2>* logarithms) {
  if (a.empty() || !detail::any_varies(a)) return false;
  const Submission submission(operation, &a.device().default_queue());
  const Array<T, Rank> weights = [&] {
    const Pause pause;
    work();
    return kiln::matrix_transpose(invert(a));
  }();
  const auto times = [](const auto& /*term*/, const T& weight) { return weight; };
  const Weighted<decltype(times), false> weighted{};
  // Only its derivative matters.
  const Array<T, Rank - 2> trace = kiln::zeros<T>(submission.queue(), values.shape());
  Reduced<T, Rank>{submission, a.shape(), trace.unsqueezed(-1).unsqueezed(-1)}.follow(
      detail::express(operation, weighted, a, weights));
  const auto follow = [&]<class Y>(const Array<Y, Rank - 2>& result, const auto& model) {
    detail::differentiate_as<Y, Rank - 2, false>(operation, model, result.shape(), result);
  };
  if (logarithms == nullptr) {
    follow(values, detail::express(operation, weighted, trace, values));
  } else {
    follow(*logarithms, trace);
    if constexpr (Complex<T>)
      follow(values, detail::express(operation, weighted, trace - kiln::real(trace), values));
  }
  return true;
}

/// The lower factor `l` changes by `l` times the lower triangle of `inv(l) * da * adjoint(inv(l))`, with half
/// of its diagonal. `solve(l, b)` solves with a lower triangle.
template <class T, int Rank, class Solve>
bool apply_rule(RuleOf<Operation::cholesky> /*rule*/, const Array<T, Rank>& a, bool upper, const Solve& solve,
                const std::function<void()>& work, const Array<T, Rank>& factor) {
  if (a.empty() || !detail::any_varies(a)) return false;
  const char* const operation = "cholesky";
  const Queue& queue = a.device().default_queue();
  {
    const Pause pause;
    work();
  }
  const auto lower_half = [&](const Array<T, Rank>& matrices) {
    return detail::copy_of(operation, queue, detail::weigh_triangles(operation, matrices, {1, 0.5, 0}));
  };
  // The transpose of an upper factor is the lower factor of the transpose.
  const Array<T, Rank> l = upper ? kiln::matrix_transpose(factor) : factor;
  const Array<T, Rank> half = lower_half(upper ? kiln::matrix_transpose(a) : a);
  const Array<T, Rank> whole = detail::copy_of(operation, queue, half + detail::adjoint_of(operation, half));
  const Array<T, Rank> inner = solve(l, detail::adjoint_of(operation, solve(l, whole)));
  detail::copy_derivatives(operation, l, detail::product_of(operation, l, lower_half(inner)));
  return true;
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail

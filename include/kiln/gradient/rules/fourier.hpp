// The rule of the transforms of <kiln/fft.hpp>. The transpose of each is the transform in the other
// direction, with weights for the frequencies that a real or a cosine transform counts once and not twice.
//
// It names none of that header's types, so that a gradient without transforms need not read it.
#pragma once

#include "kiln/gradient/rules/elementwise.hpp"

namespace kiln::detail {

/// Scales the elements at index 0 and at `last` by one factor, and the others by another.
template <class R>
struct EndWeights {
  Index last;
  R ends, others;

  template <class T>
  T operator()(const T& value, Index i) const {
    return value * (i == 0 || i == last ? ends : others);
  }
};

inline namespace KILN_DETAIL_MODE {

template <class T, int Rank>
Array<T, Rank> weighted_along(const char* operation, const Array<T, Rank>& array, int axis,
                              const EndWeights<Real<T>>& weights) {
  Shape<Rank> steps;
  steps[axis] = 1;
  return detail::values_of(operation,
                           detail::express(operation, weights, array, Ramp<Rank>(array.shape(), steps)));
}

template <class In, class Out, int Rank, class Transform>
Array<In, Rank> transposed_transform(const char* operation, Transform transform, Array<Out, Rank> g,
                                     const Shape<Rank>& shape) {
  using Kind = decltype(transform.kind);
  using Direction = decltype(transform.direction);
  using Norm = decltype(transform.norm);
  const bool was_inverse = transform.direction == Direction::inverse;
  transform.direction = was_inverse ? Direction::forward : Direction::inverse;
  if (transform.norm != Norm::ortho)
    transform.norm = transform.norm == Norm::forward ? Norm::backward : Norm::forward;
  if constexpr (Complex<In> != Complex<Out>) transform.kind = Complex<In> ? Kind::from_real : Kind::to_real;

  // The inverses of cosine transforms 2 and 3 are each other. Type 4, and any that is orthogonal, needs no
  // weights.
  const int type = transform.norm == Norm::ortho                   ? 4
                   : was_inverse && transform.cosine_type / 2 == 1 ? 5 - transform.cosine_type
                                                                   : transform.cosine_type;
  const auto weigh = [&](auto& array, bool is_before) {
    using R = Real<In>;
    for (int k = 0; k < transform.count; ++k) {
      const Index length = transform.lengths[k];
      const R factor = is_before ? 2 : 0.5;
      if (transform.kind != Kind::cosine) {
        if (k < transform.count - 1) continue;
        array = detail::weighted_along(operation, array, transform.axes[k],
                                       {length % 2 == 0 ? length / 2 : 0, 1, 1 / factor});
      } else if (type == 1 || type == (is_before ? 2 : 3)) {
        array = detail::weighted_along(operation, array, transform.axes[k],
                                       {type == 1 ? length - 1 : 0, factor, 1});
      }
    }
  };
  if constexpr (!Complex<In>) weigh(g, true);
  Array<In, Rank> share(shape, g.device());
  Submission submission(operation, nullptr);
  detail::use(submission, g);
  write_transform(submission, transform, share, g);
  if constexpr (!Complex<Out>) weigh(share, false);
  return share;
}

template <class In, class Out, int Rank, class Transform, class E>
bool transform_with_derivatives(const Submission& submission, const Transform& transform,
                                const Array<Out, Rank>& result, const E& source) {
  const char* const operation = submission.operation();
  Shape<Rank> shape = source.shape();
  for (int k = 0; k < transform.count; ++k) {
    const bool is_halved = Complex<In> && !Complex<Out> && k == transform.count - 1;
    shape[transform.axes[k]] = is_halved ? transform.lengths[k] / 2 + 1 : transform.lengths[k];
  }
  auto x = detail::materialize<In>(operation, submission.queue(), source);
  if (shape != x.shape()) x = kiln::resize(submission.queue(), x, shape);
  const auto write = [=](const Array<Out, Rank>& out, const Array<In, Rank>& in, const Queue* queue) {
    Submission own(operation, queue);
    detail::use(own, in);
    write_transform(own, transform, out, in);
  };
  Step step(operation);
  const auto in = step.input(x);
  write(result, x, &submission.queue());
  const auto out = step.output(result);
  step.finish([=](Pass& pass) { write(pass.derivative(out), pass.derivative(in), nullptr); },
              [=](Pass& pass) {
                detail::add_share(
                    operation, pass, in,
                    detail::transposed_transform<In>(operation, transform, pass.derivative(out), shape));
              });
  return true;
}

/// `C` is the complex type of the transform's precision.
template <class C, class Transform, class Out, int Rank, MayVary E>
bool apply_rule(RuleOf<Operation::transform> /*rule*/, const Submission& submission,
                std::type_identity<C> /*complex*/, const Transform& transform, const Array<Out, Rank>& result,
                const E& source) {
  if (result.empty() || !detail::any_varies(source, result)) return false;
  if constexpr (!Complex<ValueOf<E>>) {
    using Kind = decltype(transform.kind);
    if (transform.kind == Kind::from_real || transform.kind == Kind::cosine)
      return detail::transform_with_derivatives<Real<C>>(submission, transform, result, source);
  }
  return detail::transform_with_derivatives<C>(submission, transform, result, source);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail

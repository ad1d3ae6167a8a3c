// Computes frequencies from indices, and shifts as rolls.
#pragma once

#include "kiln/arrays/detail/axes.hpp"
#include "kiln/arrays/detail/grids.hpp"

namespace kiln::detail {

/// The distance between the frequencies of `n` samples. Throws if `n` is negative or `spacing` is 0.
[[gnu::visibility("default")]] double frequency_step(const char* operation, Index n, double spacing);

template <class T>
struct Frequency {
  Index n, first_negative;
  Computed<T> step;

  T operator()(Index k) const {
    return static_cast<T>(static_cast<Computed<T>>(k < first_negative ? k : k - n) * step);
  }
};

inline namespace KILN_DETAIL_MODE {

template <class T>
auto frequencies(const char* operation, const Queue& queue, Index n, double spacing, bool of_real) {
  Require<Floating<T>, "kiln: frequencies are floating-point numbers"> floating;
  const auto step = static_cast<Computed<T>>(frequency_step(operation, n, spacing));
  const Index count = of_real && n > 0 ? n / 2 + 1 : n;
  const Frequency<T> frequency{n, of_real ? count : n - n / 2, step};
  return detail::evaluate<T>({operation, &queue}, kiln::map(frequency, Ramp<1>(count)));
}

template <class E, class... O>
auto shift_by_halves(const char* operation, int sign, const E& source, const O&... options) {
  constexpr unsigned kinds = option::axis | option::axes;
  Require<(E::rank > 0), "kiln: a shift needs an axis"> has_axes;
  auto submission = detail::submit<kinds>(operation, options...);
  detail::use(submission, source);
  const auto axes = [&] {
    if constexpr (option::count<kinds, O...> > 0) {
      return detail::axes_of(option::find<kinds>(options...));
    } else {
      return axes_in_order<E::rank>();
    }
  }();
  auto shifts = axes;
  for (Index& shift : shifts) shift = sign * (source.extent(AxisNumber(shift).among(operation, E::rank)) / 2);
  return detail::rolled(submission.queue(), source, shifts, axes);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail

// Prepares the vectors of a convolution, and interpolates in a table.
#pragma once

#include <cstdint>

#include "kiln/arrays/detail/axes.hpp"
#include "kiln/arrays/math.hpp"
#include "kiln/detail/algorithms/convolve.hpp"
#include "kiln/detail/algorithms/search.hpp"

namespace kiln {

/// Which results `convolve` and `correlate` give: wherever the vectors overlap at all, as many from the
/// middle as the longer has elements, or those where the shorter lies wholly within it.
enum class ConvolveMode : std::uint8_t { full, same, valid };

namespace detail {

/// The function that is linear between the points of a table.
template <class R, class Y>
struct Polyline {
  const R* xs;
  const Y* ys;
  Index last;
  bool has_ends;
  Y left, right;
  Guide<R> guide{};

  Y operator()(const auto& given) const {
    const auto x = static_cast<R>(given);
    if (is_nan(x) && last > 0) return static_cast<Real<Y>>(x);
    if (x < xs[0]) return has_ends ? left : ys[0];
    if (!(x < xs[last])) return has_ends && x > xs[last] ? right : ys[last];
    const auto [low, high] = guide.bounds(x, last);
    // Even if the points are not in order, this is one of their intervals.
    const Index k =
        lesser(maximum(partition_point(low, high, [&](Index i) { return xs[i] <= x; }), 1), last) - 1;
    if (x == xs[k] || ys[k] == ys[k + 1]) return ys[k];
    const Y slope = (ys[k + 1] - ys[k]) / (xs[k + 1] - xs[k]), y = slope * (x - xs[k]) + ys[k];
    // An infinite point gives a NaN from its own side.
    return IsNan{}(y) ? slope * (x - xs[k + 1]) + ys[k + 1] : y;
  }
};

inline namespace KILN_DETAIL_MODE {

/// Sets `out[i]` to the sum of `signal[first + i + j] * taps[j]`. All three are dense.
template <class T>
void slide_into(const char* operation, const Queue& queue, const Array<T>& out, const Array<T>& signal,
                const Array<T>& taps, Index first) {
  detail::slide_taps<T>({operation, &queue},
                        {detail::address_of(signal), detail::address_of(taps), detail::address_of(out),
                         signal.size(), taps.size(), first, out.size()});
}

/// `late` says which way the middle is rounded, if the shorter vector has an even length.
template <class A, class B>
auto convolution(const char* operation, const Queue& queue, const A& a, const B& b, ConvolveMode mode,
                 bool late) {
  Require<A::rank == 1 && B::rank == 1, "kiln: convolve and correlate take two vectors"> vectors;
  using T = Numeric<Promoted<A, B>>;
  check_between(operation, "the length of a vector", lesser(a.size(), b.size()), 1);
  Array<T> signal = detail::materialize<T>(operation, queue, a),
           taps = detail::materialize<T>(operation, queue, b);
  if (signal.size() < taps.size()) std::swap(signal, taps);
  signal = detail::dense(operation, queue, signal);
  taps = detail::dense(operation, queue, taps.reversed(0));
  const Index reach = taps.size() - 1;
  const Index before = mode == ConvolveMode::full   ? reach
                       : mode == ConvolveMode::same ? (reach + (late ? 0 : 1)) / 2
                                                    : 0;
  const Index added = mode == ConvolveMode::full ? reach : mode == ConvolveMode::same ? 0 : -reach;
  Array<T> result(signal.size() + added, queue.device());
  if (!by_rule<Operation::convolve>(operation, queue, result, signal, taps, -before))
    detail::slide_into(operation, queue, result, signal, taps, -before);
  return result;
}

}  // namespace KILN_DETAIL_MODE
}  // namespace detail
}  // namespace kiln

// The elements of arithmetic progressions, each from its index.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "kiln/detail/expression/promotion.hpp"

namespace kiln::detail {

/// `count` values from `first` to `last`, `step` apart.
template <class Value>
struct Spacing {
  Value first, last, step;
  Index count;
};

/// NumPy's formula, rounded as there. The terms are halved, and `factor` is 2, if their span would overflow.
struct DoubleSteps {
  double first, step, factor;

  double operator()(Index i) const {
#ifdef __clang__
#pragma clang fp contract(off)
#endif
    return (static_cast<double>(i) * step + first) * factor;
  }
};

/// Rounds as if it computed in `double`, which some devices have only in software. It counts in fixed point,
/// in units of `scale` / 2^60.
struct FloatSteps {
  std::uint64_t first;
  /// The step's whole units, and as many further bits as can be multiplied by any index.
  std::uint64_t whole, fraction, fraction_bits;
  float scale;

  float operator()(Index i) const {
    const auto times = static_cast<std::uint64_t>(i);
    // Rounding to 52 bits turns a value that misses 0 only by the last bits of the step into 0.
    const std::uint64_t units = (first + times * whole + (times * fraction >> fraction_bits) + 256) >> 9 << 9;
    return static_cast<float>(static_cast<std::int64_t>(units)) * 0x1p-60F * scale;
  }
};

#pragma GCC visibility push(default)

// These throw if a step is 0, a bound is not finite, or the count is negative or too large.

Spacing<AnyInteger> integers_before(AnyInteger begin, AnyInteger end, AnyInteger step);
/// `single` says that the arguments were floats, and so are inexact in their 24th bit.
Spacing<double> reals_before(double begin, double end, double step, bool single);
Spacing<double> reals_between(const char* operation, double first, double last, Index count);

DoubleSteps double_steps(const Spacing<double>& spacing);
FloatSteps float_steps(const Spacing<double>& spacing);

#pragma GCC visibility pop

/// Counts in 64 bits, so that floating-point elements are rounded once.
template <class T>
class IntegerProgression {
 public:
  /// Throws if an end does not fit.
  IntegerProgression(const char* operation, const Spacing<AnyInteger>& spacing)
      : first_(static_cast<std::uint64_t>(spacing.first)), step_(static_cast<std::uint64_t>(spacing.step)) {
    if (spacing.count == 0) return;
    for (const AnyInteger end : {spacing.first, spacing.last})
      detail::promote_scalar<T>(operation, detail::promote_scalar<Whole>(operation, end));
  }

  T operator()(Index i) const {
    return static_cast<T>(static_cast<Whole>(first_ + static_cast<std::uint64_t>(i) * step_));
  }

 private:
  using Whole = std::conditional_t<std::integral<T>, T, std::int64_t>;

  std::uint64_t first_, step_;
};

/// Both ends are exact.
template <Floating T>
class RealProgression {
 public:
  /// Throws if an end does not fit.
  RealProgression(const char* operation, const Spacing<double>& spacing) : intervals_(spacing.count - 1) {
    if (spacing.count == 0) return;
    first_ = detail::promote_scalar<T>(operation, spacing.first);
    last_ = detail::promote_scalar<T>(operation, spacing.last);
    if constexpr (sizeof(T) > 4) {
      steps_ = double_steps(spacing);
    } else {
      steps_ = float_steps(spacing);
    }
  }

  T operator()(Index i) const {
    return i == 0 ? first_ : i == intervals_ ? last_ : static_cast<T>(steps_(i));
  }

 private:
  std::conditional_t<(sizeof(T) > 4), DoubleSteps, FloatSteps> steps_{};
  Index intervals_;
  T first_{}, last_{};
};

}  // namespace kiln::detail

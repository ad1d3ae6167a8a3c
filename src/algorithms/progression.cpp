// The lengths and the steps of arithmetic progressions.
#include "kiln/detail/algorithms/progression.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <string>

#include "kernel/describe.hpp"
#include "runtime/process/float_environment.hpp"

namespace kiln::detail {
namespace {

constexpr Index most_steps = Index{1} << 62;

[[noreturn]] void refuse_step() { refuse("arange", "the step is 0"); }
[[noreturn]] void refuse_length() { refuse("arange", "the bounds are not within 2^62 steps of each other"); }

/// What to divide two numbers by so that their difference is finite.
double shrinking_for(double first, double last) { return std::isfinite(last - first) ? 1 : 2; }

/// `(last - first) / divisor`, which overflows only if the quotient does.
double divide_span(double first, double last, double divisor) {
  const double factor = shrinking_for(first, last);
  return (last / factor - first / factor) / divisor * factor;
}

}  // namespace

Spacing<AnyInteger> integers_before(AnyInteger begin, AnyInteger end, AnyInteger step) {
  if (step == 0) refuse_step();
  const AnyInteger count = std::max<AnyInteger>((end - begin + step - (step < 0 ? -1 : 1)) / step, 0);
  if (count > most_steps) refuse_length();
  return {begin, begin + (count - 1) * step, step, static_cast<Index>(count)};
}

Spacing<double> reals_before(double begin, double end, double step, bool single) {
  const runtime::DefaultFloatEnvironment floats;
  if (step == 0) refuse_step();
  const auto rounded = [single](double value) { return single ? static_cast<float>(value) : value; };
  double steps = divide_span(begin, end, step);
  if (std::isnan(steps) || steps > static_cast<double>(most_steps)) refuse_length();
  if (step > 0 ? begin >= end : begin <= end) return {begin, begin, step, 0};
  // 0.01F is a little under a hundredth, but 100 steps of it are meant to reach 1. NumPy too divides in
  // float.
  if (steps < 1 << 20 && std::isfinite(rounded(end - begin)) && single)
    steps = rounded(rounded(end - begin) / step);
  auto count = static_cast<Index>(std::ceil(steps));
  if (count <= 1) return {begin, begin, step, 1};

  const double factor = shrinking_for(begin, end);
  const DoubleSteps element{begin / factor, step / factor, factor};
  const auto reaches_end = [&](Index i) {
    return step > 0 ? rounded(element(i)) >= end : rounded(element(i)) <= end;
  };
  // If two do, the step is finer than the numbers there, and the count is right.
  if (reaches_end(count - 1) && !reaches_end(count - 2)) --count;
  return {begin, element(count - 1), step, count};
}

Spacing<double> reals_between(const char* operation, double first, double last, Index count) {
  const runtime::DefaultFloatEnvironment floats;
  if (count < 0) refuse(operation, "the count " + std::to_string(count) + " is negative");
  if (!std::isfinite(first) || !std::isfinite(last))
    refuse(operation, "the ends of the range are not finite");
  if (count < 2) return {first, first, 0, count};
  return {first, last, divide_span(first, last, static_cast<double>(count - 1)), count};
}

DoubleSteps double_steps(const Spacing<double>& spacing) {
  const runtime::DefaultFloatEnvironment floats;
  const double factor = shrinking_for(spacing.first, spacing.last);
  return {spacing.first / factor, spacing.step / factor, factor};
}

FloatSteps float_steps(const Spacing<double>& spacing) {
  const runtime::DefaultFloatEnvironment floats;
  // The scale is a power of two that is a normal float, so both ends are under 2^61 units.
  const int exponent =
      std::clamp(std::ilogb(std::max(std::abs(spacing.first), std::abs(spacing.last))), -126, 127);
  const AnyInteger first = std::llround(std::ldexp(spacing.first, 60 - exponent));
  const AnyInteger last = std::llround(std::ldexp(spacing.last, 60 - exponent));
  const auto bits = static_cast<std::uint64_t>(std::countl_zero(static_cast<std::uint64_t>(spacing.count)));
  const AnyInteger step = ((last - first) << bits) / std::max<Index>(spacing.count - 1, 1);
  return {static_cast<std::uint64_t>(first), static_cast<std::uint64_t>(step >> bits),
          static_cast<std::uint64_t>(step & ((AnyInteger{1} << bits) - 1)), bits, std::ldexp(1.0F, exponent)};
}

}  // namespace kiln::detail

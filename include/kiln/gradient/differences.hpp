// The arithmetic of a gradient's check, on numbers that have reached the host.
#pragma once

#include <functional>
#include <vector>

namespace kiln {

/// What `check_gradient` has found, for the array that agrees least.
struct GradientCheck {
  /// Which array that is, counted through all the arguments from 0.
  int array = 0;
  /// The derivative of a random sum of the result along a random direction: by the gradient, and by
  /// differences.
  double derivative = 0, difference = 0;
  /// How far those are apart, relative to their typical size.
  double error = 0;
  /// What rounding can explain: 1e-6 if all numbers are doubles, and 5e-3 otherwise.
  double tolerance = 0;

  /// Whether the error is within the tolerance.
  explicit operator bool() const { return error <= tolerance; }
};

namespace detail {

/// The real numbers of each array of a value.
using HostValues = std::vector<std::vector<double>>;

struct CheckedFunction {
  HostValues arguments;
  bool is_double;
  std::function<HostValues(const HostValues& arguments)> evaluate;
  std::function<HostValues(const HostValues& weights)> pull_back;
};

[[gnu::visibility("default")]] GradientCheck compare_with_differences(const CheckedFunction& function);

}  // namespace detail
}  // namespace kiln

#include "kiln/gradient/differences.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

namespace kiln::detail {
namespace {

using Vector = std::vector<double>;

double dot(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// From a generator of its own, so that the program's random arrays stay as they would be.
Vector random_vector(std::size_t count, std::mt19937_64& generator) {
  Vector values(count);
  for (double& value : values) value = std::uniform_real_distribution(-1.0, 1.0)(generator);
  return values;
}

double central_difference(const CheckedFunction& function, const HostValues& weights, std::size_t array,
                          const Vector& direction, double step) {
  const auto moved_by = [&](double distance) {
    HostValues arguments = function.arguments;
    for (std::size_t k = 0; k < direction.size(); ++k) arguments[array][k] += distance * direction[k];
    return function.evaluate(arguments);
  };
  const HostValues ahead = moved_by(step), behind = moved_by(-step);
  double change = 0;
  for (std::size_t part = 0; part < weights.size(); ++part) {
    for (std::size_t k = 0; k < weights[part].size(); ++k)
      change += weights[part][k] * (ahead.at(part).at(k) - behind.at(part).at(k));
  }
  return change / (2 * step);
}

GradientCheck check_array(const CheckedFunction& function, const HostValues& weights, std::size_t array,
                          const Vector& gradient, const Vector& direction) {
  const Vector& values = function.arguments[array];
  const double size = std::sqrt(dot(values, values) / static_cast<double>(values.size()));
  // The sum along a random direction may be near zero by chance; that of the squares is not.
  const double typical = std::sqrt(dot(gradient, gradient) / 3);
  GradientCheck best{static_cast<int>(array), dot(gradient, direction), NAN, NAN,
                     function.is_double ? 1e-6 : 5e-3};
  // The cube root of the precision balances rounding against curvature, but only for a tame function.
  const double usual_step = (size > 0 ? size : 1) * (function.is_double ? 6e-6 : 5e-3);
  for (const double factor : {1.0, 1.0 / 16, 16.0, 1.0 / 256}) {
    const double difference = central_difference(function, weights, array, direction, usual_step * factor);
    const double gap = std::abs(best.derivative - difference);
    const double error = gap == 0 ? 0 : gap / std::max(typical, std::abs(difference));
    // A step that is lost to rounding shows no change, which confirms nothing.
    if (factor != 1 && difference == 0) continue;
    if (std::isnan(best.error) || error < best.error)
      std::tie(best.difference, best.error) = std::pair(difference, error);
    if (best) break;
  }
  return best;
}

}  // namespace

GradientCheck compare_with_differences(const CheckedFunction& function) {
  std::mt19937_64 generator;  // NOLINT(*-random-generator-seed, cert-msc*): a check is repeatable
  HostValues weights = function.evaluate(function.arguments);
  for (Vector& part : weights) part = random_vector(part.size(), generator);
  const HostValues gradient = function.pull_back(weights);
  GradientCheck worst;
  for (std::size_t array = 0; array < gradient.size(); ++array) {
    if (gradient[array].empty()) continue;
    const GradientCheck check = check_array(function, weights, array, gradient[array],
                                            random_vector(gradient[array].size(), generator));
    if (!std::isnan(worst.error) && !(check.error < worst.error)) worst = check;
  }
  return worst;
}

}  // namespace kiln::detail

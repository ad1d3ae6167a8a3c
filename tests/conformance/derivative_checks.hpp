// Checks the derivatives of a function of two vectors: forward mode against differences, and reverse mode
// against forward mode.
#pragma once

#include <cmath>
#include <complex>
#include <functional>
#include <numeric>
#include <random>

#include "harness.hpp"
#include "kiln/gradient.hpp"

namespace conformance {

using Vector = kiln::Array<double>;

/// The length of both arguments.
inline constexpr Index argument_size = 24;

inline kiln::Array<double, 2> matrix(const Vector& x, Index rows = 4) { return x.reshape({rows, -1}); }

inline auto complex(const Vector& x) { return x.reinterpret<std::complex<double>>(); }

/// The real numbers of some arrays and expressions, one after the other.
Vector flat(const kiln::ArrayLike auto&... parts) {
  return kiln::concatenate({kiln::ravel(parts).template reinterpret<double>()...});
}

/// The elements of the arguments are from 0.1 to 0.9, and none is near another.
inline testing::AssertionResult has_right_derivatives(
    const std::function<Vector(const Vector&, const Vector&)>& f) {
  using Numbers = std::vector<double>;
  std::mt19937 random(7);
  const auto draw = [&](Index count) {
    return tabulate(count, [&](Index) { return static_cast<double>(random()) * 0x1p-31 - 1; });
  };
  const auto dot = [](const Numbers& a, const Numbers& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  };
  const Numbers u = draw(argument_size), v = draw(argument_size);
  const auto point = [&](double step) {
    const auto moved = [&](double first, double gap, const Numbers& direction) {
      return kiln::to_device(tabulate(argument_size, [&](Index i) {
        return 0.1 + 0.8 * std::fmod(first + gap * static_cast<double>(i), 1) + step * direction[i];
      }));
    };
    return std::tuple{moved(0.11, 0.618034, u), moved(0.47, 0.414214, v)};
  };
  const auto at = [&](double step) { return kiln::to_host(std::apply(f, point(step))); };

  constexpr double step = 1e-6;
  const Numbers y = at(0), ahead = at(step), behind = at(-step);
  const auto [value, tangent] = kiln::jvp(f, point(0), std::tuple{kiln::to_device(u), kiln::to_device(v)});
  const auto [a, b] = point(0);
  const auto [same_value, pullback] = kiln::vjp(f, a, b);
  const Numbers forward_y = kiln::to_host(value), reverse_y = kiln::to_host(same_value),
                jv = kiln::to_host(tangent);
  if (dot(jv, jv) == 0) return testing::AssertionFailure() << "the tangent is zero";
  for (std::size_t i = 0; i < y.size(); ++i) {
    const double difference = (ahead[i] - behind[i]) / (2 * step), scale = 1 + std::abs(y[i]);
    if (!(std::abs(forward_y[i] - y[i]) + std::abs(reverse_y[i] - y[i]) <= 1e-11 * scale))
      return testing::AssertionFailure()
             << "value " << i << " is " << forward_y[i] << " and " << reverse_y[i] << ", not " << y[i];
    if (!(std::abs(jv[i] - difference) <= 1e-6 * (scale + std::abs(difference))))
      return testing::AssertionFailure() << "tangent " << i << " is " << jv[i] << ", not " << difference;
  }
  const Numbers w = draw(std::ssize(y));
  const auto [da, db] = pullback(kiln::to_device(w));
  const double backward = dot(u, kiln::to_host(da)) + dot(v, kiln::to_host(db));
  if (!(std::abs(backward - dot(jv, w)) <= 1e-11 * std::sqrt(dot(jv, jv) * dot(w, w))))
    return testing::AssertionFailure() << "<v, J'w> is " << backward << ", but <Jv, w> is " << dot(jv, w);
  return testing::AssertionSuccess();
}

}  // namespace conformance

/// Expects that of a function with this body, whose arguments are `x` and `y`.
#define KILN_EXPECT_DERIVATIVES(...)                                                                \
  EXPECT_TRUE(conformance::has_right_derivatives([&]([[maybe_unused]] const conformance::Vector& x, \
                                                     [[maybe_unused]] const conformance::Vector& y) \
                                                     ->conformance::Vector __VA_ARGS__))

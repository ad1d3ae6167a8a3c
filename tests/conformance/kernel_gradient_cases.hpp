// How the derivatives of a kernel are judged: against differences, and against each other.
#pragma once

#include <cmath>
#include <functional>
#include <numeric>
#include <random>

#include "harness.hpp"
#include "kiln/gradient.hpp"

namespace conformance::kernel_gradient {

using Matrix = kiln::Array<double, 2>;
/// One type for all, so that a file compiles each transform once.
using Function = std::function<Matrix(Matrix, Matrix)>;
using Numbers = std::vector<double>;

/// Skips where there are no adjoints of doubles.
class KernelGradientTest : public DeviceTest {
 protected:
  void SetUp() override {
    if (!kiln::detail::has_plugin) GTEST_SKIP() << "kernels have no derivatives without the plugin";
    if (capabilities().atomics64 == kiln::Support::none)
      GTEST_SKIP() << "an adjoint of doubles needs their atomic additions";
  }
};

inline Matrix matrix(const Numbers& numbers, const kiln::Shape<2>& shape) {
  return kiln::to_device(numbers, shape);
}

inline Matrix filled(const kiln::Shape<2>& shape, double value) {
  return matrix(Numbers(static_cast<std::size_t>(shape.count()), value), shape);
}

/// The gradient of the sum of the result with respect to the first argument, for two rows of numbers.
inline Numbers gradient_of(const Function& f, const Numbers& x, const Numbers& c) {
  const kiln::Shape<2> shape{1, std::ssize(x)};
  const auto [y, pullback] = kiln::vjp(f, matrix(x, shape), matrix(c, shape));
  return kiln::to_host(std::get<0>(pullback(filled(y.shape(), 1))));
}

/// Whether <Jv, w> agrees with a central difference and with <v, J'w>, at random arguments between 0.5
/// and 1.5.
inline testing::AssertionResult has_right_derivatives(const kiln::Shape<2>& shape, const Function& f) {
  std::mt19937 generator(7);
  const auto random = [&](Index count, double low, double high) {
    return tabulate(count, [&](Index) { return std::uniform_real_distribution(low, high)(generator); });
  };
  const auto dot = [](const Numbers& a, const Matrix& b) {
    const Numbers other = kiln::to_host(b);
    return std::inner_product(a.begin(), a.end(), other.begin(), 0.0);
  };
  const Index count = shape.count();
  const Numbers x = random(count, 0.5, 1.5), c = random(count, 0.5, 1.5);
  const Numbers dx = random(count, -1, 1), dc = random(count, -1, 1);
  const auto moved = [&](const Numbers& start, const Numbers& direction, double distance) {
    return matrix(tabulate(count, [&](Index k) { return start[k] + distance * direction[k]; }), shape);
  };
  const auto [y, pullback] = kiln::vjp(f, matrix(x, shape), matrix(c, shape));
  const Numbers w = random(y.size(), -1, 1);
  const auto [gx, gc] = pullback(matrix(w, y.shape()));
  const double reverse = dot(dx, gx) + dot(dc, gc);
  const double forward = dot(w, kiln::jvp(f, std::tuple{matrix(x, shape), matrix(c, shape)},
                                          std::tuple{matrix(dx, shape), matrix(dc, shape)})
                                    .second);
  constexpr double step = 1e-6;
  const double above = dot(w, f(moved(x, dx, step), moved(c, dc, step)));
  const double difference = (above - dot(w, f(moved(x, dx, -step), moved(c, dc, -step)))) / (2 * step);
  const double scale = 1 + std::abs(difference);
  if (difference != 0 && std::abs(forward - difference) < 1e-5 * scale &&
      std::abs(forward - reverse) < 1e-10 * scale)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "difference " << difference << ", forward " << forward << ", reverse "
                                     << reverse;
}

/// The function that applies `g` to each pair of elements.
template <class G>
Function each(G g) {
  return [=](const Matrix& x, const Matrix& c) {
    Matrix y(x.shape());
    kiln::parallel_for(x.shape(), [=](Index i, Index j) { y(i, j) = g(x(i, j), c(i, j)); });
    return y;
  };
}

}  // namespace conformance::kernel_gradient

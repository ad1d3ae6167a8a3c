// The functions of <complex> in kernels agree with the host's, which are computed in long double.
#include <array>
#include <complex>
#include <limits>
#include <random>

#include "harness.hpp"

namespace conformance {
namespace {

KILN_DEVICE_SUITE(ComplexMath);

template <class T>
std::array<std::complex<T>, 20> results_of(std::complex<T> z, std::complex<T> w) {
  return {z * w,        z / w,        std::abs(z),    std::arg(z),   std::exp(z),
          std::log(z),  std::sqrt(z), std::pow(z, w), std::sin(z),   std::cos(z),
          std::tan(z),  std::sinh(z), std::cosh(z),   std::tanh(z),  std::asin(z),
          std::acos(z), std::atan(z), std::asinh(z),  std::acosh(z), std::atanh(z)};
}

/// The results for each value and the next.
template <class T>
auto results_on_device(const std::vector<std::complex<T>>& values) {
  const auto results = kiln::empty<std::array<std::complex<T>, 20>>(std::ssize(values) - 1);
  kiln::launch(
      results.size(),
      [](kiln::Item<1> item, auto results, auto z) {
        const Index i = item.global(0);
        results(i) = results_of(z(i), z(i + 1));
      },
      results, kiln::to_device(values));
  return kiln::to_host(results);
}

/// libc++ has its own tanh, which divides by cosh 2x + cos 2y. This is how much that sum magnifies errors.
long double cancellation_in_tanh([[maybe_unused]] long double x, [[maybe_unused]] long double y) {
#ifdef _LIBCPP_VERSION
  return std::max(1.0L, 1 / (std::cosh(2 * x) + std::cos(2 * y)));
#else
  return 1;
#endif
}

template <class T>
void expect_agreement() {
  std::mt19937 generator(1);
  std::uniform_real_distribution<T> part(-3, 3);
  // The first ones lie on branch cuts, where the sign of a zero chooses the side.
  std::vector<std::complex<T>> values = {{-2, 0}, {-2, -T(0)}, {2, 0}, {2, -T(0)},
                                         {0, 2},  {-T(0), 2},  {0, -2}};
  while (values.size() < 200) values.push_back({part(generator), part(generator)});

  const auto found = results_on_device(values);
  for (std::size_t i = 0; i < found.size(); ++i) {
    const auto expected = results_of<long double>(values[i], values[i + 1]);
    for (std::size_t k = 0; k < expected.size(); ++k) {
      // pow multiplies the error of its logarithm by the size of its exponent.
      long double tolerance = (k == 7 ? 64 : 16) * std::numeric_limits<T>::epsilon() * std::abs(expected[k]);
      if (k == 10) tolerance *= cancellation_in_tanh(values[i].imag(), values[i].real());
      if (k == 13) tolerance *= cancellation_in_tanh(values[i].real(), values[i].imag());
      ASSERT_LE(std::abs(std::complex<long double>(found[i][k]) - expected[k]), tolerance)
          << "result " << k << " of " << values[i] << " is " << found[i][k] << ", not " << expected[k];
    }
  }
}

TEST_P(ComplexMath, FloatAgreesWithTheHost) { expect_agreement<float>(); }
TEST_P(ComplexMath, DoubleAgreesWithTheHost) { expect_agreement<double>(); }

TEST_P(ComplexMath, OverflowsOnlyIfTheResultDoes) {
#ifdef _LIBCPP_VERSION
  GTEST_SKIP() << "libc++ has formulas of its own for these, which overflow on the host too";
#endif
  using Complex = std::complex<float>;
  const std::vector<Complex> values = {{88.9F, 0.8F},    {-89.6F, 0.8F}, {0.8F, 89.6F}, {3e38F, 3e38F},
                                       {-3e38F, -2e38F}, {1e25F, -2},    {1, 1e-30F},   {1, 1}};
  const auto found = results_on_device(values);
  for (std::size_t i = 0; i < found.size(); ++i) {
    const auto expected = results_of<long double>(values[i], values[i + 1]);
    for (std::size_t k = 2; k < expected.size(); ++k) {
      const Complex rounded(expected[k]);
      const bool representable =
          std::isfinite(rounded.real()) && std::isfinite(rounded.imag()) && std::abs(expected[k]) > 1e-30;
      if (k == 7 || !representable) continue;
      EXPECT_LE(std::abs(std::complex<long double>(found[i][k]) - expected[k]),
                16 * std::numeric_limits<float>::epsilon() * std::abs(expected[k]))
          << "result " << k << " of " << values[i] << " is " << found[i][k] << ", not " << expected[k];
    }
  }
}

TEST_P(ComplexMath, ArithmeticSurvivesExtremes) {
  using Complex = std::complex<float>;
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const auto z =
      kiln::to_device(std::vector<Complex>{{0x1p100F, 0x1p100F}, {infinity, infinity}, {1, 0}, {}});
  const auto results = kiln::empty<Complex>(4);
  kiln::parallel_for(
      1,
      [](Index, auto results, auto z) {
        results(0) = z(0) / z(0);
        results(1) = z(1) * z(2);
        results(2) = z(2) / z(1);
        results(3) = (z(2) / z(3)).real();
      },
      results, z);
  EXPECT_TRUE(holds(results, {{1, 0}, {infinity, infinity}, {0, 0}, {infinity, 0}}));
}

}  // namespace
}  // namespace conformance

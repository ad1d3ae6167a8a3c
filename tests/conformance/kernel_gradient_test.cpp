// Kernels have right derivatives, or none. tests/derivatives has more kinds of kernel than there is time for
// here.
#include <array>
#include <bit>

#include "kernel_gradient_cases.hpp"

namespace conformance::kernel_gradient {
namespace {

class KernelGradient : public KernelGradientTest {};
INSTANTIATE_TEST_SUITE_P(On, KernelGradient, testing::ValuesIn(every_device()), name_of);

// The neighbours are gathered, the edges are left to the general adjoint, and all items owe `c(0, 0)`.
TEST_P(KernelGradient, APeriodicStencilWithAParameter) {
  EXPECT_TRUE(has_right_derivatives({6, 37}, [](Matrix now, const Matrix& c) {
    Matrix next(now.shape());
    for (int step = 0; step < 3; ++step) {
      kiln::parallel_for(now.shape(), [=](Index i, Index j) {
        const Index left = j == 0 ? now.extent(1) - 1 : j - 1;
        next(i, j) = c(0, 0) * now((i + 1) % now.extent(0), j) * now(i, left) / 2 + now(i, j) / 4;
      });
      std::swap(now, next);
    }
    return now;
  }));
}

TEST_P(KernelGradient, AProductOfTilesInPlace) {
  EXPECT_TRUE(has_right_derivatives({1, 24}, [](Matrix x, const Matrix& c) {
    kiln::launch(kiln::Range{24}.group(8), [=](kiln::Item<1> item) {
      const kiln::Local<double, 8> tile(item);
      double product = 1;
      for (Index first = 0; first < c.extent(1); first += 8) {
        tile(item.local(0)) = c(0, first + item.local(0));
        item.barrier();
        for (int k = 0; k < 8; ++k) product = product * tile(k) / 2 + x(0, item.global(0));
        item.barrier();
      }
      x(0, item.global(0)) *= product;
    });
    return x;
  }));
}

TEST_P(KernelGradient, BitsAreRefusedOnlyWhereADerivativeReachesThem) {
  const auto doubled = [](double a) {
    return std::bit_cast<double>(std::bit_cast<Index>(a) + (Index{1} << 52));
  };
  const Function f = each([=](double a, double way) {
    if (way == 0) return a > 0 ? std::sqrt(a) : std::fabs(a) + kiln::constant(a);
    if (way == 1) return kiln::with_derivative(doubled, [](double) { return 5.0; })(a);
    return way == 2 ? kiln::derivative([](double r) { return r * r * r; }, a) : doubled(a);
  });
  EXPECT_EQ(gradient_of(f, {4, -1, 0, 3, 2}, {0, 0, 0, 1, 2}), (Numbers{0.25, -1, 0, 5, 12}));
  EXPECT_TRUE(fails_with({"kernel_gradient_test.cpp:", "through its bits"},
                         [&] { return gradient_of(f, {1}, {3}); }));
}

TEST(Derivative, OnTheHost) {
  const auto cube = [](float x) { return x * x * x; };
  if constexpr (kiln::detail::has_plugin) {
    EXPECT_EQ(kiln::derivative(cube, 2.0F), 12);
    EXPECT_EQ(kiln::derivative([&](float x) { return kiln::derivative(cube, x); }, 0.5F), 3);
    const auto map = [](const std::array<double, 2>& v) { return std::array{v[0] * v[1], std::exp(v[0])}; };
    EXPECT_EQ(kiln::derivative(map, std::array{0.0, 3.0}),
              (std::array{std::array{3.0, 0.0}, std::array{1.0, 0.0}}));
  } else {
    EXPECT_TRUE(fails_with({"plugin"}, [&] { return kiln::derivative(cube, 2.0F); }));
  }
}

}  // namespace
}  // namespace conformance::kernel_gradient

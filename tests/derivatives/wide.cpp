// Each kind of code that a kernel may hold, and each way in which an adjoint reaches its shadow.
#include <Eigen/Dense>
#include <atomic>
#include <complex>

#include "kernel_gradient_cases.hpp"
#include "other_file.hpp"

namespace conformance::kernel_gradient {
namespace {

using kiln::parallel_for;
using kiln::Range;
using kiln::Slice;
using Complex = std::complex<double>;

class Wide : public KernelGradientTest {};
INSTANTIATE_TEST_SUITE_P(On, Wide, testing::ValuesIn(every_device()), name_of);

TEST_P(Wide, MathFunctions) {
  using namespace std;
  EXPECT_TRUE(has_right_derivatives(
      {3, 4}, each([](double a, double b) {
        const double h = a / 2;
        return asin(h) + 2 * acos(h) + atan(a) + atan2(a, b) + sinh(a) + cosh(b) + tanh(a) + asinh(b) +
               acosh(a + 1) + atanh(h) + exp2(a) + expm1(b) + log2(a) + log10(b) + log1p(a) + cbrt(b) +
               hypot(a, b) + pow(a, b) + tan(h) + erf(a) + erfc(b) + lgamma(a - 0.45) + tgamma(b) +
               fmod(7 * a, b) + remainder(5 * b, a) + ldexp(a, 3) + fmin(a, b) + fmax(a, 1.0) +
               copysign(a, b - 1) + fdim(a, b) + floor(3 * a) * b + kiln::rsqrt(a) + kiln::sinpi(a) +
               kiln::cospi(b) + kiln::erfinv(h) + kiln::j0(a) + kiln::j1(b) + kiln::jn(3, a) + kiln::y0(a) +
               kiln::y1(b) + kiln::yn(2, a) + kiln::i0(a) + kiln::i1(b);
      })));
}

TEST_P(Wide, ComplexNumbersOnAndOffTheAxes) {
  const Function f = each([](double a, double b) {
    const Complex z(b, a);
    return (std::exp(z) * std::sqrt(z) / (z + 2.0) + std::log(z) + std::sin(z) + std::atanh(z / 3.0)).imag();
  });
  EXPECT_TRUE(has_right_derivatives({3, 4}, f));
  EXPECT_NEAR(gradient_of(f, {0}, {1})[0], gradient_of(f, {1e-9}, {1})[0], 1e-7);
}

TEST_P(Wide, Eigen) {
  EXPECT_TRUE(has_right_derivatives({3, 4}, each([](double a, double b) {
                                      Eigen::Matrix3d m;
                                      m << 3 + a, b, 1, a * b, 4, b, 0, a, 5;
                                      const Eigen::Vector3d v(a, b, 1);
                                      return (m.inverse() * v).cross(v).cwiseAbs().norm() +
                                             (-m).partialPivLu().solve(v).sum();
                                    })));
}

double nested(double x, int depth) { return depth == 0 ? 1 : std::sin(x) * nested(0.9 * x, depth - 1) + x; }
double potential(double r) { return 1 / (r * r) - std::log(r); }

TEST_P(Wide, RecursionAndInnerDerivatives) {
  EXPECT_TRUE(has_right_derivatives(
      {3, 4}, each([](double a, double b) {
        const auto energy = [=](std::array<double, 2> v) { return v[0] * v[0] * std::sin(v[1] * b); };
        const std::array<double, 2> force = kiln::derivative(energy, std::array{a, b});
        return nested(a, static_cast<int>(4 * b)) + force[0] * force[1] + kiln::derivative(potential, a);
      })));
}

struct Solver {
  Matrix density, energy;
  std::shared_ptr<const other_file::Gas> gas = other_file::make_gas();

  void step() {
    parallel_for(density.shape(), [this](Index i, Index j) {
      density(i, j) += gas->pressure(density(i, j), energy(i, j)) / 10 + other_file::friction(density(i, j));
    });
  }
};

TEST_P(Wide, CallsIntoAnotherFileThroughThis) {
  if (!capabilities().unified_memory) GTEST_SKIP() << "the gas needs unified memory";
  EXPECT_TRUE(has_right_derivatives({3, 4}, [](const Matrix& x, const Matrix& c) {
    Solver solver{x, c};
    solver.step();
    solver.step();
    return solver.density;
  }));
}

struct Particle {
  double place, speed;
  int kind;
  float weight;
};

TEST_P(Wide, CopiesOfStructs) {
  EXPECT_TRUE(has_right_derivatives({1, 9}, [](Matrix x, const Matrix& c) {
    const kiln::Array<Particle> made(9), moved(9);
    parallel_for(9, [=](Index i) { made(i) = {x(0, i), c(0, i), static_cast<int>(i), 2}; });
    parallel_for(9, [=](Index i) { moved(i) = made(i * 2 % 9); });
    parallel_for(9, [=](Index i) {
      const Particle own = moved(i);
      x(0, i) = own.place * own.speed * own.kind * own.weight;
    });
    return x;
  }));
}

TEST_P(Wide, ALongRecurrenceThatEndsEarly) {
  EXPECT_TRUE(has_right_derivatives({4, 3000}, [](const Matrix& x, const Matrix& c) {
    Matrix y({4, 1});
    parallel_for(4, [=](Index i) {
      double state = 1;
      for (Index k = 0; k < x.extent(1); ++k) {
        state += (x(i, k) - state * state * c(i, k)) / 1000;
        if (k > 2500 + i) break;
      }
      y(i, 0) = state;
    });
    return y;
  }));
}

TEST_P(Wide, ArgumentsThatAreOneArray) {
  const auto sweep = [](Index i, auto to, auto from, auto c) {
    for (Index k = 1; k < to.extent(1); ++k)
      to(i, k) = (from(i, k - 1) + from(i, k) * from(i, k) * c(i, k)) / 4;
  };
  const Function f = [=](Matrix x, const Matrix& c) {
    parallel_for(x.extent(0), sweep, x, x, c);
    return x;
  };
  EXPECT_TRUE(has_right_derivatives({6, 7}, f));
  const Numbers many(100'000, 1);
  EXPECT_TRUE(
      fails_with({"wide.cpp:", "loop stack", "stack_bytes"}, [&] { return gradient_of(f, many, many); }));
}

TEST_P(Wide, TridiagonalSystemsInPlace) {
  EXPECT_TRUE(has_right_derivatives({6, 20}, [](Matrix x, const Matrix& c) {
    parallel_for(6, [=](Index i) {
      double upper[40] = {c(i, 0) / 3};
      for (Index k = 1; k < x.extent(1); ++k) {
        const double pivot = 1 / (4 - upper[k - 1]);
        upper[k] = c(i, k) * pivot;
        x(i, k) = (x(i, k) - x(i, k - 1)) * pivot;
      }
      for (Index k = x.extent(1) - 2; k >= 0; --k) x(i, k) -= upper[k] * x(i, k + 1);
    });
    return x;
  }));
}

TEST_P(Wide, AWaveInThreeBuffers) {
  EXPECT_TRUE(has_right_derivatives({19, 70}, [](Matrix now, const Matrix& c) {
    Matrix before = filled(now.shape(), 0), next = filled(now.shape(), 0);
    for (int step = 0; step < 5; ++step) {
      parallel_for(Range{Slice{1, 18}, Slice{1, 69}}, [=](Index i, Index j) {
        const double around = now(i - 1, j) + now(i + 1, j) + now(i, j - 1) + now(i, j + 1);
        next(i, j) = 2 * now(i, j) - before(i, j) + c(i, j) * (around - 4 * now(i, j)) / 10;
      });
      std::swap(before, now);
      std::swap(now, next);
    }
    return now;
  }));
}

TEST_P(Wide, AGuardedStencilInRedAndBlack) {
  EXPECT_TRUE(has_right_derivatives({9, 11}, [](Matrix u, const Matrix& c) {
    for (int colour = 0; colour < 4; ++colour) {
      kiln::launch(Range{9, 11}, [=](kiln::Item<2> item) {
        const Index i = item.global(0), j = item.global(1);
        if (i == 0 || j == 0 || i == 8 || j == 10 || (i + j + colour) % 2 == 0) return;
        u(i, j) =
            (u(i, j) + u(i - 1, j) * u(i + 1, j) + u(i, j - 1) + u(i, j + 1) + c(i - 1, j) * c(i, j + 1)) / 5;
      });
    }
    return u;
  }));
}

TEST_P(Wide, PopulationsThatBounceBack) {
  EXPECT_TRUE(has_right_derivatives({3, 41}, [](Matrix now, const Matrix& c) {
    Matrix next = filled(now.shape(), 1);
    for (int step = 0; step < 3; ++step) {
      parallel_for(Slice{1, 40}, [=](Index x) {
        double pulled[3], density = 0;
        for (int q = 0; q < 3; ++q) {
          pulled[q] = c(0, x + 1 - q) > 1.2 ? now(2 - q, x) : now(q, x + 1 - q);
          density += pulled[q];
        }
        const double speed = (pulled[2] - pulled[0]) / density;
        for (int q = 0; q < 3; ++q)
          next(q, x) = (pulled[q] + density * (1 + (q - 1) * speed + speed * speed) / 3) / 2;
      });
      std::swap(now, next);
    }
    return now;
  }));
}

TEST_P(Wide, AllPairs) {
  EXPECT_TRUE(has_right_derivatives({150, 3}, [](const Matrix& x, const Matrix& mass) {
    Matrix pull(x.shape());
    parallel_for(150, [=](Index i) {
      double sum[3] = {};
      for (Index j = 0; j < x.extent(0); ++j) {
        double apart[3], square = 0;
        for (int k = 0; k < 3; ++k) square += (apart[k] = x(j, k) - x(i, k)) * apart[k];
        const double strength = mass(j, 0) / (1 + std::sqrt(square));
        for (int k = 0; k < 3; ++k) sum[k] += strength * apart[k];
      }
      for (int k = 0; k < 3; ++k) pull(i, k) = sum[k];
    });
    return pull;
  }));
}

TEST_P(Wide, AtomicAdditions) {
  EXPECT_TRUE(has_right_derivatives({4, 9}, [](const Matrix& x, const Matrix& c) {
    Matrix bins = filled({1, 3}, 0);
    parallel_for(x.shape(),
                 [=](Index i, Index j) { kiln::atomic_add(bins(0, j % 3), x(i, j) * c(i, j * j % 9)); });
    return bins;
  }));
}

TEST_P(Wide, AdditionsOfTheStandardLibrarysAtomics) {
  const Function f = [](const Matrix& x, const Matrix& c) {
    Matrix bins = filled({1, 3}, 0);
    const auto narrow = kiln::to_device(std::vector{0.0F});
    parallel_for(x.extent(1), [=](Index j) {
      std::atomic_ref(bins(0, j % 2)).fetch_add(x(0, j) * c(0, j));
      std::atomic_ref(bins(0, 1)).fetch_sub(x(0, j) * x(0, j), std::memory_order_relaxed);
      std::atomic_ref(narrow(0)) += static_cast<float>(x(0, j));
    });
    parallel_for(1, [=](Index) { std::atomic_ref(bins(0, 2)) -= 8 * narrow(0); });
    return bins;
  };
  EXPECT_EQ(gradient_of(f, {1, 2, 3}, {20, 30, 40}), (Numbers{10, 18, 26}));
  const auto [y, dy] = kiln::jvp(f, std::tuple{matrix({1, 2, 3}, {1, 3}), matrix({20, 30, 40}, {1, 3})},
                                 std::tuple{filled({1, 3}, 1), filled({1, 3}, 0)});
  EXPECT_EQ(kiln::to_host(y), (Numbers{140, 46, -48}));
  EXPECT_EQ(kiln::to_host(dy), (Numbers{60, 18, -24}));
}

TEST_P(Wide, AnAtomicMaximumTakesOnlyConstants) {
  const Matrix peak = filled({1, 1}, 0);
  const Function f = [=](Matrix x, const Matrix& c) {
    parallel_for(x.extent(1), [=](Index j) {
      kiln::atomic_max(peak(0, 0), kiln::constant(x(0, j)));
      x(0, j) *= c(0, j);
    });
    return x;
  };
  EXPECT_EQ(gradient_of(f, {1, 3, 2}, {4, 5, 6}), (Numbers{4, 5, 6}));
  EXPECT_EQ(kiln::to_host(peak), Numbers{3});
  EXPECT_TRUE(has_right_derivatives({1, 9}, f));
  const Function largest = [](const Matrix& x, const Matrix& /*c*/) {
    Matrix y = filled({1, 1}, 0);
    parallel_for(x.extent(1), [=](Index j) { kiln::atomic_max(y(0, 0), x(0, j)); });
    return y;
  };
  EXPECT_TRUE(fails_with({"wide.cpp:", "kiln::constant", "atomic"},
                         [&] { return gradient_of(largest, {1, 2}, {0, 0}); }));
}

TEST_P(Wide, LoopsThatAGroupShares) {
  EXPECT_TRUE(has_right_derivatives({5, 77}, [](Matrix x, const Matrix& c) {
    kiln::launch(kiln::Grid{5}, [=](kiln::Item<1> item) {
      const Index row = item.group(0);
      const double sum =
          kiln::parallel_reduce(item, x.extent(1), [&](Index k) { return x(row, k) * c(row, k); });
      parallel_for(item, x.extent(1), [&](Index k) { x(row, k) /= sum; });
    });
    return x;
  }));
}

TEST_P(Wide, CollectivesInAShortLastGroup) {
  EXPECT_TRUE(has_right_derivatives({1, 70}, [](const Matrix& x, const Matrix& c) {
    Matrix y(x.shape());
    const auto kernel = [=](kiln::Item<1> item, auto shared) {
      const Index i = item.global(0);
      shared(item.local(0)) = c(0, i);
      item.barrier();
      const double before = kiln::group_inclusive_scan(item, x(0, i) * shared(0));
      y(0, i) = before * item.subgroup().reduce(x(0, i), kiln::maximum) / kiln::group_reduce(item, c(0, i));
    };
    kiln::launch(Range{70}.group(48), kernel, kiln::local_memory<double>(48));
    return y;
  }));
}

TEST_P(Wide, ALargeTableOfTheHosts) {
  static std::array<double, 1000> table;
  std::iota(table.begin(), table.end(), 1);
  EXPECT_TRUE(has_right_derivatives({1, 40}, [](Matrix x, const Matrix& c) {
    parallel_for(40, [=](Index i) { x(0, i) *= c(0, i) / table[i * 37 % 1000]; });
    return x;
  }));
}

TEST_P(Wide, ViewsInAnArray) {
  EXPECT_TRUE(has_right_derivatives({3, 4}, [](const Matrix& x, const Matrix& c) {
    Matrix y(x.shape());
    const auto views = kiln::to_device(std::vector{x.view(), c.view()});
    parallel_for(x.shape(), [=](Index i, Index j) { y(i, j) = views(j % 2)(i, j) * views(1)(i, 0); });
    return y;
  }));
}

TEST_P(Wide, PlacesFromAnAtomicCounterAreRefused) {
  const Function f = [](const Matrix& x, const Matrix& /*c*/) {
    Matrix y(x.shape());
    const auto count = kiln::to_device(std::vector{0});
    parallel_for(x.extent(1), [=](Index j) { y(0, kiln::atomic_add(count(0), 1)) = x(0, j); });
    return y;
  };
  EXPECT_TRUE(fails_with({"wide.cpp:", "atomic"}, [&] { return gradient_of(f, {1, 2}, {0, 0}); }));
}

TEST(Derivative, OfPointersAndOfComplexFunctionsOnTheHost) {
  EXPECT_DOUBLE_EQ(kiln::derivative(potential, 2.0), -0.75);
  const auto wave = [](double s) { return std::exp(Complex(0, s)).real(); };
  EXPECT_DOUBLE_EQ(kiln::derivative([&](double t) { return kiln::derivative(wave, t); }, 0.0), -1);
  EXPECT_TRUE(fails_with({"wide.cpp:", "friction"}, [] {
    return kiln::derivative([](double x) { return other_file::friction(x); }, 1.0);
  }));
}

}  // namespace
}  // namespace conformance::kernel_gradient

// The gradient of host code is right, whatever it does with its arrays, or it is refused.
#include <cmath>
#include <functional>
#include <numeric>
#include <thread>

#include "harness.hpp"
#include "kiln/gradient.hpp"

namespace conformance {
namespace {

using kiln::Slice;
using Vector = kiln::Array<double>;
/// One type for all, so that the file compiles each transform once.
using Function = std::function<Vector(Vector, Vector)>;

constexpr Index count = 12;

Vector values(int seed) {
  return kiln::to_device(tabulate(count, [&](Index i) { return 1 + std::sin(1.7 * i + seed) / 4; }));
}

Vector copy_of(const Vector& from) { return kiln::to_device(from); }

void multiply(const kiln::Queue& queue, const Vector& to, const Vector& a, const Vector& b) {
  kiln::parallel_for(
      queue, to.size(), [](Index i, auto to, auto a, auto b) { to(i) = a(i) * b(i); }, to, a, b);
}
void multiply(const Vector& to, const Vector& a, const Vector& b) {
  multiply(to.device().default_queue(), to, a, b);
}

Vector product(const Vector& a, const Vector& b) {
  Vector to(a.shape());
  multiply(to, a, b);
  return to;
}

/// It needs no derivatives of kernels, and so works without the plugin too.
const auto ruled_product =
    kiln::with_rule(product, [](const Vector& dy, const Vector& /*y*/, const Vector& a, const Vector& b) {
      return std::tuple{product(dy, b), product(dy, a)};
    });

struct Rod {
  Vector now, next, rate;
  double dt = 0.1;
  double weights[3] = {1, -2, 1};

  void step() {
    kiln::parallel_for(Slice{1, count - 1}, [this](Index i) {
      next(i) =
          now(i) + dt * rate(i) * (weights[0] * now(i - 1) + weights[1] * now(i) + weights[2] * now(i + 1));
    });
    std::swap(now, next);
    dt *= 0.999;
  }
};

testing::AssertionResult is_near(const Vector& found, const Vector& wanted) {
  const std::vector<double> a = kiln::to_host(found), b = kiln::to_host(wanted);
  for (std::size_t i = 0; i < b.size(); ++i) {
    if (!(std::abs(a.at(i) - b[i]) <= 1e-11 * (1 + std::abs(b[i]))))
      return testing::AssertionFailure() << "element " << i << " is " << a[i] << ", not " << b[i];
  }
  return testing::AssertionSuccess();
}

double dot(const Vector& a, const Vector& b) {
  const std::vector<double> x = kiln::to_host(a), y = kiln::to_host(b);
  return std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
}

/// Checks both directions, and that the function's effects are those of one plain call.
void expect_right(const Function& f) {
  const kiln::GradientCheck check = kiln::check_gradient(f, values(1), values(2));
  EXPECT_TRUE(check) << "array " << check.array << ": " << check.derivative << ", not " << check.difference;
  EXPECT_NE(check.derivative, 0);

  const Vector plain_u = values(1), plain_k = values(2), u = values(1), k = values(2);
  const Vector plain = f(plain_u, plain_k);
  const auto [y, pullback] = kiln::vjp(f, u, k);
  const Vector weights = values(3).slice(Slice{0, y.size()});
  const auto [du, dk] = pullback(weights);
  EXPECT_TRUE(is_near(y, plain));
  EXPECT_TRUE(is_near(u, plain_u));
  EXPECT_TRUE(is_near(k, plain_k));
  for (const Vector& array : {u, k, y}) kiln::transfer(array, values(9).slice(Slice{0, array.size()}));
  EXPECT_TRUE(is_near(std::get<1>(pullback(weights)), dk));

  const auto [again, dy] = kiln::jvp(f, std::tuple{values(1), values(2)}, std::tuple{values(4), values(5)});
  EXPECT_TRUE(is_near(again, plain));
  EXPECT_NEAR(dot(dy, weights), dot(du, values(4)) + dot(dk, values(5)), 1e-10 * std::abs(dot(dy, weights)));
}

testing::AssertionResult is_refused(std::initializer_list<std::string_view> parts,
                                    const std::function<void(const Vector&)>& use) {
  const Function f = [&](Vector u, const Vector& /*k*/) { return use(u), u; };
  const Vector u = values(1), k = values(2);
  return fails_with(parts, [&] { return kiln::vjp(f, u, k); });
}

KILN_DEVICE_SUITE(Tape);

class KernelTape : public DeviceTest {
  void SetUp() override {
    if (!kiln::detail::has_plugin) GTEST_SKIP() << "the plugin differentiates kernels";
    if (capabilities().atomics64 != kiln::Support::native) GTEST_SKIP() << "adjoints add doubles atomically";
    // The tape is the same for every device, and a simulated one takes a minute to compile these kernels.
    const bool is_imitated = device().is_gpu() ? scaled(0, 1) == 1 : !runs_host_code();
    if (is_imitated) GTEST_SKIP() << "the device is a processor behind a GPU's driver";
  }

  bool runs_host_code() const {
    const kiln::detail::Target target = kiln::detail::target_of(device());
    return target == kiln::detail::Target::cpu || target == kiln::detail::Target::check;
  }
};
INSTANTIATE_TEST_SUITE_P(On, KernelTape, testing::ValuesIn(every_device()), name_of);

TEST_P(KernelTape, FollowsArraysThatAreOverwrittenSlicedAndAliased) {
  expect_right([](const Vector& u, const Vector& k) {
    multiply(u, u, u);
    multiply(k.slice(Slice{0, 6}), k.slice(Slice{6, 12}), u.slice(Slice{0, 12, 2}));
    multiply(u.reversed(0), k, u.reversed(0));
    return u.slice(Slice{1, 9});
  });
}

TEST_P(KernelTape, FollowsCopiesFillsAndUploads) {
  expect_right([](const Vector& u, const Vector& k) {
    const Vector w = product(u, k);
    kiln::transfer(w.slice(Slice{1, 12}), w.slice(Slice{0, 11}));
    kiln::transfer(k.slice(Slice{0, 12, 3}), w.slice(Slice{4, 8}));
    multiply(u, w, k);
    w.slice(Slice{2, 9, 2}).fill(3);
    kiln::transfer(k.slice(Slice{5, 7}), std::vector{2.0, 4.0});
    EXPECT_EQ(k.get(6), 4);
    return product(product(w, u), k);
  });
}

TEST_P(KernelTape, FollowsTemporariesAndSeveralQueues) {
  expect_right([](Vector u, const Vector& k) {
    const kiln::Queue first, second;
    for (int step = 0; step < 4; ++step) {
      const Vector constant = values(step), next(u.shape());
      multiply(first, next, u, constant);
      multiply(second, constant, next, k);
      u = constant;
    }
    return u;
  });
}

TEST_P(KernelTape, FollowsMembersThatChangeBetweenLaunches) {
  for (const int checkpoints : {0, 2, 32}) {
    expect_right([&](const Vector& u, const Vector& k) {
      Rod rod{u, values(7), k};
      kiln::seed(1);
      for (int step = 0; step < 23; ++step) {
        if (checkpoints != 0) kiln::time_step(checkpoints);
        rod.step();
        if (step % 7 == 3) multiply(rod.now, rod.now, step == 10 ? values(step) : kiln::rand<double>(count));
      }
      return rod.now;
    });
  }
}

TEST_P(KernelTape, FollowsScansAndReductions) {
  expect_right([](const Vector& u, const Vector& k) {
    const Vector out(u.shape());
    kiln::parallel_scan(
        count, 1.0, [](double a, double b) { return a * b; }, [=](Index i) { return u(i); },
        [=](Index i, double before) { out(i) = before * k(i); });
    EXPECT_EQ(kiln::parallel_reduce(count, [=](Index i) { return u(i) > 0; }), count);
    kiln::Reducer<double> sum(0, kiln::plus, k.slice(Slice{2, 3}));
    sum(Slice{1, count, 2}, [=](Index i) { return out(i) * u(i); });
    const Vector bins(3);
    kiln::parallel_reduce_into(count, bins, [=](Index i, auto sums) { sums(i % 3) += out(i) * k(i); });
    return bins;
  });
}

TEST_P(Tape, GivesEachArgumentItsOwnDerivative) {
  const Function f = ruled_product;
  const Vector u = values(1), one = values(2).slice(Slice{0, 1}).broadcast_to(count);
  const auto [first, second] = kiln::grad(f, u, u);
  EXPECT_TRUE(is_near(first, u));
  EXPECT_TRUE(is_near(second, u));
  EXPECT_TRUE(is_near(std::get<1>(kiln::grad(f, u, one)), u));
  const Function writes = [](const Vector& a, const Vector& b) { return kiln::transfer(a, values(3)), b; };
  EXPECT_TRUE(fails_with({"repeated"}, [&] { return kiln::grad(writes, u, u); }));
}

TEST_P(Tape, ChecksAnOwnRule) {
  EXPECT_TRUE(kiln::check_gradient(Function(ruled_product), values(1), values(2)));
  const Function wrong =
      kiln::with_rule(product, [](const Vector& dy, const Vector& /*y*/, const Vector& /*a*/,
                                  const Vector& b) { return std::tuple{product(dy, b), product(dy, b)}; });
  const kiln::GradientCheck check = kiln::check_gradient(wrong, values(1), values(2));
  EXPECT_FALSE(check);
  EXPECT_EQ(check.array, 1);
  EXPECT_TRUE(fails_with({"no rule for jvp"}, [&] {
    return kiln::jvp(wrong, std::tuple{values(1), values(2)}, std::tuple{values(1), values(2)});
  }));
}

TEST_P(Tape, RefusesARuleWhoseCapturedArrayHasChanged) {
  const Vector k = values(2), work = values(3);
  const auto scale = [=](const Vector& x) { return kiln::transfer(work, k), product(x, work); };
  const auto scaled_by_k = kiln::with_rule(scale, [=](const Vector& dy, const Vector& /*y*/,
                                                      const Vector& /*x*/) { return std::tuple{scale(dy)}; });
  const auto twice = [&](const std::function<void()>& between) -> Function {
    return [=](const Vector& u, const Vector& /*k*/) {
      const Vector first = scaled_by_k(u);
      between();
      return scaled_by_k(first);
    };
  };
  const Vector u = values(1), unused = values(1), ones = kiln::to_device(std::vector(count, 1.0));
  const auto is_stale = [](const auto& call) { return fails_with({"captured", "as an argument"}, call); };

  // Another library that is handed an array may only read it.
  const auto hand_over = [&] { kiln::detail::hand_to_host("test", k.buffer(), k.elements()); };
  const Function reads = twice(hand_over);
  const auto [y, pullback] = kiln::vjp(reads, u, unused);
  EXPECT_TRUE(is_near(std::get<0>(pullback(ones)), product(k, k)));
  multiply(k, k, u);
  EXPECT_TRUE(is_stale([&, &pullback = pullback] { return pullback(ones); }));

  const Function refills = twice([&] { kiln::transfer(k, values(4)); });
  EXPECT_TRUE(is_stale([&] { return kiln::grad(refills, u, unused); }));

  // The remedy.
  const Function passes = [&](Vector x, const Vector& /*k*/) {
    for (int step = 1; step <= 3; ++step) {
      kiln::transfer(k, std::vector(count, 1.0 * step));
      x = ruled_product(x, k);
    }
    return x;
  };
  EXPECT_TRUE(holds_only(std::get<0>(kiln::grad(passes, u, unused)), 6));
}

TEST_P(Tape, CopiesTheResultsOfARuleThatShareMemory) {
  using Pair = std::tuple<Vector, Vector>;
  const auto fork = kiln::with_rule(
      [](const Vector& x) { return Pair{x, x}; },
      [](const Pair& dy, const Pair& /*y*/, const Vector& /*x*/) { return std::tuple{std::get<0>(dy)}; });
  const Function f = [&](const Vector& u, const Vector& k) {
    kiln::transfer(std::get<0>(fork(u)), k);
    return u;
  };
  const Vector u = values(1), k = values(2);
  EXPECT_TRUE(is_near(f(u, k), values(1)));
  const auto [du, dk] = kiln::grad(f, u, k);
  EXPECT_TRUE(holds_only(du, 1));
  EXPECT_TRUE(holds_only(dk, 0));
}

TEST_P(Tape, TakesConstantsOutOfTheChain) {
  const Function f = [](const Vector& u, const Vector& k) {
    EXPECT_EQ(kiln::constant([&] { return u.get(0); }), kiln::constant(u).get(0));
    return ruled_product(u, kiln::constant(k));
  };
  const Vector u = values(1), k = values(2);
  const auto [du, dk] = kiln::grad(f, u, k);
  EXPECT_TRUE(is_near(du, k));
  EXPECT_TRUE(holds_only(dk, 0));
}

TEST_P(Tape, KeepsFewStatesOfALongRun) {
  if (!kiln::detail::has_plugin) GTEST_SKIP() << "without the plugin, a kernel seems to write all its arrays";
  const Index steps = scaled(10'000, 1'100);
  const std::size_t before = kiln::memory_statistics().used_bytes;
  std::size_t most = 0;
  const auto advance =
      kiln::with_rule(product, [&](const Vector& dy, const Vector& /*y*/, const Vector& u, const Vector& k) {
        most = std::max(most, kiln::memory_statistics().used_bytes);
        return std::tuple{product(dy, k), product(dy, u)};
      });
  const Function run = [&](Vector u, const Vector& k) {
    for (Index step = 0; step < steps; ++step) {
      kiln::time_step();
      u = advance(u, k);
    }
    return u;
  };
  const Vector u = values(1), k = kiln::to_device(std::vector(count, 1.0001));
  const std::size_t state_bytes = (kiln::memory_statistics().used_bytes - before) / 2;
  const auto [du, dk] = kiln::grad(run, u, k);
  EXPECT_NEAR(dk.get(5), static_cast<double>(steps) * std::pow(1.0001, steps - 1) * u.get(5), 1e-6);
  EXPECT_LT(most - before, 125 * state_bytes);
}

TEST_P(Tape, RefusesWhatWouldCutTheChain) {
  EXPECT_TRUE(is_refused({"kiln::constant"}, [](const Vector& u) { static_cast<void>(u.get(0)); }));
  EXPECT_TRUE(is_refused({"kiln::constant"}, [](const Vector& u) { kiln::to_host(copy_of(u).reversed(0)); }));
  EXPECT_TRUE(is_refused({"kiln::Reducer", "kiln::constant"}, [](const Vector& u) {
    static_cast<void>(kiln::parallel_reduce(count, [](Index i, auto u) { return u(i); }, u));
  }));
  EXPECT_TRUE(is_refused({"Graph::replay"},
                         [](const Vector& u) { kiln::capture([&] { multiply(u, u, u); }).replay(); }));
  EXPECT_TRUE(is_refused({"inside vjp"},
                         [](const Vector& u) { static_cast<void>(kiln::grad(Function(product), u, u)); }));
  EXPECT_TRUE(is_refused({"does not cover"}, [](const Vector& u) {
    const auto identity = [](const Vector& dy, const Vector& /*y*/, const Vector& /*a*/) {
      return std::tuple{dy};
    };
    kiln::with_rule([&](const Vector& a) { return product(a, u); }, identity)(values(1));
  }));
  EXPECT_TRUE(is_refused({"derivatives were lost"},
                         [](const Vector& u) { kiln::constant([&] { multiply(u, u, u); }); }));
}

TEST_P(Tape, RefusesEvenIfTheErrorIsCaught) {
  const auto swallow = [](const Vector& u) {
    try {
      static_cast<void>(u.get(0));
    } catch (const kiln::Error&) {  // NOLINT(bugprone-empty-catch)
    }
  };
  EXPECT_TRUE(is_refused({"could not be differentiated"}, swallow));
  EXPECT_TRUE(is_refused({"another thread"}, [&](const Vector& u) {
    std::thread([&, device = device()] {
      const kiln::DeviceScope scope(device);
      swallow(u);
    }).join();
  }));
}

TEST_P(Tape, LeavesNothingBehindAfterAnException) {
  const Vector u = values(1), k = values(2);
  const std::size_t before = kiln::memory_statistics().used_bytes;
  const Function f = [](const Vector& u, const Vector& k) -> Vector {
    kiln::transfer(u, ruled_product(u, k));
    throw std::out_of_range("f");
  };
  EXPECT_THROW(static_cast<void>(kiln::grad(f, u, k)), std::out_of_range);
  EXPECT_EQ(kiln::memory_statistics().used_bytes, before);
  EXPECT_TRUE(is_near(u, product(values(1), k)));
}

}  // namespace
}  // namespace conformance

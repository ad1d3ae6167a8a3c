// Built with -kiln-opencl-as-metal, so that an OpenCL driver executes the code that fills Metal's gaps.
#include <cmath>
#include <cstdlib>
#include <filesystem>

#include "harness.hpp"

namespace conformance {
namespace {

KILN_DEVICE_SUITE(LikeMetal);

TEST_P(LikeMetal, AddsWideIntegersInHalves) {
  constexpr Index step = 0x1'c000'0001;
  const auto total = kiln::zeros<Index>({1});
  const auto add = [](Index i, auto total) {
    kiln::atomic_add(total(0), 3 * i * step);
    kiln::atomic_sub(total(0), i * step);
  };
  kiln::parallel_for(10'000, add, total);
  EXPECT_TRUE(holds_only(total, Index{10'000} * 9999 * step));
}

TEST_P(LikeMetal, RefusesOtherWideAtomics) {
  const auto total = kiln::zeros<Index>({2});
  EXPECT_TRUE(fails_with({"64-bit atomic", "emulation_test.cpp"}, [&] {
    kiln::parallel_for(1, [](Index, auto total) { total(1) = kiln::atomic_add(total(0), 1); }, total);
  }));
}

TEST_P(LikeMetal, HasTheMissingMath) {
  const auto all = [](float x) {
    return std::array{std::erf(x),
                      std::erfc(x),
                      std::tgamma(x),
                      std::lgamma(x),
                      std::expm1(x),
                      std::log1p(x),
                      std::cbrt(x),
                      std::hypot(x, 2.0F),
                      std::remainder(x, 0.3F),
                      std::logb(x),
                      std::nextafter(x, 9.0F),
                      static_cast<float>(std::sin(1e9 * x))};
  };
  const std::vector<float> inputs = {0.001F, 0.4F, 1.5F, 3.25F, 7.0F};
  const auto results = kiln::empty<decltype(all(0))>({5});
  kiln::parallel_for(
      5, [all](Index i, auto in, auto out) { out(i) = all(in(i)); }, kiln::to_device(inputs), results);
  const auto found = kiln::to_host(results);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const auto expected = all(inputs[i]);
    for (std::size_t k = 0; k < expected.size(); ++k) {
      EXPECT_NEAR(found[i][k], expected[k], 16 * 0x1p-23 * std::abs(expected[k]))
          << "function " << k << " of " << inputs[i];
    }
  }
}

// PoCL remembers the variable once it has seen it, and compiles nothing more, so this test comes last.
TEST_P(LikeMetal, ReportsTheCompilersLogAndKeepsTheSource) {
  if (!device().description().starts_with("pthread")) GTEST_SKIP() << "only PoCL 3 can be told to fail";
  const auto out = kiln::zeros<int>({1});
  const auto count = [&] { kiln::parallel_for(1, [](Index, auto out) { ++out(0); }, out); };
  count();
  kiln::synchronize();
  setenv("POCL_EXTRA_BUILD_FLAGS", "-Dkernel=broken", 1);
  std::string message;
  try {
    kiln::parallel_for(1, [](Index, auto out) { out(0) = 5; }, out);
  } catch (const kiln::Error& error) {
    message = error.what();
  }
  unsetenv("POCL_EXTRA_BUILD_FLAGS");
  constexpr std::string_view kept = "the source is kept in ";
  ASSERT_TRUE(contains_all(message, {"could not compile", kept, "'broken'"}));
  const std::size_t start = message.find(kept) + kept.size();
  const std::string path = message.substr(start, message.find('\n', start) - start);
  EXPECT_GT(std::filesystem::file_size(path), 100U);
  std::filesystem::remove(path);
  count();
  EXPECT_TRUE(holds_only(out, 2));
}

}  // namespace
}  // namespace conformance

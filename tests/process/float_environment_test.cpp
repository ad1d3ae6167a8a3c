// The caller's floating-point environment reaches no work, and is left as it was.
#include <bit>
#include <cfenv>
#include <cstdint>

#include "work.hpp"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace process {
namespace {

/// Flush-to-zero, as a program that is linked with -ffast-math has it.
#if defined(__x86_64__)
constexpr std::uint64_t flush_bits = 0x8040;
std::uint64_t control() { return _mm_getcsr(); }
void set_control(std::uint64_t bits) { _mm_setcsr(static_cast<unsigned>(bits)); }
#else
constexpr std::uint64_t flush_bits = 1 << 24;
std::uint64_t control() {
  std::uint64_t bits = 0;
  __asm__ volatile("mrs %0, fpcr" : "=r"(bits));
  return bits;
}
void set_control(std::uint64_t bits) { __asm__ volatile("msr fpcr, %0" : : "r"(bits)); }
#endif

std::vector<std::uint32_t> bits_of(const std::vector<float>& values) {
  std::vector<std::uint32_t> bits;
  for (const float value : values) bits.push_back(std::bit_cast<std::uint32_t>(value));
  return bits;
}

/// Kiln starts under a hostile environment, so its threads and its driver's are made under it too.
void work_under_hostile_environment() {
  constexpr int size = 64, rounding = FE_DOWNWARD;
  std::vector<float> values, matrix;
  for (int i = 0; i < 5000; ++i)
    values.push_back(i % 2 == 0 ? static_cast<float>(i) : std::bit_cast<float>(9000 - i));
  for (int i = 0; i < size * size; ++i) matrix.push_back(1.F / static_cast<float>(i + 3));
  const auto compute = [&] {
    return std::vector{bits_of(divide(values, 3)), bits_of(divide(values, 0)), bits_of(evenly_spaced(0.7F)),
                       bits_of(sorted(values)), bits_of(squared(matrix, size))};
  };

  std::fesetround(rounding);
  set_control(control() | flush_bits);
  std::feclearexcept(FE_ALL_EXCEPT);
#ifdef __GLIBC__
  feenableexcept(FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW | FE_UNDERFLOW);
#endif
  const std::uint64_t before = control();
  const auto results = compute();
  const std::uint64_t after = control();
  const int flags = std::fetestexcept(FE_ALL_EXCEPT), rounding_after = std::fegetround();
  std::fesetenv(FE_DFL_ENV);

  EXPECT_EQ(after, before);
  EXPECT_EQ(flags, 0);
  EXPECT_EQ(rounding_after, rounding);
  EXPECT_TRUE(results == compute());
  // Threads that had inherited the environment would be wrong both times.
  const kiln::Device device = kiln::current_device();
  if (device.is_gpu() || !device.capabilities().subnormals) return;
  for (float& value : values) value /= 3;
  EXPECT_TRUE(results[0] == bits_of(values));
}

TEST(FloatEnvironment, ReachesNoWork) { expect_process(work_under_hostile_environment, "^$"); }

TEST(FloatEnvironment, KeepsTheCallersFlags) {
  const auto raise_and_work = [] {
    const std::vector<float> values = {1, 0};
    std::feclearexcept(FE_ALL_EXCEPT);
    std::feraiseexcept(FE_OVERFLOW);
    const int before = std::fetestexcept(FE_ALL_EXCEPT);
    divide(values, 0);
    EXPECT_EQ(std::fetestexcept(FE_ALL_EXCEPT), before);
  };
  expect_process(raise_and_work, "^$");
}

}  // namespace
}  // namespace process

// Keeps the caller's rounding mode, flush-to-zero and traps from Kiln's work, and Kiln's exception flags from
// the caller. It is on the path of every launch, which `fegetenv` and `fesetenv` would make twice as long.
#pragma once

#include <cfenv>
#include <cstdint>

namespace kiln::runtime {

/// While it lives, this thread rounds to nearest, keeps subnormals and has no traps, and so does any thread
/// that it starts. Then the modes and the exception flags are again as they were.
class DefaultFloatEnvironment {
 public:
  DefaultFloatEnvironment(const DefaultFloatEnvironment&) = delete;
  DefaultFloatEnvironment& operator=(const DefaultFloatEnvironment&) = delete;

#if defined(__x86_64__)
  DefaultFloatEnvironment() {
    constexpr std::uint32_t sse_flags = 0x3f, sse_default = 0x1f80;
    constexpr std::uint16_t x87_default = 0x37f;
    std::uint16_t x87_control = 0;
    __asm__ volatile("stmxcsr %0; fnstcw %1" : "=m"(sse_), "=m"(x87_control) : : "memory");
    // The x87 unit computes only with `long double`, but the C library takes its rounding mode from there.
    restores_x87_ = x87_control != x87_default;
    if (restores_x87_) [[unlikely]] {
      std::fegetenv(&both_units_);
      std::fesetenv(FE_DFL_ENV);
    }
    if ((sse_ & ~sse_flags) != sse_default) load_sse(sse_default);
  }

  ~DefaultFloatEnvironment() {
    if (restores_x87_) [[unlikely]]
      std::fesetenv(&both_units_);
    // Writing the value that it already has is quicker than reading it.
    load_sse(sse_);
  }

 private:
  static void load_sse(const std::uint32_t& value) {
    __asm__ volatile("ldmxcsr %0" : : "m"(value) : "memory");
  }

  std::uint32_t sse_;
  bool restores_x87_;
  std::fenv_t both_units_;
#elif defined(__aarch64__)
  DefaultFloatEnvironment() {
    __asm__ volatile("mrs %0, fpcr\n\tmrs %1, fpsr" : "=r"(control_), "=r"(status_) : : "memory");
    if (control_ != 0) __asm__ volatile("msr fpcr, xzr" : : : "memory");
  }

  ~DefaultFloatEnvironment() {
    if (control_ != 0) __asm__ volatile("msr fpcr, %0" : : "r"(control_) : "memory");
    __asm__ volatile("msr fpsr, %0" : : "r"(status_) : "memory");
  }

 private:
  std::uint64_t control_, status_;
#else
#error "Kiln runs on x86-64 and arm64"
#endif
};

}  // namespace kiln::runtime

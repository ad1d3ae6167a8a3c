// Keeps the caller's rounding mode, flush-to-zero and traps from Kiln's work, and Kiln's exception flags from
// the caller. It is on the path of every launch, and <cfenv> would take several times as long as the rest.
#pragma once

#include <cstdint>

namespace kiln::runtime {

#if defined(__x86_64__)

/// SSE has one register for both modes and flags. The x87 unit, which the C library also consults, has two.
struct FloatEnvironment {
  std::uint32_t sse;
  std::uint16_t x87_control, x87_status;

  static FloatEnvironment current() {
    FloatEnvironment now;
    __asm__ volatile("stmxcsr %0; fnstcw %1; fnstsw %2"
                     : "=m"(now.sse), "=m"(now.x87_control), "=a"(now.x87_status)
                     :
                     : "memory");
    return now;
  }

  FloatEnvironment with_default_modes() const {
    constexpr std::uint32_t sse_flags = 0x3f, sse_default = 0x1f80;
    constexpr std::uint16_t x87_default = 0x37f;
    return {(sse & sse_flags) | sse_default, x87_default, x87_status};
  }

  void replace(const FloatEnvironment& now) const {
    if (sse != now.sse) __asm__ volatile("ldmxcsr %0" : : "m"(sse) : "memory");
    if (x87_control != now.x87_control || x87_status != now.x87_status) install_x87();
  }

 private:
  /// The status word can be written only as a part of the unit's whole state.
  [[gnu::cold]] void install_x87() const {
    struct {
      std::uint32_t control, status, others[5];
    } unit;
    __asm__ volatile("fnstenv %0" : "=m"(unit));
    unit.control = x87_control;
    unit.status = x87_status;
    __asm__ volatile("fldenv %0" : : "m"(unit) : "memory");
  }
};

#elif defined(__aarch64__)

struct FloatEnvironment {
  std::uint64_t control, status;

  static FloatEnvironment current() {
    FloatEnvironment now;
    __asm__ volatile("mrs %0, fpcr\n\tmrs %1, fpsr" : "=r"(now.control), "=r"(now.status) : : "memory");
    return now;
  }

  FloatEnvironment with_default_modes() const { return {0, status}; }

  void replace(const FloatEnvironment& now) const {
    if (control != now.control) __asm__ volatile("msr fpcr, %0" : : "r"(control) : "memory");
    if (status != now.status) __asm__ volatile("msr fpsr, %0" : : "r"(status) : "memory");
  }
};

#else
#error "Kiln runs on x86-64 and arm64"
#endif

/// While it lives, this thread rounds to nearest, keeps subnormals and has no traps, and so does any thread
/// that it starts. Then the modes and the exception flags are again as they were.
class DefaultFloatEnvironment {
 public:
  DefaultFloatEnvironment() { callers_.with_default_modes().replace(callers_); }
  DefaultFloatEnvironment(const DefaultFloatEnvironment&) = delete;
  DefaultFloatEnvironment& operator=(const DefaultFloatEnvironment&) = delete;
  ~DefaultFloatEnvironment() { callers_.replace(FloatEnvironment::current()); }

 private:
  const FloatEnvironment callers_ = FloatEnvironment::current();
};

}  // namespace kiln::runtime

// The x86-64 sets are levels 1, 3 and 4 of its ABI, as src/compiler/targets/cpu/instruction_sets.cpp
// assumes.
#include "runtime/backends/cpu/instruction_set.hpp"

#include <algorithm>
#include <cstdint>
#include <string>

#include "runtime/support.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#endif
#if defined(__APPLE__)
#include <sys/sysctl.h>
#endif

namespace kiln::runtime::cpu {
namespace {

#if defined(__x86_64__)

constexpr std::string_view known_sets[] = {"baseline", "avx2", "avx512"};

struct Registers {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
};

/// Zeros for a leaf that the processor lacks.
Registers cpuid(unsigned leaf) {
  Registers result;
  __get_cpuid_count(leaf, 0, &result.eax, &result.ebx, &result.ecx, &result.edx);
  return result;
}

bool has_all(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

/// The kinds of register that the operating system saves when it switches threads.
unsigned saved_registers() {
  unsigned low = 0;
  unsigned high = 0;
  __asm__("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
}

bool saves_avx512_registers() {
#if defined(__APPLE__)
  // macOS turns them on only once a thread uses them.
  int present = 0;
  std::size_t bytes = sizeof present;
  return sysctlbyname("hw.optional.avx512f", &present, &bytes, nullptr, 0) == 0 && present != 0;
#else
  return has_all(saved_registers(), 0xe0);
#endif
}

std::size_t supported_set_count() {
  constexpr unsigned level2 = bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT | bit_CMPXCHG16B;
  constexpr unsigned level3 = bit_AVX | bit_FMA | bit_F16C | bit_MOVBE | bit_OSXSAVE;
  constexpr unsigned level4 = bit_AVX512F | bit_AVX512BW | bit_AVX512CD | bit_AVX512DQ | bit_AVX512VL;
  constexpr unsigned sse_and_avx_registers = 0x6;
  const unsigned extended = cpuid(7).ebx;
  if (!has_all(cpuid(1).ecx, level2 | level3) || !has_all(extended, bit_AVX2 | bit_BMI | bit_BMI2) ||
      !has_all(cpuid(0x80000001).ecx, bit_LZCNT) || !has_all(saved_registers(), sse_and_avx_registers)) {
    return 1;
  }
  return has_all(extended, level4) && saves_avx512_registers() ? 3 : 2;
}

#else

#if defined(__aarch64__)
constexpr std::string_view known_sets[] = {"neon"};
#else
constexpr std::string_view known_sets[] = {"baseline"};
#endif

std::size_t supported_set_count() { return 1; }

#endif

std::string join(std::span<const std::string_view> names) {
  std::string text;
  for (const std::string_view name : names) text.append(text.empty() ? "" : ", ").append(name);
  return text;
}

}  // namespace

std::span<const std::string_view> usable_instruction_sets() {
  const auto supported = std::span(known_sets).first(supported_set_count());
  const std::string_view forced = setting("KILN_CPU_ISA");
  if (forced.empty()) return supported;

  const std::size_t position = std::ranges::find(known_sets, forced) - known_sets;
  if (position == std::size(known_sets)) {
    fail("KILN_CPU_ISA is ", Quoted{forced}, ", which is not one of ", join(known_sets));
  }
  if (position >= supported.size()) {
    fail("KILN_CPU_ISA is ", Quoted{forced}, ", but this machine supports only ", join(supported));
  }
  return supported.first(position + 1);
}

}  // namespace kiln::runtime::cpu

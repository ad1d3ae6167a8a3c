// The long and rare paths of the library, which are never inlined.
//
// On a GPU each is a function of the kernel's image. On the CPU it is in libkiln, and is called for every
// lane of a vector if one lane needs it, so it has to take any argument. It may branch freely.
#pragma once

// libkiln holds the library twice on x86-64, and the copy with fused multiply-adds has names of its own.
#ifdef KILN_MATH_SECOND_COPY
#define SYMBOL(name) kiln_math_fused_##name
#else
#define SYMBOL(name) kiln_math_##name
#endif

#define PARAMETERS_1(T) (T a)
#define PARAMETERS_2(T) (T a, T b)
#define PARAMETERS_4(T) (T a, T b, T c, T d)
#define ARGUMENTS_1 (a)
#define ARGUMENTS_2 (a, b)
#define ARGUMENTS_4 (a, b, c, d)

#define DECLARE_FOR(T, symbol, name, count)                                                              \
  extern "C"                                                                                             \
      [[gnu::const, gnu::noinline, gnu::visibility("default")]] T symbol PARAMETERS_##count(T) noexcept; \
  namespace {                                                                                            \
  [[gnu::always_inline]] inline T name PARAMETERS_##count(T) { return symbol ARGUMENTS_##count; }        \
  }
/// Declares `call_NAME`, which reaches the function NAME through the symbol that library.cpp gives it.
#define DECLARE_RARE(name, count)                         \
  DECLARE_FOR(float, SYMBOL(name##f), call_##name, count) \
  DECLARE_FOR(double, SYMBOL(name), call_##name, count)

namespace kiln::math {

DECLARE_RARE(far_sin, 1)
DECLARE_RARE(far_cos, 1)
DECLARE_RARE(far_angle, 1)
DECLARE_RARE(far_fmod, 2)
DECLARE_RARE(far_real_quotient, 4)

}  // namespace kiln::math

#undef DECLARE_RARE
#undef DECLARE_FOR

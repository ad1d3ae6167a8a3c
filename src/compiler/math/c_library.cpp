// The parts of the C library that kernels may call, beyond the functions of passes/math.hpp. They are
// compiled to bitcode for each host's calling convention, and inlined like the user's own code.
#include "complex.hpp"
#include "real.hpp"

using Size = decltype(sizeof(0));

namespace {

template <class T>
T split_fraction(T x, T* whole) {
  *whole = trunc(x);
  return copysign(is_inf(x) ? T(0) : x - *whole, x);
}

template <class T>
T split_exponent(T x, int* exponent) {
  *exponent = exponent_of(x);
  return scale(x, -*exponent);
}

/// C asks for the low three bits of the quotient, and those survive taking `x` modulo `8 * y`.
template <class T>
T remainder_and_quotient(T x, T y, int* quotient) {
  const T reduced = fmod(fabs(x), 8 * fabs(y));
  const T bits = rint((reduced / fabs(y)) - (remainder(reduced, fabs(y)) / fabs(y)));
  const int size = is_nan(bits) ? 0 : static_cast<int>(bits) & 7;
  *quotient = (x < 0) != (y < 0) ? -size : size;
  return remainder(x, y);
}

int clamp_exponent(long exponent) {
  constexpr long limit = 1 << 16;
  return static_cast<int>(__builtin_elementwise_max(-limit, __builtin_elementwise_min(exponent, limit)));
}

}  // namespace

#define EXPORT_REAL(T, suffix)                                                                            \
  extern "C" T modf##suffix(T x, T* whole) { return split_fraction(x, whole); }                           \
  extern "C" T frexp##suffix(T x, int* exponent) { return split_exponent(x, exponent); }                  \
  extern "C" T remquo##suffix(T x, T y, int* quotient) { return remainder_and_quotient(x, y, quotient); } \
  extern "C" T scalbn##suffix(T x, int exponent) { return scale(x, exponent); }                           \
  extern "C" T scalbln##suffix(T x, long exponent) { return scale(x, clamp_exponent(exponent)); }         \
  extern "C" T fdim##suffix(T x, T y) { return x <= y ? T(0) : x - y; }                                   \
  extern "C" T nan##suffix(const char*) { return __builtin_nanf(""); }                                    \
  extern "C" long lround##suffix(T x) { return static_cast<long>(round(x)); }                             \
  extern "C" long lrint##suffix(T x) { return static_cast<long>(rint(x)); }                               \
  extern "C" long long llround##suffix(T x) { return static_cast<long long>(round(x)); }                  \
  extern "C" long long llrint##suffix(T x) { return static_cast<long long>(rint(x)); }                    \
  extern "C" void sincos##suffix(T x, T* sine, T* cosine) {                                               \
    *sine = sin(x);                                                                                       \
    *cosine = cos(x);                                                                                     \
  }

EXPORT_REAL(float, f)
EXPORT_REAL(double, )

// <algorithm>, <array> and <string_view> reach these for ranges of bytes.

extern "C" int memcmp(const unsigned char* left, const unsigned char* right, Size count) {
  for (Size i = 0; i < count; ++i) {
    if (left[i] != right[i]) {
      return left[i] - right[i];
    }
  }
  return 0;
}

/// libc++ calls it for `std::find` on any 32-bit integers.
extern "C" const int* wmemchr(const int* words, int wanted, Size count) {
  for (; count > 0; ++words, --count) {
    if (*words == wanted) return words;
  }
  return nullptr;
}

extern "C" const unsigned char* memchr(const unsigned char* bytes, int wanted, Size count) {
  for (Size i = 0; i < count; ++i) {
    if (bytes[i] == static_cast<unsigned char>(wanted)) {
      return bytes + i;
    }
  }
  return nullptr;
}

extern "C" Size strlen(const char* text) {
  Size length = 0;
  while (text[length] != 0) {
    ++length;
  }
  return length;
}

// With _FORTIFY_SOURCE, <string.h> calls these instead. `room` is the size of the destination, if it is
// known.

extern "C" [[noreturn]] void
__chk_fail();  // NOLINT(*-reserved-identifier, *-identifier-naming): glibc's name.

#define EXPORT_CHECKED(name, Source)                                                         \
  extern "C" void* __##name##_chk(void* destination, Source source, Size count, Size room) { \
    if (count > room) __chk_fail();                                                          \
    return __builtin_##name(destination, source, count);                                     \
  }

EXPORT_CHECKED(memcpy, const void*)
EXPORT_CHECKED(memmove, const void*)
EXPORT_CHECKED(mempcpy, const void*)
EXPORT_CHECKED(memset, int)

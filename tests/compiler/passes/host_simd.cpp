// Each translation is folded on constants, so the tests see values and not just shapes.
// RUN: %x86-ir -msse4.1 %s | %kiln-opt -passes=%flatten,kiln-host-simd,kiln-simplify -S | FileCheck %s --check-prefixes=CHECK,X86
// RUN: %arm-ir %s | %kiln-opt -passes=%flatten,kiln-host-simd,kiln-simplify -S | FileCheck %s --check-prefixes=CHECK,ARM
#ifdef __x86_64__
#include <smmintrin.h>
#else
#include <arm_neon.h>
#endif

using Floats = float __attribute__((vector_size(16)));
using Ints = int __attribute__((vector_size(16)));

// CHECK-LABEL: define {{.*}}void @kernel
extern "C" void kernel(volatile Floats* out, volatile Ints* whole, volatile float* scalar) {
  Floats a = {1, -2.5, 4, 16};
  const Floats b = {3, -8, 4, 0.5};
  asm("# a comment");
#ifdef __x86_64__
  asm("" : "+g,x"(a));
  // X86: <float 1.0{{0*}}e+00, float -8.0{{0*}}e+00, float 4.0{{0*}}e+00, float 5.0{{0*}}e-01>
  *out = _mm_min_ps(a, b);
  // X86: <float 3.0{{0*}}e+00, float -2.5{{0*}}e+00, float 4.0{{0*}}e+00, float 1.6{{0*}}e+01>
  *out = _mm_max_ss(a, b);
  // X86: <float -1.5{{0*}}e+00, float 2.0{{0*}}e+01, float -5.0{{0*}}e+00, float 4.5{{0*}}e+00>
  *out = _mm_hadd_ps(a, b);
  // X86: <float -2.0{{0*}}e+00, float -1.05{{0*}}e+01, float 0.0{{0*}}e+00, float 1.65{{0*}}e+01>
  *out = _mm_addsub_ps(a, b);
  // X86: <float 1.0{{0*}}e+00, float -3.0{{0*}}e+00, float 4.0{{0*}}e+00, float 1.6{{0*}}e+01>
  *out = _mm_floor_ps(a);
  // X86: <i32 2, i32 -4, i32 8, i32 32>
  *whole = Ints(_mm_slli_epi32(_mm_cvttps_epi32(a), 1));
  // X86: store volatile float 2.0
  *scalar = static_cast<float>(_mm_movemask_ps(a));
  // X86: <float 3.0{{0*}}e+00, float -2.5{{0*}}e+00, float 4.0{{0*}}e+00, float 1.6{{0*}}e+01>
  asm("maxps %[b], %[a]" : [a] "+x"(a) : [b] "x"(b));
  *out = a;
#else
  asm("" : "+g,w"(a));
  // ARM: <float 1.0{{0*}}e+00, float -8.0{{0*}}e+00, float 4.0{{0*}}e+00, float 5.0{{0*}}e-01>
  *out = vminq_f32(a, b);
  // ARM: <float -1.5{{0*}}e+00, float 2.0{{0*}}e+01, float -5.0{{0*}}e+00, float 4.5{{0*}}e+00>
  *out = vpaddq_f32(a, b);
  // ARM: <float -1.0{{0*}}e+00, float -1.8{{0*}}e+01, float -1.4{{0*}}e+01, float -6.0{{0*}}e+00>
  *out = vrecpsq_f32(a, b);
  // ARM: <i32 1, i32 -2, i32 4, i32 16>
  *whole = vcvtq_s32_f32(a);
  // ARM: store volatile float 1.85{{0*}}e+01
  *scalar = vaddvq_f32(a);
#endif
  // CHECK-NOT: asm
  // CHECK: ret void
}

// RUN: %x86-ir %s | %kiln-opt -passes=%flatten -S | FileCheck %s
// RUN: %arm-ir %s | %kiln-opt -passes=%flatten -S | FileCheck %s
#include "bare.hpp"

// The x86 host calls the C library, which may set errno; the Apple host emits intrinsics.
// CHECK-LABEL: define {{.*}}void @kernel
// CHECK: call float @kiln_math_sinf
// CHECK: call float @llvm.sqrt.f32
// CHECK: call double @kiln_math_pow
// CHECK: call double @kiln_math_fmod
// CHECK: call double @kiln_math_erf
// CHECK: call double @kiln_math_remainder
// CHECK: call double @kiln_math_jn
// CHECK: declare float @kiln_math_sinf(float) #[[PURE:[0-9]+]]
// CHECK: attributes #[[PURE]] = { nounwind speculatable willreturn memory(none) }
extern "C" double remainder(double, double), jn(int, double);

extern "C" void kernel(float* x, double* y) {
  x[0] = __builtin_sinf(x[0]);
  x[1] = __builtin_sqrtf(x[1]);
  y[0] = __builtin_pow(y[0], y[1]);
  y[1] = __builtin_fmod(y[1], y[2]);
  y[2] = __builtin_erf(y[2]);
  y[3] = remainder(y[3], y[4]);
  y[4] = jn(3, y[4]);
}

// Every math function is inlined on whole vectors. Only the rare paths are calls, and none is to the C
// library.
// RUN: rm -rf %t && %arm-cxx -DKILN_TARGETS=1 -DEVERY -DDOUBLE -mllvm -kiln-dump=%t/arm -c %s -o %t.o
// RUN: cat %t/arm/*.neon.ll | FileCheck %s --check-prefix=EVERY \
// RUN:   --implicit-check-not='@kiln_math_{{[^f]|fmod}}'
// EVERY: @llvm.fma.v2f64

// RUN: %x86-cxx -DKILN_TARGETS=1 -mllvm -kiln-dump=%t/x86 -c %s -o %t.o
// RUN: cat %t/x86/*.avx512.ll | FileCheck %s -DLANES=16 --implicit-check-not=sqrt
// RUN: cat %t/x86/*.avx2.ll | FileCheck %s -DLANES=8 --implicit-check-not=sqrt
// The sine and the cosine share one reduction, and the power is products.
// CHECK: @llvm.fma.v[[LANES]]f32({{.*}}0x3FE45F3060000000
// CHECK-NOT: @llvm.fma.v[[LANES]]f32({{.*}}0x3FE45F3060000000
// CHECK-DAG: call float @kiln_math_fused_far_sinf
// CHECK-DAG: call float @kiln_math_fused_far_cosf

// RUN: cat %t/x86/*.baseline.ll | FileCheck %s --check-prefix=UNFUSED --implicit-check-not=fused --implicit-check-not=llvm.fma.
// RUN: %x86-cxx -DKILN_TARGETS=1 -DKILN_OPTIONS=4 -mllvm -kiln-dump=%t/strict -c %s -o %t.o
// RUN: cat %t/strict/*.avx2.ll | FileCheck %s --check-prefix=UNFUSED --implicit-check-not=fused --implicit-check-not=llvm.fma.
// UNFUSED: fmul <{{4|8}} x float>

// RUN: %arm-cxx -DKILN_TARGETS=1 -DKILN_OPTIONS=2 -mllvm -kiln-dump=%t/fast -c %s -o %t.o
// RUN: cat %t/fast/*.neon.ll | FileCheck %s --check-prefix=FLUSH
// FLUSH-COUNT-2: call void @llvm.aarch64.set.fpcr
#include "all_math.hpp"
#include "bare.hpp"

struct Map {
  Real *x, *y;
  void operator()() const {
    const unsigned i = kiln_local_id(0);
#ifdef EVERY
    x[i] = straight_functions(x[i], y[i]) + winding_functions(x[i], y[i]);
#else
    x[i] = __builtin_sinf(x[i]) * __builtin_cosf(x[i]) + __builtin_powf(y[i], 3);
#endif
  }
};
auto* used = use_kernel<Map, KernelTraits{bit(Target::cpu), 64, 1, 1, true}>();

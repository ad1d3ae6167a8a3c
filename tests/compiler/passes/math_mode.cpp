// RUN: %x86-ir %s | %kiln-opt -passes=%flatten,kiln-math-mode -S | FileCheck %s --check-prefix=FUSED
// RUN: %arm-ir %s | %kiln-opt -passes=%flatten,kiln-math-mode -S | FileCheck %s --check-prefix=FUSED
// RUN: %x86-ir -ffp-contract=fast %s | %kiln-opt -passes=%flatten,kiln-math-mode -S | FileCheck %s --check-prefix=FUSED
// RUN: %x86-cxx -DKILN_TARGETS=3 -ffp-contract=off -mllvm -kiln-dump=%t/off -c %s -o %t.o
// RUN: cat %t/off/*.ptx | FileCheck %s --check-prefix=STRICT --implicit-check-not=fma
// RUN: %x86-cxx -DKILN_TARGETS=3 -DKILN_OPTIONS=4 -mllvm -kiln-dump=%t/strict -c %s -o %t.o
// RUN: cat %t/strict/*.ptx | FileCheck %s --check-prefix=STRICT --implicit-check-not=fma
// RUN: %arm-cxx -DKILN_TARGETS=3 -DKILN_OPTIONS=2 -mllvm -kiln-dump=%t/fast -c %s -o %t.o
// RUN: cat %t/fast/*.ptx | FileCheck %s --check-prefix=FAST
#include "bare.hpp"

// FUSED: call float @llvm.fmuladd
// FUSED: fdiv float
// STRICT: mul.rn.f32
// STRICT: add.rn.f32
// STRICT: div.rn.f32
// FAST: fma.rn.ftz.f32
// FAST: div.approx.ftz.f32
extern "C" inline void kernel(float* x) { x[0] = ((x[1] * x[2]) + x[3]) / x[4]; }

struct Closure {
  float* x;
  void operator()() const { kernel(x); }
};
auto* used = use_kernel<Closure>();

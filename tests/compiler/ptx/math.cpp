// Math functions are inlined, and read no table. Only the rare paths are functions of their own.
// RUN: rm -rf %t && %x86-cxx -DKILN_TARGETS=2 -DFORMULA='straight_functions(x, y)' -mllvm -kiln-dump=%t/all -c %s -o %t.o
// RUN: cat %t/all/*.ptx | FileCheck %s --implicit-check-not=.func --implicit-check-not=.local --implicit-check-not=f64 \
// RUN:   --implicit-check-not='{{^.global|^.const}}' --implicit-check-not=nounroll
// CHECK: ex2.approx.ftz.f32

// RUN: %x86-cxx -DKILN_TARGETS=2 -DDOUBLE -DFORMULA='SYMBOL(log)(x) + SYMBOL(tanh)(x) + SYMBOL(sin)(x) + SYMBOL(cos)(x)' \
// RUN:   -mllvm -kiln-dump=%t/double -c %s -o %t.o
// RUN: cat %t/double/*.ptx | FileCheck %s --check-prefix=DOUBLE --implicit-check-not=div. --implicit-check-not=.local
// DOUBLE: .entry
// The sine and the cosine share the product with 2 / pi.
// DOUBLE: 0d3FE45F306DC9C883
// DOUBLE-NOT: 0d3FE45F306DC9C883

// RUN: %x86-cxx -DKILN_TARGETS=2 -DFORMULA='SYMBOL(pow)(x, 3)' -mllvm -kiln-dump=%t/cube -c %s -o %t.o
// RUN: cat %t/cube/*.ptx | FileCheck %s --check-prefix=CUBE --implicit-check-not=fma
// CUBE-COUNT-2: mul.rn.f32

// RUN: %x86-cxx -DKILN_TARGETS=2 -DKILN_OPTIONS=2 -DFORMULA='SYMBOL(sin)(x) / __builtin_sqrtf(y)' \
// RUN:   -mllvm -kiln-dump=%t/fast -c %s -o %t.o
// RUN: cat %t/fast/*.ptx | FileCheck %s --check-prefix=FAST --implicit-check-not=div. --implicit-check-not=fma
// FAST-DAG: sin.approx.ftz.f32
// FAST-DAG: rsqrt.approx.ftz.f32
// FAST-DAG: mul.ftz.f32
#include "all_math.hpp"
#include "bare.hpp"

struct Call {
  Real* data;
  void operator()() const {
    [[maybe_unused]] const Real x = data[0], y = data[1];
    data[2] = FORMULA;
  }
};
auto* used = use_kernel<Call>();

// RUN: %x86-ir %s | %kiln-opt -passes=%flatten,kiln-features -disable-output | FileCheck %s
// RUN: %arm-ir %s | %kiln-opt -passes=%flatten,kiln-features -disable-output | FileCheck %s
#include "bare.hpp"

// CHECK: options: 3
// Barrier, float64 and atomics64.
// CHECK: features: 25
extern "C" void kernel(double* x, long* count) {
  kiln_request(bit(KernelOption::bounds_checks));
  kiln_request(bit(KernelOption::fast_math));
  *x *= 3;
  kiln_barrier();
  __atomic_fetch_add(count, 1, __ATOMIC_RELAXED);
}

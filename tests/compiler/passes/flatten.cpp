// RUN: %x86-ir %s | %kiln-opt -passes=%flatten -S | FileCheck %s
// RUN: %arm-ir %s | %kiln-opt -passes=%flatten -S | FileCheck %s
#include "bare.hpp"

static int twice(int x) { return 2 * x; }
[[gnu::noinline]] static int apply(int (*function)(int), int x) { return function(x); }
static void wrapped_barrier() { kiln_barrier(); }
static int factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }

// CHECK-LABEL: define {{.*}}void @kernel
// CHECK-NOT: call
// CHECK: mul nsw i32 2,
// CHECK-NOT: call
// CHECK: call void @kiln_barrier()
// CHECK-NOT: call {{.*}}factorial
// CHECK: call i64 @kiln_stack_bytes
// CHECK-NOT: call {{.*}}factorial
// CHECK: ret void
extern "C" void kernel(int* x) {
  x[0] = apply(twice, x[0]);
  wrapped_barrier();
  x[1] = factorial(x[1]);
}

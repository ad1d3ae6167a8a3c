// RUN: %x86-ir %s | %kiln-opt -passes=%flatten,kiln-local-memory -S | FileCheck %s --implicit-check-not=kiln_local_
// RUN: %arm-ir %s | %kiln-opt -passes=%flatten,kiln-local-memory -S | FileCheck %s --implicit-check-not=kiln_local_
#include "bare.hpp"

static int* declare_tile() { return static_cast<int*>(kiln_local_acquire(64, 16, 1)); }

// Two calls of one function get two arrays.
// CHECK-COUNT-2: @kiln.local{{.*}} = external global [64 x i8], align 16
// CHECK: store i32 1, ptr @[[FIRST:kiln.local[.0-9]*]],
// CHECK-NOT: ptr @[[FIRST]],
// CHECK: ret void
extern "C" void kernel() {
  int* first = declare_tile();
  int* second = declare_tile();
  *first = 1;
  *second = 2;
}

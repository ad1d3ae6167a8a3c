// RUN: %x86-ir %s | %kiln-opt -passes=%flatten,kiln-simplify -S | FileCheck %s --implicit-check-not=alloca --implicit-check-not=inttoptr
// RUN: %arm-ir %s | %kiln-opt -passes=%flatten,kiln-simplify -S | FileCheck %s --implicit-check-not=alloca --implicit-check-not=inttoptr
#include "bare.hpp"

// arm64 passes this as two integers.
struct Span {
  Index size;
  float* data;
};
static void clear(Span span, Index i) { span.data[i] = 0; }

struct Arguments {
  Span span;
  int dimension;
};

// CHECK-LABEL: define {{.*}}void @kernel
// CHECK-NOT: br
// CHECK-DAG: @kiln_local_id(i32 0)
// CHECK-DAG: @kiln_local_id(i32 1)
// CHECK-DAG: @kiln_local_id(i32 2)
// CHECK-DAG: @kiln_group_id(i32 2)
// CHECK-DAG: load ptr
// CHECK-NOT: br
// CHECK: ret void
extern "C" void kernel(const Arguments* arguments) {
  Index ids[3];
  for (int axis = 0; axis < 3; ++axis) {
    ids[axis] = kiln_local_id(2 - axis);
  }
  clear(arguments->span, ids[0] + ids[1] + ids[2] + kiln_group_id(arguments->dimension));
}

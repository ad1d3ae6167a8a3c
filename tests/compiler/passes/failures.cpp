// RUN: %x86-ir %s | %kiln-opt -passes=%flatten,kiln-simplify,kiln-failures -S | FileCheck %s
// RUN: %arm-ir %s | %kiln-opt -passes=%flatten,kiln-simplify,kiln-failures -S | FileCheck %s
#include "bare.hpp"

// CHECK-DAG: text [[#%d,EMPTY:]]: {{.*}}failures.cpp:[[#@LINE+13]]: empty
// CHECK-DAG: text [[#%d,YES:]]: yes
// CHECK-DAG: text [[#%d,NO:]]: no
// CHECK-LABEL: define {{.*}}void @kernel
// CHECK-NOT: {{@kiln_(check_index|fail|set_position|text)}}
// CHECK: select i1 {{.*}}, i64 [[#YES]], i64 [[#NO]]
// CHECK: phi i64 [ [[#EMPTY]],
// CHECK: cmpxchg {{.*}} syncscope("device") monotonic
// CHECK: call void @kiln_stop()
// CHECK-NEXT: unreachable
extern "C" void kernel(const Vector<std::uint64_t>& ids) {
  kiln_set_position(0, kiln_group_id(0));
  if (ids.size == 0) {
    kiln_fail("empty", nullptr, 0);
  }
  ids(0) = kiln_text(ids.size > 4 ? "yes" : "no");
}

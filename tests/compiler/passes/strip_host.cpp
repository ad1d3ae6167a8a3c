// RUN: %x86-ir -fsanitize=signed-integer-overflow -fprofile-instr-generate %s | %kiln-opt -passes=kiln-strip-host -S | FileCheck %s
// RUN: %arm-ir -fsanitize=signed-integer-overflow -fprofile-instr-generate %s | %kiln-opt -passes=kiln-strip-host -S | FileCheck %s
#include "bare.hpp"

struct Guard {
  ~Guard();
};
void may_throw();

// CHECK: define {{.*}}void @kernel(ptr noundef %x) #[[KERNEL:[0-9]+]]
// CHECK-NOT: {{invoke |landingpad|call .*ubsan|call .*instrprof}}
// CHECK: call void @kiln_barrier(){{(, !dbg.*)?$}}
// CHECK-NOT: {{invoke |landingpad|call .*ubsan|call .*instrprof}}
// CHECK: declare void @kiln_barrier() #[[BARRIER:[0-9]+]]
// CHECK-DAG: attributes #[[KERNEL]] = { convergent nounwind }
// CHECK-DAG: attributes #[[BARRIER]] = { convergent nomerge nounwind willreturn }
extern "C" void kernel(int* __restrict x) {
  const Guard guard;
  may_throw();
  kiln_barrier();
  *x += 1;
}

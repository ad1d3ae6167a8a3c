// RUN: %x86-ir %s | %kiln-opt -passes=%flatten,kiln-simplify,kiln-failures,sroa,instsimplify,simplifycfg -S | FileCheck %s
// RUN: %x86-ir -DSAFE %s | %kiln-opt -passes=%flatten,kiln-simplify,kiln-failures,sroa,instsimplify,simplifycfg -S | FileCheck %s --check-prefix=SAFE
#include "bare.hpp"

// Every failure sets the word, and not only the first on its queue.
// CHECK-LABEL: define {{.*}}void @kernel
// CHECK-NOT: {{@kiln_(may_fail|flag_failure)}}
// CHECK: store volatile i32 7
// CHECK: cmpxchg
// CHECK: stop:
// CHECK: store atomic i32 1, ptr {{.*}} syncscope("device") monotonic
// CHECK: call void @kiln_stop()

// SAFE-LABEL: define {{.*}}void @kernel
// SAFE-NOT: {{store|call}}
// SAFE: ret void
extern "C" void kernel(const Vector<std::uint32_t>& words) {
  kiln_flag_failure(words.data);
  if (kiln_may_fail()) *static_cast<volatile std::uint32_t*>(words.data) = 7;
#ifndef SAFE
  if (words.size == 0) kiln_fail("empty", nullptr, 0);
#endif
}

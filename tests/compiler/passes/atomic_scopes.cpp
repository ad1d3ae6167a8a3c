// RUN: %x86-ir %s | %kiln-opt -passes=%flatten,kiln-simplify,kiln-atomic-scopes -S | FileCheck %s --implicit-check-not=@kiln_
// RUN: %arm-ir %s | %kiln-opt -passes=%flatten,kiln-simplify,kiln-atomic-scopes -S | FileCheck %s --implicit-check-not=@kiln_
#include "bare.hpp"

static int* scoped(int* address, AtomicScope scope) { return static_cast<int*>(kiln_scoped(address, scope)); }

// CHECK: atomicrmw add {{.*}} syncscope("device") monotonic
// CHECK: atomicrmw or {{.*}} syncscope("group") acq_rel
// CHECK: store atomic i32 3, ptr %{{[^ ]+}} release
// CHECK: atomicrmw xor ptr %{{[^ ]+}}, i32 4 monotonic
// CHECK: fence syncscope("subgroup") acquire
// CHECK-NOT: fence
// CHECK: ret void
extern "C" void kernel(int* x, AtomicScope unknown) {
  __atomic_fetch_add(x, 1, __ATOMIC_RELAXED);
  __atomic_fetch_or(scoped(x + 1, AtomicScope::group), 2, __ATOMIC_ACQ_REL);
  __atomic_store_n(scoped(x + 2, AtomicScope::system), 3, __ATOMIC_RELEASE);
  __atomic_fetch_xor(scoped(x + 3, unknown), 4, __ATOMIC_RELAXED);
  kiln_fence(__ATOMIC_ACQUIRE, AtomicScope::subgroup);
  kiln_fence(__ATOMIC_RELAXED, AtomicScope::device);
}

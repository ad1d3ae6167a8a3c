// An atomic that only accumulates goes to the thread's own bins. One that the kernel could observe does not.
// DEFINE: %{form} =
// DEFINE: %{check} = rm -rf %t && %x86-cxx -DKILN_TARGETS=1 -DFORM=%{form} -mllvm -kiln-dump=%t -c %s -o %t.o \
// DEFINE:   && cat %t/*.baseline.ll | FileCheck %s
// REDEFINE: %{form} = Blind
// RUN: %{check} --check-prefix=BINS
// REDEFINE: %{form} = Ranked
// RUN: %{check}
// REDEFINE: %{form} = ReadBack
// RUN: %{check}
// BINS-DAG: store i32
// BINS-DAG: atomicrmw add {{.*}}, i32 1 monotonic
// BINS-DAG: atomicrmw add {{.*}}, i32 %{{.*}} monotonic
// CHECK: atomicrmw add
// CHECK-NOT: atomicrmw
#include "bare.hpp"

struct Counting {
  int *keys, *counts;

  int& key() const { return keys[kiln_group_id(0) * kiln_local_size(0) + kiln_local_id(0)]; }
  int count() const { return __atomic_fetch_add(counts + key(), 1, __ATOMIC_RELAXED); }
};

struct Blind : Counting {
  void operator()() const { count(); }
};

struct Ranked : Counting {
  void operator()() const { key() = count(); }
};

struct ReadBack : Counting {
  void operator()() const {
    count();
    key() = counts[0];
  }
};

auto* used = use_kernel<FORM, KernelTraits{bit(Target::cpu)}>();

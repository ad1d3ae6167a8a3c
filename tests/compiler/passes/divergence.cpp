// Only GPUs check, and only a kernel whose items may part ways.
// RUN: rm -rf %t && %x86-cxx -DKILN_TARGETS=3 -DID='kiln_local_id(0)' -mllvm -kiln-dump=%t/items -S -emit-llvm %s -o - \
// RUN:   | FileCheck %s --check-prefix=TEXTS
// RUN: cat %t/items/*.ptx | FileCheck %s --check-prefix=CHECKED
// RUN: cat %t/items/*.baseline.ll | not grep cmpxchg
// RUN: %x86-cxx -DKILN_TARGETS=3 -DID='kiln_group_id(0)' -mllvm -kiln-dump=%t/groups -c %s -o %t.o
// RUN: cat %t/groups/*.ptx | FileCheck %s --check-prefix=FREE --implicit-check-not=vote --implicit-check-not=bar.sync
#include "bare.hpp"

// TEXTS-DAG: divergence.cpp:[[#@LINE+9]]: only some items of a group reached a barrier
// TEXTS-DAG: divergence.cpp:[[#@LINE+9]]: only some items of a subgroup reached a collective
// CHECKED-DAG: vote.sync.ballot
// CHECKED-DAG: atom{{.*}}.cas
// FREE: bar.sync
struct Guarded {
  unsigned* data;
  Index limit;
  void operator()() const {
    if (ID >= limit) return;
    data[kiln_local_id(0)] = kiln_subgroup_shuffle(kiln_local_id(0), 1);
    kiln_barrier();
    data[kiln_local_id(0) + 1] += 1;
  }
};
auto* used = use_kernel<Guarded>();

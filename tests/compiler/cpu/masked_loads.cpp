// A value that is read under a condition and then cleared is loaded before it is cleared.
// RUN: rm -rf %t && %x86-cxx -DKILN_TARGETS=1 -mllvm -kiln-dump=%t -c %s -o %t.o
// RUN: cat %t/*.avx2.ll | FileCheck %s
// CHECK-NOT: call void @llvm.masked.store
// CHECK: call {{.*}} @llvm.masked.load
// CHECK: call void @llvm.masked.store
#include "bare.hpp"

struct Drain {
  static constexpr KernelTraits traits{bit(Target::cpu)};
  double *sums, *waiting;
  int count;

  void operator()() const {
    const Index i = kiln_group_id(0) * kiln_local_size(0) + kiln_local_id(0);
    double sum = sums[i];
    if (kiln_local_id(0) < count) {
      sum = waiting[i];
      waiting[i] = 0;
    }
    sums[i] = sum * sum;
  }
};

auto* used = use_kernel<Drain, Drain::traits>();

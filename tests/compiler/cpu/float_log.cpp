// A float's logarithm vectorizes through the double one, which keeps the error bound, unless math is fast.
// RUN: rm -rf %t && %x86-cxx -DKILN_TARGETS=1 -mllvm -kiln-dump=%t/exact -c %s -o %t.o
// RUN: cat %t/exact/*.avx512.ll | FileCheck %s --implicit-check-not=logf
// RUN: %x86-cxx -DKILN_TARGETS=1 -DKILN_OPTIONS=2 -mllvm -kiln-dump=%t/fast -c %s -o %t.o
// RUN: cat %t/fast/*.avx512.ll | FileCheck %s --check-prefix=FAST
#include "bare.hpp"

// CHECK: call {{.*}}@_ZGVeN8v_log(
// FAST: call {{.*}}@_ZGVeN16v_logf(
struct Logarithm {
  float* x;
  void operator()() const { x[kiln_local_id(0)] = __builtin_logf(x[kiln_local_id(0)]); }
};
auto* used = use_kernel<Logarithm>();

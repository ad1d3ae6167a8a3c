// Math calls go to the C library, and to its vector forms unless the kernel asks for strict math.
// RUN: rm -rf %t && %x86-cxx -DKILN_TARGETS=1 -mllvm -kiln-dump=%t/x86 -c %s -o %t.o
// RUN: cat %t/x86/*.avx512.ll | FileCheck %s --implicit-check-not=kiln_math -DABI=e -DLANES=16
// RUN: cat %t/x86/*.avx2.ll | FileCheck %s --implicit-check-not=kiln_math -DABI=d -DLANES=8
// CHECK-DAG: call {{.*}}@_ZGV[[ABI]]N[[LANES]]v_expf(
// CHECK-DAG: call {{.*}}@_ZGV[[ABI]]N[[LANES]]v_sinf(
// CHECK-DAG: call {{.*}}@_ZGV[[ABI]]N[[LANES]]v_cosf(
// CHECK-DAG: call {{.*}}@_ZGV[[ABI]]N[[LANES]]vv_powf(

// RUN: %x86-cxx -DKILN_TARGETS=1 -DREAL=double -mllvm -kiln-dump=%t/double -c %s -o %t.o
// RUN: cat %t/double/*.avx512.ll | FileCheck %s --check-prefix=DOUBLE
// DOUBLE-DAG: call {{.*}}@_ZGVeN8v_exp(
// DOUBLE-DAG: call {{.*}}@_ZGVeN8v_log(
// DOUBLE-DAG: call {{.*}}@_ZGVeN8v_sin(
// DOUBLE-DAG: call {{.*}}@_ZGVeN8v_cos(
// DOUBLE-DAG: call {{.*}}@_ZGVeN8vv_pow(

// RUN: %x86-cxx -DKILN_TARGETS=1 -DKILN_OPTIONS=4 -mllvm -kiln-dump=%t/strict -c %s -o %t.o
// RUN: cat %t/strict/*.baseline.ll | FileCheck %s --check-prefix=SCALAR --implicit-check-not=_ZGV
// RUN: %arm-cxx -DKILN_TARGETS=1 -mllvm -kiln-dump=%t/arm -c %s -o %t.o
// RUN: cat %t/arm/*.neon.ll | FileCheck %s --check-prefix=SCALAR --implicit-check-not=_ZGV
// SCALAR: call {{.*}}@expf(
#include "bare.hpp"

#ifndef REAL
#define REAL float
#endif

float mixed(float x) {
  return __builtin_expf(x) * __builtin_sinf(x) - __builtin_powf(x, __builtin_cosf(x + 1));
}
double mixed(double x) {
  return __builtin_exp(x) + __builtin_log(x) * __builtin_sin(x) - __builtin_pow(x, __builtin_cos(x + 1));
}

struct Map {
  REAL* data;
  void operator()() const { data[kiln_local_id(0)] = mixed(data[kiln_local_id(0)]); }
};
auto* used = use_kernel<Map, KernelTraits{bit(Target::cpu)}>();

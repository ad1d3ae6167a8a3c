// Apple's C library has exp10 only under a private name.
// RUN: %arm-cxx -DKILN_TARGETS=1 -O1 -S %s -o - | FileCheck %s --implicit-check-not='bl{{.}}_exp10'
#include "bare.hpp"

// CHECK: bl ___exp10f
struct Power {
  float* x;
  void operator()() const { *x = __builtin_exp10f(*x); }
};
auto* used = use_kernel<Power>();

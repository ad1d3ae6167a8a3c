// Metal never sees a constant near 2^32 divided. OpenCL does.
// RUN: rm -rf %t && %x86-cxx -DKILN_TARGETS=21 -mllvm -kiln-dump=%t -c %s -o %t.o
// RUN: cat %t/*.metal | FileCheck %s --check-prefix=METAL
// RUN: cat %t/*.cl | FileCheck %s --check-prefix=OPENCL
#include "bare.hpp"

// METAL: (0xfffffffeu - [[DIVISOR:[a-z0-9]+]]) % [[DIVISOR]]
// OPENCL: 0xfffffffeu %
struct Remainder {
  unsigned* x;
  void operator()() const { *x = 4294967294U % *x; }
};
auto* used = use_kernel<Remainder>();

// What Metal cannot do costs the other targets nothing, and the launch says why.
// RUN: rm -rf %t && %x86-cxx -DKILN_TARGETS=21 -mllvm -kiln-dump=%t -S -emit-llvm %s -o - | FileCheck %s
// RUN: cat %t/*.opencl.cl | FileCheck %s --check-prefix=OPENCL
// RUN: not %x86-cxx -DKILN_TARGETS=5 -mllvm -kiln-no-soft-double -c %s -o %t.o 2>&1 | FileCheck %s --check-prefix=HARD
#include "bare.hpp"

// OPENCL: kiln_atomic_xchg_global_64(
// HARD: error: kiln: the kernel {{.*}} computes with double, which Metal does in software
struct Swap {
  double* in;
  Index* out;
  void operator()() const {
    // CHECK:  Metal has no 64-bit atomic operation of this kind; use a 32-bit type
    out[1] = __atomic_exchange_n(out, static_cast<Index>(*in), __ATOMIC_RELAXED);
  }
};
auto* used = use_kernel<Swap, KernelTraits{.targets = bit(Target::metal) | bit(Target::opencl)}>();

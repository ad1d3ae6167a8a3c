// Items that part after a conditional barrier meet again before they meet those that never came to it.
// RUN: rm -rf %t && %x86-cxx -DKILN_TARGETS=21 -mllvm -kiln-dump=%t -c %s -o %t.o
// RUN: cat %t/*.opencl.cl | FileCheck %s
// RUN: cat %t/*.metal | FileCheck %s --check-prefix=MSL --implicit-check-not=goto
// RUN: clang --target=spir64 -cl-std=CL1.2 -Werror -fsyntax-only %t/*.opencl.cl
// RUN: clang --target=spir64 -cl-std=CL1.2 -Werror -fsyntax-only -DKILN_KEEP_JOINS %t/*.opencl.cl
#include "bare.hpp"

// CHECK: kernel void
// CHECK: {{^}}    kiln_barrier();
// CHECK: {{^}}    kiln_join();
// CHECK: goto end1;
// CHECK: {{^}}  kiln_barrier();
// CHECK-COUNT-2: goto end2;
// CHECK: end1:
// CHECK-NEXT: kiln_join();
// CHECK: end2:
// CHECK-NEXT: kiln_join();

// MSL: kernel void
struct Parting {
  volatile int* out;
  int first;
  int second;
  void operator()() const {
    const int item = static_cast<int>(kiln_local_id(0));
    if (first != 0) {
      kiln_barrier();
      if (item < first) out[item] = 1;
    }
    out[item] = 2;
    if (second == 0) return;
    kiln_barrier();
    if (item < second) out[item] = 3;
  }
};
auto* used = use_kernel<Parting, KernelTraits{.targets = bit(Target::metal) | bit(Target::opencl)}>();

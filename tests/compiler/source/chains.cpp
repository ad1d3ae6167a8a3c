// NVIDIA's OpenCL compiler never finishes with a long chain of minima, so the source hides some of the links.
// RUN: rm -rf %t && %x86-cxx -DKILN_TARGETS=53 -mllvm -kiln-dump=%t -c %s -o %t.o
// RUN: cat %t/*.opencl.cl | FileCheck %s
// RUN: cat %t/*.metal | FileCheck %s --check-prefix=MSL --implicit-check-not=hidden
// RUN: test -s %t/*.spirv.spv
// RUN: clang --target=spir64 -cl-std=CL1.2 -Werror -fsyntax-only %t/*.opencl.cl
#include "bare.hpp"

// CHECK: kernel void
// CHECK: [[ZERO:v[0-9]+]] = kiln_hidden_zero()
// CHECK-COUNT-3: ? {{.*}} ^ [[ZERO]]
// CHECK-NOT: ^

// MSL: kernel void
struct Clamped {
  int* out;
  int step;
  int limit;
  void operator()() const {
    int offset = static_cast<int>(kiln_local_id(0));
#pragma unroll
    for (int k = 0; k < 20; ++k) {
      offset = __builtin_elementwise_min(offset + step, limit);
      out[offset] = k;
    }
  }
};
auto* used = use_kernel<Clamped, KernelTraits{.targets = bit(Target::metal) | bit(Target::opencl) |
                                                         bit(Target::spirv)}>();

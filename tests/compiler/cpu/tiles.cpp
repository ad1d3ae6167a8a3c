// A tiled kernel gets a version for the width of its tiles, in which a row is one vector.
// RUN: rm -rf %t && %x86-cxx -DKILN_TARGETS=1 -mllvm -kiln-dump=%t/x86 -c %s -o %t.o
// RUN: cat %t/x86/*.avx512.ll | FileCheck %s
// CHECK: icmp eq i32 %{{.*}}, 16
// CHECK-COUNT-32: @llvm.fmuladd.v16f32(
#include "bare.hpp"

struct Product {
  const float *a, *b;
  float* c;
  Index n;
  void operator()() const {
    auto* left = static_cast<float (*)[16]>(kiln_local_acquire(1024, 4, 1));
    auto* right = static_cast<float (*)[16]>(kiln_local_acquire(1024, 4, 2));
    const Index x = kiln_local_id(0), column = kiln_group_id(0) * 16 + x;
    const Index y = kiln_local_id(1), row = kiln_group_id(1) * 16 + y;
    float sum = 0;
    for (Index start = 0; start < n; start += 16) {
      left[y][x] = a[row * n + start + x];
      right[y][x] = b[(start + y) * n + column];
      kiln_barrier();
      for (int k = 0; k < 16; ++k) sum += left[y][k] * right[k][x];
      kiln_barrier();
    }
    c[row * n + column] = sum;
  }
};
auto* used = use_kernel<Product, KernelTraits{bit(Target::cpu)}>();

// Each step uses its input twice, which would take the vectorizer 2^60 visits.
// RUN: rm -rf %t && %x86-cxx -DKILN_TARGETS=1 -mllvm -kiln-dump=%t -c %s -o %t.o
// RUN: cat %t/*.avx2.ll | FileCheck %s
#include "bare.hpp"

// CHECK: store <8 x float>
struct Newton {
  const float* square;
  float* y;
  void operator()() const {
    float root = *square;
#pragma unroll
    for (int step = 0; step < 60; ++step) root = 0.5F * (root + *square / root);
    y[kiln_local_id(0)] /= root;
  }
};
auto* used = use_kernel<Newton>();

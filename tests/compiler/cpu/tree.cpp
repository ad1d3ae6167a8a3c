// In a tree reduction nothing is kept for each item, and each step visits only its active items, unmasked.
// RUN: rm -rf %t && %x86-cxx -DKILN_TARGETS=1 -mllvm -kiln-dump=%t/x86 -c %s -o %t.o
// RUN: cat %t/x86/*.avx2.ll | FileCheck %s --implicit-check-not=llvm.masked --implicit-check-not=@kiln_barrier
// RUN: %arm-cxx -DKILN_TARGETS=1 -mllvm -kiln-dump=%t/arm -c %s -o %t.o
// RUN: cat %t/arm/*.neon.ll | FileCheck %s --implicit-check-not=llvm.masked --implicit-check-not=@kiln_barrier
// CHECK: fadd {{.*}}<{{8|4}} x float>

// RUN: %x86-ir -O1 %s | %kiln-opt -passes=%flatten,kiln-local-memory,kiln-simplify,kiln-lower-cpu -disable-output | FileCheck %s --check-prefix=SIZES
// SIZES: image: baseline, local bytes: 1024, item bytes: 0
#include "bare.hpp"

struct Tree {
  const float* in;
  float* out;
  void operator()() const {
    auto* tile = static_cast<float*>(kiln_local_acquire(1024, 4, 1));
    const Index i = kiln_local_id(0);
    tile[i] = in[kiln_group_id(0) * kiln_local_size(0) + i];
    kiln_barrier();
    for (Index half = kiln_local_size(0) / 2; half > 0; half /= 2) {
      if (i < half) tile[i] += tile[i + half];
      kiln_barrier();
    }
    if (i == 0) out[kiln_group_id(0)] = tile[0];
  }
};
auto* used = use_kernel<Tree, KernelTraits{bit(Target::cpu)}>();

extern "C" void kernel(const Tree* tree) { (*tree)(); }

// A loop of independent iterations is vectorized at each set's full width, with no test for overlap.
// RUN: rm -rf %t && %x86-cxx -DKILN_TARGETS=1 -mllvm -kiln-dump=%t/x86 -c %s -o %t.o
// RUN: cat %t/x86/*.dense.avx512.ll | FileCheck %s -DLANES=16 -DCPU=x86-64-v4
// RUN: cat %t/x86/*.dense.avx2.ll | FileCheck %s -DLANES=8 -DCPU=x86-64-v3
// RUN: cat %t/x86/*.dense.baseline.ll | FileCheck %s -DLANES=4 -DCPU=x86-64
// RUN: %arm-cxx -DKILN_TARGETS=1 -mllvm -kiln-dump=%t/arm -c %s -o %t.o
// RUN: cat %t/arm/*.dense.neon.ll | FileCheck %s -DLANES=4 -DCPU=apple-m1
// CHECK-NOT: ptrto
// CHECK: @llvm.fmuladd.v[[LANES]]f32
// CHECK: store <[[LANES]] x float>
// CHECK: "target-cpu"="[[CPU]]"

// With so little arithmetic, the variant for strided views has only the images that it needs to round as the
// dense one does.
// RUN: ls %t/x86 | grep -v dense | FileCheck %s --check-prefix=STRIDED --implicit-check-not=avx
// STRIDED: .avx2.ll
// STRIDED: .baseline.ll
#include "bare.hpp"

struct Triad {
  Vector<float> a, b, c;
  void operator()() const {
    for (Index i = 0; i < a.size; ++i) {
      kiln_independent_iterations();
      a(i) = b(i) + 3 * c(i);
    }
  }
};
auto* used = use_kernel<Triad, KernelTraits{bit(Target::cpu), 1, 1, 1, true}>();

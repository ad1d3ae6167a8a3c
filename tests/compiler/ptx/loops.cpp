// A short body is repeated for each item. A long one stands alone, as in a hand-written kernel.
//
// RUN: rm -rf %t && %kiln-cxx -DKILN_TARGETS=2 -mllvm -kiln-dump=%t -c %s -o %t.o
// RUN: cat %t/*_101_*.ptx | FileCheck %s --check-prefix=SHORT
// RUN: cat %t/*_201_*.ptx | FileCheck %s --check-prefix=LONG
#include "kiln/kernel/wrappers.hpp"
#include "kiln/loops/parallel_for.hpp"

// SHORT-NOT: .maxnreg
// SHORT-COUNT-5: st.global
#line 100
void scale(float* x) {
  kiln::parallel_for(1000, [=](kiln::Index i) { x[i] *= 3; });
}

// The lower of two caps holds.
// LONG: .maxnreg 40
// LONG: st.global
// LONG-NOT: st.global
// LONG-NOT: bra
// LONG: ret;
#line 200
void sum_rows(float* sums, const float* x, int width) {
  const auto sum_row = [=](kiln::Index i) {
    float sum = 0;
    for (int k = 0; k < width; ++k) sum += x[i * width + k];
    sums[i] = sum;
  };
  kiln::parallel_for(1000, kiln::max_registers<40>(kiln::max_registers<64>(sum_row)));
}

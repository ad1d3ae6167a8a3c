// Strided operands and struct totals keep whole vectors, and the array library's bodies stay small.
// REQUIRES: x86-host
// RUN: rm -rf %t && %kiln-cxx -O1 -DKILN_TARGETS=1 -mllvm -kiln-dump=%t -c %s -o %t.o
#include <kiln/kiln.hpp>

using kiln::Array;
using kiln::Index;

// The variant for any strides has a dense loop, which column-major views run.
// RUN: cat %t/kernel_layouts_cpp_*[0-9a-f].avx2.ll | FileCheck %s --check-prefix=COLUMNS
// COLUMNS: store <8 x float>
void scale(const Array<float, 2>& a) {
  kiln::parallel_for(a.shape(), [](Index i, Index j, auto a) { a(i, j) *= 3; }, a);
}

// A map has one variant, whatever its operands' layouts, and the costly part of it also has a loop of its
// own.
// RUN: ls %t | FileCheck %s --check-prefix=FILES --implicit-check-not='{{map_cpu.*dense}}'
// RUN: cat %t/kernel_map_cpu*.avx512.ll | FileCheck %s --check-prefix=MAP --implicit-check-not='{{fdiv|gather}}'
// FILES: kernel_map_cpu
// MAP-COUNT-2: call {{.*}}@llvm.sqrt.v16f32
Array<float, 2> scaled(const Array<float, 2>& x, const Array<float>& row) { return x * kiln::sqrt(row); }

// RUN: cat %t/kernel_reduction_cpu*.avx512.ll | FileCheck %s --check-prefix=MEAN --implicit-check-not='{{gather|scatter}}'
// MEAN-COUNT-4: fadd {{.*}}<16 x float>
float mean(const Array<float>& a) { return kiln::mean(a); }

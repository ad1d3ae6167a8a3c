// Loops as users write them, and the array library's own kernels, run in whole vectors.
// REQUIRES: x86-host
// RUN: rm -rf %t && %kiln-cxx -O1 -DKILN_TARGETS=1 -mllvm -kiln-dump=%t -Rpass=loop-vectorize -c %s -o %t.o 2>%t.remarks
// RUN: FileCheck %s --check-prefix=REMARK <%t.remarks
// REMARK-DAG: remark: vectorized loop (vectorization width: 16,
// REMARK-DAG: remark: vectorized loop (vectorization width: 8,

// A remark does not name its kernel, so each has an operation of its own to be found by.
// RUN: cat %t/*.avx512.ll | FileCheck %s --implicit-check-not=masked.gather -D#FLOATS=16
// RUN: cat %t/*.avx2.ll | FileCheck %s --implicit-check-not=masked.gather -D#FLOATS=8
#include <kiln/kiln.hpp>

using kiln::Array;
using kiln::Index;

// CHECK-DAG: @llvm.fmuladd.v[[#FLOATS]]f32(
void triad(const Array<float>& a, const Array<float>& b, const Array<float>& c) {
  kiln::parallel_for(a.size(), [](Index i, auto a, auto b, auto c) { a(i) = b(i) + 3 * c(i); }, a, b, c);
}

// CHECK-DAG: fsub {{.*}}<[[#FLOATS]] x float>
void stencil(const Array<float, 2>& out, const Array<float, 2>& in) {
  const kiln::Range inner{kiln::Slice{1, in.extent(0) - 1}, kiln::Slice{1, in.extent(1) - 1}};
  const auto difference = [](Index i, Index j, auto out, auto in) {
    out(i, j) = in(i - 1, j) - in(i, j + 1);
  };
  kiln::parallel_for(inner, difference, out, in);
}

// CHECK-DAG: @llvm.fabs.v[[#FLOATS]]f32(
float norm(const Array<float>& a) {
  return kiln::parallel_reduce(a.size(), [](Index i, auto a) { return __builtin_fabsf(a(i)); }, a);
}

// CHECK-DAG: fdiv {{.*}}<[[#FLOATS]] x float>
Array<float> expression(const Array<float>& a, const Array<float>& b) { return a / b; }

// CHECK-DAG: fmul {{.*}}<[[#div(FLOATS,2)]] x double>
double product(const Array<double>& a) { return kiln::prod(a); }

// CHECK-DAG: fadd {{.*}}<[[#div(FLOATS,2)]] x double>
Array<double, 2> columns(const Array<double, 2>& a) { return kiln::cumsum(a, kiln::Axis{0}); }

// The array library's kernels fill the memory bus only while an item starts a whole batch of word-sized loads
// before it stores anything, and keeps them in registers.
//
// RUN: rm -rf %t && %kiln-cxx -DKILN_TARGETS=2 -mllvm -kiln-dump=%t -c %s -o %t.o
// DEFINE: %{runs} = grep -ohE '(ld|st)\.(global|shared)\.b[0-9]+'
// RUN: %{runs} %t/*scan_gpu*.dense.*.ptx | uniq -c | FileCheck %s --check-prefix=SCAN
// RUN: %{runs} %t/*select_gpu*.dense.*.ptx | uniq -c | FileCheck %s --check-prefix=SELECT
// RUN: %{runs} %t/*reduction_gpu*.ptx | uniq -c | FileCheck %s --check-prefix=SUM
// RUN: %{runs} %t/*reduce_gpu*.ptx | uniq -c | FileCheck %s --check-prefix=ROWS
// RUN: %{runs} %t/*map_gpu*.ptx | uniq -c | FileCheck %s --check-prefix=MAP
// RUN: cat %t/*.ptx | not grep '\.local'
#include "kiln/arrays/arithmetic.hpp"
#include "kiln/arrays/reduce.hpp"
#include "kiln/arrays/scan.hpp"
#include "kiln/arrays/search.hpp"

// SCAN: 61 ld.global.b32
// SELECT: 32 ld.global.b32
// SUM: {{1[6-9]}} ld.global.b32
// ROWS: 32 ld.global.b32
// ROWS-NEXT: 32 st.shared.b32
// MAP: 8 ld.global.b32
// MAP-NEXT: 8 st.global.b32
float use(const kiln::Array<float>& x) {
  x.assign(x + 1);
  kiln::sum(x.reshape({x.size() / 8, 8}), kiln::Axis{1}, kiln::into(x.slice(kiln::Slice{0, x.size() / 8})));
  return kiln::sum(kiln::filter(kiln::cumsum(x), x > 0));
}

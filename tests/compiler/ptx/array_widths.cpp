// Narrow elements and the rows of a gather move 16 bytes at a time, and a gather starts all its loads first.
//
// RUN: rm -rf %t && %kiln-cxx -DKILN_TARGETS=2 -mllvm -kiln-dump=%t -c %s -o %t.o
// DEFINE: %{runs} = grep -ohE '(ld|st)\.global(\.nc)?\.(v4\.b32|v2\.b64)'
// RUN: %{runs} %t/*map_gpu*.ptx | FileCheck %s --check-prefix=MAP
// RUN: %{runs} %t/*gather*.dense.*.ptx | uniq -c | FileCheck %s --check-prefix=GATHER
// RUN: cat %t/*.ptx | not grep '\.local'
#include "kiln/arrays/arithmetic.hpp"
#include "kiln/arrays/gather.hpp"

// MAP: ld.global
// MAP: st.global
// GATHER: 4 ld.global
// GATHER-NEXT: 4 st.global
auto use(const kiln::Array<unsigned char, 2>& x, const kiln::Array<int>& rows) {
  x.assign(x / 3);
  return kiln::gather(x, rows, kiln::Axis{0});
}

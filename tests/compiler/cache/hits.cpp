// A hit gives the same object and the same dump as a miss, without lowering anything.
// DEFINE: %{flags} = -O1 -DKILN_TARGETS=63 -mllvm -kiln-hip-arch=gfx90a -ftime-trace=%t/trace -ftime-trace-granularity=0 -c %s
// DEFINE: %{cached} = env KILN_CACHE_DIR=%t/cache %x86-cxx %{flags}
// DEFINE: %{lowered} = grep -qE 'KilnLower","args":."detail":"(cpu|cuda|metal|hip|opencl|spirv)' %t/trace
// RUN: rm -rf %t && mkdir %t
// RUN: %x86-cxx %{flags} -mllvm -kiln-dump=%t/uncached -o %t/uncached.o
// RUN: %{cached} -mllvm -kiln-dump=%t/miss -o %t/miss.o && %{lowered}
// RUN: %{cached} -mllvm -kiln-dump=%t/hit -o %t/hit.o && not grep -q KilnFlatten %t/trace
// RUN: cmp %t/uncached.o %t/miss.o && cmp %t/uncached.o %t/hit.o && diff -r %t/uncached %t/hit

// After an edit above it the kernel has its new line, and at most `check`, which holds source lines, is
// lowered again.
// RUN: %{cached} -DMOVED -mllvm -kiln-dump=%t/moved -o %t/moved.o
// RUN: not %{lowered}
// RUN: %x86-cxx %{flags} -DMOVED -o %t/uncached.o && cmp %t/uncached.o %t/moved.o
// RUN: cat %t/moved/*.ptx | FileCheck %s
// CHECK: .entry kernel_hits_cpp_74(
#include "kernel.hpp"

#ifdef MOVED
struct Unrelated {
  const char* text = "another literal";
} unrelated;
#line 70
#endif
struct Scale {
  Vector<float> x;
  int* count;
  void operator()() const { scale(x, count); }
};
auto* used = use_kernel<Scale>();

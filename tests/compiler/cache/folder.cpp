// Whatever happens to the cache's folder costs only time.
// DEFINE: %{compile} = %x86-cxx -O1 -DKILN_TARGETS=3 -ftime-trace=%t/trace -ftime-trace-granularity=0 -c %s -o %t/out.o
// DEFINE: %{same} = %{compile} && cmp %t/out.o %t/expected.o
// RUN: rm -rf %t && mkdir %t && %{compile} && mv %t/out.o %t/expected.o

// Several compilers fill it at once.
// RUN: echo 1 2 3 4 | env KILN_CACHE_DIR=%t/cache xargs -n 1 -P 4 sh -c '%x86-cxx -O1 -DKILN_TARGETS=3 -c %s -o %t/$0.o'
// RUN: cmp %t/1.o %t/expected.o && cmp %t/2.o %t/expected.o && cmp %t/3.o %t/expected.o && cmp %t/4.o %t/expected.o

// Entries that are cut short, or have changed, are made again.
// RUN: find %t/cache -name 'llvmcache-*' -exec sh -c 'head -c 20 $0 > $0.cut && mv $0.cut $0' {} ';'
// RUN: env KILN_CACHE_DIR=%t/cache %{same}
// RUN: find %t/cache -name 'llvmcache-*' -exec sh -c 'LC_ALL=C tr r x < $0 > $0.changed && mv $0.changed $0' {} ';'
// RUN: env KILN_CACHE_DIR=%t/cache %{same}
// RUN: env KILN_CACHE_DIR=%t/cache %{same} && not grep -q KilnLower %t/trace

// It cannot be written, or made.
// RUN: mkdir %t/locked && chmod 555 %t/locked && env KILN_CACHE_DIR=%t/locked %{same}
// RUN: env KILN_CACHE_DIR=%t/expected.o/cache %{same}

// It stays within its size.
// RUN: env KILN_CACHE_DIR=%t/small KILN_CACHE_SIZE=8k %{same}
// RUN: find %t/small -type f -exec cat {} + | wc -c | xargs test 8192 -ge
// RUN: not env KILN_CACHE_SIZE=lots %{compile} 2>&1 | FileCheck %s --check-prefix=SIZE
// SIZE: KILN_CACHE_SIZE is 'lots'

// Errors, warnings and remarks come each time.
// DEFINE: %{twice} = env KILN_CACHE_DIR=%t/cache %{compile}
// RUN: not %{twice} -mllvm -kiln-cuda-arch=sm_35
// RUN: not %{twice} -mllvm -kiln-cuda-arch=sm_35 2>&1 | grep "not an NVIDIA architecture"
// RUN: %{twice} -DWARN 2>&1 | grep "loop not distributed"
// RUN: %{twice} -DWARN 2>&1 | grep "loop not distributed"
// RUN: %{twice} -Rpass=loop-vectorize && grep -q KilnLower %t/trace
#include "kernel.hpp"

struct Scale {
  Vector<float> x;
  int* count;
  void operator()() const {
#ifdef WARN
#pragma clang loop distribute(enable)
    for (Index i = 1; i < x.size; ++i) x(i) += x(i - 1);
#endif
    scale(x, count);
  }
};
auto* used = use_kernel<Scale>();

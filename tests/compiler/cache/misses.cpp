// With any one input changed, a warm cache gives what no cache gives.
// DEFINE: %{change} =
// DEFINE: %{flags} = -O1 -DKILN_TARGETS=3 %{change} -c %s
// DEFINE: %{compare} = env KILN_CACHE_DIR=%t/cache %x86-cxx %{flags} -o %t/cached.o && \
// DEFINE:   %x86-cxx %{flags} -o %t/fresh.o && cmp %t/cached.o %t/fresh.o && not cmp -s %t/cached.o %t/first.o
// RUN: rm -rf %t && mkdir %t && env KILN_CACHE_DIR=%t/cache %x86-cxx %{flags} -o %t/first.o
// REDEFINE: %{change} = -DFACTOR=5
// RUN: %{compare}
// REDEFINE: %{change} = -DLAST=9
// RUN: %{compare}
// REDEFINE: %{change} = '-DTEST=>'
// RUN: %{compare}
// REDEFINE: %{change} = -DCASE=6
// RUN: %{compare}
// REDEFINE: %{change} = -DORDER=__ATOMIC_ACQUIRE
// RUN: %{compare}
// REDEFINE: %{change} = -ffp-contract=off
// RUN: %{compare}
// REDEFINE: %{change} = -fno-honor-nans
// RUN: %{compare}
// REDEFINE: %{change} = -DKILN_OPTIONS=1
// RUN: %{compare}
// REDEFINE: %{change} = -mllvm -kiln-cuda-arch=sm_90
// RUN: %{compare}
// REDEFINE: %{change} = -mllvm -align-all-blocks=5
// RUN: %{compare}
// REDEFINE: %{change} = --target=aarch64-linux-gnu
// RUN: %{compare}
// REDEFINE: %{change} = -g
// RUN: %{compare}

// Another build of the plugin finds nothing.
// REDEFINE: %{change} = -ftime-trace=%t/trace -ftime-trace-granularity=0
// RUN: cp %plugin %t/plugin.so && echo >> %t/plugin.so
// RUN: env KILN_CACHE_DIR=%t/cache %x86-without-plugin -fpass-plugin=%t/plugin.so %{flags} -o %t/other.o
// RUN: grep -q KilnLower %t/trace
#include "kernel.hpp"

struct Scale {
  Vector<float> x;
  int* count;
  void operator()() const { scale(x, count); }
};
auto* used = use_kernel<Scale>();

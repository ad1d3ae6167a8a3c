// Every problem is reported in one run, once, at any optimization level.
// RUN: not %kiln-cxx -DKILN_TARGETS=3 -ferror-limit=0 -O0 -c %s -o %t.o 2> %t.O0
// RUN: not %kiln-cxx -DKILN_TARGETS=3 -ferror-limit=0 -O2 -g -c %s -o %t.o 2> %t.O2
// RUN: FileCheck %s --implicit-check-not=error: < %t.O0
// RUN: FileCheck %s --implicit-check-not=error: < %t.O2
#include <cstdarg>
#include <cstdio>
#include <cstdlib>

#include "bare.hpp"

int elsewhere(int);
thread_local int per_thread = 0;

struct Shape {
  virtual int sides() const = 0;
  virtual ~Shape() = default;
};

int fibonacci(int n) {
  kiln_barrier();
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

int first_of(int count, ...) {
  va_list list;
  va_start(list, count);
  const int first = va_arg(list, int);
  va_end(list);
  return first;
}

// clang-format off
// CHECK: unsupported.cpp:[[#@LINE+4]]:{{[0-9]+}}: error: kiln: a kernel calls 'system', which only the host can run
// CHECK-NEXT: in inner at {{.*}}unsupported.cpp:[[#@LINE+3]]
// CHECK-NEXT: called from outer at {{.*}}unsupported.cpp:[[#@LINE+3]]
// CHECK-NEXT: called from operator() at {{.*}}unsupported.cpp:[[#@LINE+9]]
int inner(int x) { return x + std::system(nullptr); }
int outer(int x) { return inner(x) + 1; }

struct Everything {
  volatile int* x;
  int (*function)(int);
  const Shape* shape;
  void operator()() const {
    x[0] = outer(x[0]);
    // CHECK: :[[#@LINE+1]]:{{.*}} error: kiln: a kernel uses the heap, through 'malloc'; use std::array, kiln::Local or a view of an Array
    x[1] = *static_cast<volatile int*>(std::malloc(4));
    // CHECK: :[[#@LINE+1]]:{{.*}} error: kiln: a kernel uses the heap, through 'operator new(unsigned long)'
    x[2] = *new volatile int;
    // CHECK: :[[#@LINE+1]]:{{.*}} error: kiln: a kernel calls 'fibonacci(int)', which is recursive and has a barrier, a collective or a Local; write it as a loop
    x[3] = fibonacci(x[3]);
    // These are left to the link step.
    x[4] = function(elsewhere(4));
    x[5] = shape->sides();
    // CHECK: :[[#@LINE+1]]:{{.*}} error: kiln: a kernel uses the thread_local variable 'per_thread'; pass it as an argument
    x[8] = per_thread;
    // CHECK: :[[#@LINE+1]]:{{.*}} error: kiln: a kernel uses inline assembly: "nop"
    asm volatile("nop");
    // CHECK: :[[#@LINE+1]]:{{.*}} error: kiln: a kernel calls 'printf', but '%n' is no conversion that a device has
    std::printf("%d%n", x[10], x);
    // CHECK: :[[#@LINE+1]]:{{.*}} error: kiln: a kernel calls 'first_of(int, ...)', which is variadic; use a parameter pack
    x[11] = first_of(1, x[11]);
    // CHECK: :[[#@LINE+1]]:{{.*}} error: kiln: a kernel uses 'llvm.readcyclecounter', an operation that only the host's processor has
    x[12] = static_cast<int>(__builtin_readcyclecounter());
    // CHECK: :[[#@LINE+1]]:{{.*}} error: kiln: a kernel has an array whose size is known only at run time
    x[13] = *static_cast<volatile int*>(__builtin_alloca(x[13]));
    // CHECK: :[[#@LINE+1]]:{{.*}} error: kiln: a kernel prints a string that is not a literal
    x[14] = static_cast<int>(kiln_text(reinterpret_cast<const char*>(shape)));
  }
};
// clang-format on

// Algorithms compile one body into several kernels.
auto* used = use_kernel<Everything>();
auto* used_again = use_kernel<Everything, KernelTraits{.whole_groups = true}>();

// RUN: not %x86-cxx -DKILN_TARGETS=3 -c %s -o %t.o 2>&1 | FileCheck %s
#include "bare.hpp"

struct Base {
  virtual int value() const { return 1; }
};
struct Derived : Base {};

// clang-format off
struct Closure {
  volatile double* x;
  Base* base;
  __int128* wide;
  void operator()() const {
    // CHECK-DAG: :[[#@LINE+1]]:{{.*}} error: kiln: a kernel uses long double, which devices lack; use double
    x[0] = static_cast<double>(x[0] * 1.1L);
    // CHECK-DAG: :[[#@LINE+1]]:{{.*}} error: kiln: a kernel uses dynamic_cast; devices have no run-time type information
    x[2] = dynamic_cast<Derived*>(base) != nullptr ? 1 : 0;
    // CHECK-DAG: :[[#@LINE+1]]:{{.*}} error: kiln: a kernel uses an atomic operation on a value that is wider than 64 bits
    __atomic_fetch_add(wide, 1, __ATOMIC_RELAXED);
  }
};
// clang-format on
auto* used = use_kernel<Closure>();

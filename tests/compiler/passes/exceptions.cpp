// RUN: %x86-ir %s | %kiln-opt -passes=%flatten -S | FileCheck %s
// RUN: %arm-ir %s | %kiln-opt -passes=%flatten -S | FileCheck %s
#include "bare.hpp"

struct Negative {
  explicit Negative(const char* why);
};
extern "C" [[noreturn]] void abort();

// CHECK-LABEL: define {{.*}}void @kernel
// CHECK-NOT: {{call .*(__cxa|Negative|abort|trap)}}
// CHECK-DAG: "kiln-cause"="threw Negative: below zero"
// CHECK-DAG: "kiln-cause"="called abort"
// CHECK-DAG: "kiln-cause"="reached a trap"
extern "C" void kernel(const int* x) {
  if (*x < 0) {
    throw Negative("below zero");
  }
  if (*x == 1) {
    abort();
  }
  if (*x == 2) {
    __builtin_trap();
  }
}

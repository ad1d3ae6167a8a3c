// RUN: %x86-ir %s | %kiln-opt -passes=%flatten,kiln-slots -S | FileCheck %s
// RUN: %arm-ir %s | %kiln-opt -passes=%flatten,kiln-slots -S | FileCheck %s
#include "bare.hpp"

struct Arguments {
  Vector<float> used;    // 0
  Vector<float> unused;  // 24
  union {                // 48
    double number;
    int* pointer;
  };
  const void* only_compared;  // 56
  float* chosen[3];           // 64
};

// CHECK: pointer slots: [0, 48, 64, 72, 80]
// CHECK: read slots: [48]
// CHECK: written slots: [0, 64, 72, 80]
// CHECK: stride slots: [16]
// CHECK-NOT: @kiln_last_stride
// CHECK: mul nsw i64 5, 1
extern "C" void kernel(const Arguments& arguments) {
  arguments.used(5) = arguments.only_compared == nullptr ? 1 : 2;
  *arguments.chosen[*arguments.pointer] = 3;
}

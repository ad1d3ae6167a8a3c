// RUN: %x86-ir %s | %kiln-opt -passes=kiln-extract -disable-output | FileCheck %s --implicit-check-not=host_only
// RUN: %arm-ir %s | %kiln-opt -passes=kiln-extract -disable-output | FileCheck %s --implicit-check-not=host_only
#include "bare.hpp"

// CHECK-DAG: @{{.*}}table = internal constant [3 x i32] [i32 2, i32 3, i32 5]
// CHECK-DAG: @counter = external global i32
// CHECK-DAG: define internal {{.*}}helper
// CHECK-DAG: declare {{.*}} @kiln_last_stride
// CHECK-DAG: define internal {{.*}} @memcmp
constexpr int table[] = {2, 3, 5};
int counter = 7;

int helper(const char* bytes, Index i) { return table[i] + counter + __builtin_memcmp(bytes, bytes + 8, i); }
void host_only() {}

extern "C" void kernel(const Vector<char>* bytes) {
  (*bytes)(0) = static_cast<char>(helper(bytes->data, bytes->size));
}

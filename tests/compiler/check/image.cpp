// With debug information or a sanitizer, the image joins the program as IR.
// RUN: %x86-cxx -DKILN_TARGETS=1 -O1 -g -S -emit-llvm %s -o - | FileCheck %s
// RUN: %arm-cxx -DKILN_TARGETS=1 -O0 -fsanitize=address -S -emit-llvm %s -o - | FileCheck %s
#include "bare.hpp"

// CHECK: c"{{.*}}bare.hpp:{{[0-9]+}}: index out of bounds\00"
// CHECK-LABEL: define internal void @kernel_image_cpp
// CHECK: call ptr @kiln_local_acquire(i64 256, i64 4, i64 0)
// CHECK: call void @kiln_barrier_at(i64 [[FIRST:[-0-9]+]])
// CHECK-NOT: @kiln_barrier_at(i64 [[FIRST]])
// CHECK: call {{.*}}float @kiln_math_expf
// CHECK: call ptr @kiln_check_access(
struct Reverse {
  Vector<float> x;
  void operator()() const {
    auto* tile = static_cast<float*>(kiln_local_acquire(256, 4, 9));
    tile[kiln_local_id(0)] = x(kiln_local_id(0));
    kiln_barrier(), kiln_barrier();
    x(kiln_local_id(0)) = __builtin_expf(tile[63 - kiln_local_id(0)]);
  }
};
auto* used = use_kernel<Reverse, KernelTraits{.targets = bit(Target::check)}>();

// What <string.h> calls under _FORTIFY_SOURCE works, and still finds overflows.
// RUN: %x86-cxx -DKILN_TARGETS=3 -O1 -S -emit-llvm %s -o - | FileCheck %s
#include "bare.hpp"

// CHECK: _FORTIFY_SOURCE found a buffer overflow
// CHECK-NOT: call {{.*}}_chk
struct Copy {
  char* data;
  unsigned long count;
  void operator()() const {
    char own[8];
    __builtin___memset_chk(own, 1, count, __builtin_object_size(own, 0));
    __builtin___memcpy_chk(own, data, count, __builtin_object_size(own, 0));
    __builtin___memmove_chk(own + 1, own, count, __builtin_object_size(own + 1, 0));
    __builtin___mempcpy_chk(data, own, count, __builtin_object_size(data, 0));
  }
};
auto* used = use_kernel<Copy>();

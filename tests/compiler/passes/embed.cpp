// RUN: %x86-cxx -DKILN_TARGETS=3 -O2 -S -emit-llvm %s -o %t.ll
// RUN: FileCheck %s --check-prefixes=CHECK,ELF < %t.ll
// RUN: %arm-cxx -DKILN_TARGETS=3 -O0 -g -S -emit-llvm %s -o - | FileCheck %s
// The output is the same every time, and compiling it again changes no descriptor.
// RUN: %x86-cxx -DKILN_TARGETS=3 -O2 -S -emit-llvm %s -o - | diff %t.ll -
// RUN: %x86-cxx -Wno-unused-command-line-argument -O0 -S -emit-llvm %t.ll -o - | FileCheck %s
#include "bare.hpp"

// CHECK: descriptor{{.*}} = linkonce_odr hidden global {{.*}} ptr null, ptr @kiln.record{{[.0-9]*}}, ptr null }
// CHECK-DAG: c"{{.*}}.visible .entry kernel_embed_cpp_[[#@LINE+6]]
// CHECK-DAG: c"{{.*}}embed.cpp:[[#@LINE+5]]\00"
// ELF-DAG: define internal void @kernel_embed_cpp{{.*}} comdat($_ZN4kiln{{.*}}descriptor
// CHECK-NOT: define {{.*}}kernel_entry
struct Fill {
  Vector<float> out;
  void operator()() const { out(kiln_group_id(0)) = 1; }
};
auto* used = use_kernel<Fill>();

// Finished machine code assembles into each kind of object, with several images and their constants in one
// file.
// RUN: %x86-cxx -DKILN_TARGETS=1 -O1 -ffunction-sections -fcf-protection -c %s -o %t.o
// RUN: llvm-objdump -d %t.o | FileCheck %s --check-prefix=X86
// RUN: %x86-cxx -DKILN_TARGETS=1 -O1 -masm=intel -c %s -o %t.o
// RUN: %x86-cxx -DKILN_TARGETS=1 -O1 --target=aarch64-linux-gnu -c %s -o %t.o
// RUN: llvm-objdump -d %t.o | FileCheck %s --check-prefix=ARM
// RUN: %arm-cxx -DKILN_TARGETS=1 -O1 -c %s -o %t.o
// RUN: llvm-objdump -d %t.o | FileCheck %s --check-prefix=ARM
#include "bare.hpp"

// X86: <kernel_host_code_cpp_{{[0-9]+}}.avx512.{{[0-9]+}}>:
// X86-NEXT: endbr64
// X86-NOT: >:
// X86: vfmadd
// ARM: kernel_host_code_cpp_{{[0-9]+}}.neon.{{[0-9]+}}>:
// ARM-NOT: >:
// ARM: {{fmla|fmadd}}
constexpr double weights[] = {0.1, 0.2, 0.3, 0.4};

template <int shift>
struct Blend {
  double* x;
  void operator()() const {
    x[kiln_local_id(0)] = x[kiln_local_id(0)] * 1.234 + weights[(kiln_group_id(0) + shift) & 3];
  }
};
auto* first = use_kernel<Blend<0>>();
auto* second = use_kernel<Blend<1>>();

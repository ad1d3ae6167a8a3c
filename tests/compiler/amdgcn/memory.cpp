// Private arrays, constant tables and <cmath> link with no undefined symbol, and keep the host's layout.
// RUN: rm -rf %t && %x86-cxx -DKILN_TARGETS=9 -mllvm -kiln-hip-arch=gfx90a -mllvm -kiln-dump=%t -c %s -o %t.o
// RUN: llvm-nm --undefined-only %t/*.hsaco | count 0
// RUN: llvm-readelf --notes --hex-dump=.rodata %t/*.hsaco | FileCheck %s
// RUN: llvm-objdump -d %t/*.hsaco | FileCheck %s --check-prefix=CODE
#include "bare.hpp"

// AMD's layout would align the second member to 8.
// CHECK: 11111111 11111111 00000000 00000000
// CHECK-NEXT: 22222222 00000000 00000000 00000000
struct Wide {
  std::uint64_t low;
  unsigned __int128 high;
};
constexpr Wide table[] = {{0x1111'1111'1111'1111, 0x2222'2222}, {3, 4}};

// CHECK: .private_segment_fixed_size: {{[1-9][0-9][0-9][0-9]}}
// CHECK: .uses_dynamic_stack: false
// CODE-DAG: buffer_store_dword
// CODE-DAG: v_exp_f32
struct Look {
  const int* in;
  double* out;
  void operator()() const {
    int own[500];
    for (int i = 0; i < 500; ++i) own[in[i]] = i;
    const Wide& row = table[own[kiln_local_id(0)]];
    *out = __builtin_erf(static_cast<double>(row.low)) + __builtin_expf(static_cast<std::uint32_t>(row.high));
  }
};
auto* used = use_kernel<Look, KernelTraits{.targets = bit(Target::hip)}>();

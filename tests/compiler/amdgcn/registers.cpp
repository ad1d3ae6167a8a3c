// These keys do not all fit in scalar registers, so each loop reads its own before it starts.
// RUN: rm -rf %t && %x86-cxx -DKILN_TARGETS=9 -mllvm -kiln-hip-arch=gfx90a -mllvm -kiln-dump=%t -c %s -o %t.o
// RUN: llvm-readelf --notes %t/*.hsaco | FileCheck %s
// RUN: llvm-objdump -d %t/*.hsaco | FileCheck %s --check-prefix=CODE --implicit-check-not=flat_
#include "bare.hpp"

// CHECK: .sgpr_spill_count: 0
// CHECK: .vgpr_spill_count: 0

// CODE: s_load_dwordx16 {{.*}}, 0x90
// CODE-NEXT: s_load_dwordx16 {{.*}}, 0xd0
// CODE-NOT: s_load
// CODE: s_cbranch_execnz
// CODE: s_barrier
// CODE: s_load_dwordx16 {{.*}}, 0x110
struct Mix {
  std::uint64_t* words;
  int rounds;
  std::uint64_t keys[4][16];

  template <int stage>
  void mix() const {
    for (std::uint64_t* word = words + kiln_local_id(0); *word != 0; word += 1024) {
#pragma unroll
      for (int k = 0; k < 16; k += 2) *word = (*word ^ keys[stage][k]) + keys[stage][k + 1];
    }
    kiln_barrier();
  }

  void operator()() const {
    for (int round = 0; round < rounds; ++round) mix<0>(), mix<1>(), mix<2>(), mix<3>();
  }
};
auto* used = use_kernel<Mix, KernelTraits{.targets = bit(Target::hip)}>();

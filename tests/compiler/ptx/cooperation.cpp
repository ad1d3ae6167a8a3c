// RUN: %x86-cxx -DKILN_TARGETS=3 -mllvm -kiln-dump=%t/x86 -c %s -o %t.o && cat %t/x86/*.ptx | FileCheck %s
// RUN: %arm-cxx -DKILN_TARGETS=3 -mllvm -kiln-dump=%t/arm -c %s -o %t.o && cat %t/arm/*.ptx | FileCheck %s
// RUN: %if ptxas %{ ptxas -arch=sm_90 %t/x86/*.ptx -o %t.cubin %}
#include "bare.hpp"

// CHECK: .extern .shared .align 64 .b8 dynamic_local[];
// CHECK: .shared .align 16 .b8 local[128];
// CHECK-NOT: .shared .align
// CHECK: ld.global.nc.b32
// CHECK: st.shared.b32
// CHECK: bar.sync 0;
// CHECK: shfl.sync.idx.b32
// CHECK: vote.sync.ballot.b32
// CHECK-NOT: call
struct Exchange {
  const std::uint32_t* in;
  float* out;
  void operator()() const {
    const std::uint32_t id = kiln_local_id(0);
    auto* tile = static_cast<std::uint32_t*>(kiln_subgroup_width() == 1 ? kiln_local_acquire(4096, 4, 1)
                                                                        : kiln_local_acquire(128, 4, 2));
    tile[id] = static_cast<const std::uint32_t*>(kiln_read_only(in))[id];
    static_cast<std::uint32_t*>(kiln_dynamic_local())[id] = id;
    kiln_barrier();
    const std::uint32_t value = kiln_subgroup_shuffle(tile[31 - id], id + 1);
    out[id] = __builtin_tanhf(static_cast<float>(kiln_subgroup_ballot(value > 4)));
  }
};
auto* used = use_kernel<Exchange, KernelTraits{.targets = bit(Target::cuda)}>();

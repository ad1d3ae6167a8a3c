// RUN: rm -rf %t && %x86-cxx -DKILN_TARGETS=9 -mllvm -kiln-dump=%t -c %s -o %t.o
// DEFINE: %{show} = sh -c 'llvm-readelf --file-header --notes "$0" && llvm-objdump -d "$0"'
// RUN: %{show} %t/*.gfx90a.hsaco | FileCheck %s -DCHIP=gfx90a -DLANES=64 -DLOCAL=256 --check-prefixes=CHECK,GFX9
// RUN: %{show} %t/*.gfx942.hsaco | FileCheck %s -DCHIP=gfx942 -DLANES=64 -DLOCAL=256 --check-prefixes=CHECK,GFX9
// RUN: %{show} %t/*.gfx1100.hsaco | FileCheck %s -DCHIP=gfx1100 -DLANES=32 -DLOCAL=128 --check-prefixes=CHECK,GFX11
// RUN: rm -rf %t && %arm-cxx -DKILN_TARGETS=9 -mllvm -kiln-hip-arch=gfx942 -mllvm -kiln-dump=%t -c %s -o %t.o
// RUN: %{show} %t/*.hsaco | FileCheck %s -DCHIP=gfx942 -DLANES=64 -DLOCAL=256 --check-prefixes=CHECK,GFX9
#include "bare.hpp"

// CHECK: Type: DYN

// The closure, and the launch state at the next multiple of 8.
// CHECK: .args:
// CHECK-NEXT: .offset: 0
// CHECK-NEXT: .size: 24
// CHECK-NEXT: .value_kind: by_value
// CHECK-NEXT: .offset: 24
// CHECK-NEXT: .size: 40
// CHECK-NEXT: .value_kind: by_value
// CHECK: .offset: 76
// CHECK-NEXT: .size: 2
// CHECK-NEXT: .value_kind: hidden_group_size_x
// CHECK: .group_segment_fixed_size: [[LOCAL]]
// CHECK: .max_flat_workgroup_size: 128
// CHECK: .private_segment_fixed_size: 0
// CHECK: .wavefront_size: [[LANES]]
// CHECK: amdhsa.target: amdgcn-amd-amdhsa--[[CHIP]]

// CHECK-NOT: flat_
// CHECK: global_load
// GFX9: ds_write
// GFX11: ds_store
// CHECK: s_waitcnt {{.*}}lgkmcnt(0)
// CHECK: s_barrier
// GFX9: ds_read
// GFX11: ds_load
// CHECK: ds_bpermute_b32
// The ballot is a comparison into a mask of all lanes.
// GFX9: v_cmp_lt_u32_{{e32 vcc|e64 s\[[0-9:]+\]}}, 4,
// GFX11: v_cmp_lt_u32_{{e32 vcc_lo|e64 s[0-9]+}}, 4,
// CHECK-NOT: flat_
// CHECK: global_store
struct Exchange {
  const std::uint32_t* in;
  std::uint64_t* out;
  char tail;
  void operator()() const {
    const std::uint32_t id = kiln_local_id(0);
    auto* tile = static_cast<std::uint32_t*>(kiln_subgroup_width() == 64 ? kiln_local_acquire(256, 4, 1)
                                                                         : kiln_local_acquire(128, 4, 2));
    auto* dynamic = static_cast<std::uint32_t*>(kiln_dynamic_local());
    tile[id] = in[id];
    dynamic[id] = id;
    kiln_barrier();
    const std::uint32_t value = kiln_subgroup_shuffle(tile[31 - id], dynamic[id ^ 1]);
    out[kiln_group_id(0) * kiln_local_size(0) + id] = kiln_subgroup_ballot(value > 4);
  }
};
auto* used =
    use_kernel<Exchange,
               KernelTraits{.targets = bit(Target::hip), .group_x = 128, .group_y = 1, .group_z = 1}>();

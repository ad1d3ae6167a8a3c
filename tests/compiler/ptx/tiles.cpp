// RUN: rm -rf %t && %kiln-cxx -O1 -DKILN_TARGETS=3 -mllvm -kiln-dump=%t -c %s -o %t.o
// RUN: ls %t | grep -oE 'sm_.*' | sort | xargs echo | grep -x 'sm_70.ptx sm_70.ptx sm_80.ptx sm_80.ptx sm_90a.ptx'
// RUN: cat %t/*_16_*.sm_70.ptx | FileCheck %s --check-prefix=VOLTA --implicit-check-not=.local
// RUN: cat %t/*_16_*.sm_80.ptx | FileCheck %s --check-prefix=AMPERE --implicit-check-not=.local
// RUN: cat %t/*.sm_90a.ptx | FileCheck %s --check-prefix=HOPPER --implicit-check-not=.local
// RUN: cat %t/*_46_*.sm_80.ptx | FileCheck %s --check-prefix=ROUNDING
// RUN: %if ptxas %{ ls %t/*.sm_80.ptx | xargs -n1 ptxas -arch=sm_80 -o %t.cubin %}
// RUN: %if ptxas %{ ptxas -arch=sm_90a %t/*.sm_90a.ptx -o %t.cubin 2>&1 | not grep -i serialized %}
#include "kiln/detail/abi/descriptor.hpp"
#include "kiln/group/tile.hpp"

using namespace kiln;

struct Product {
  View<half, 2> a, b, c;
  void operator()() const {
    const Item<1> item = detail::current_item();
    const LocalTile<half, 64, 16, 3> left(item);
    const LocalTile<half, 16, 16, 3> right(item);
    Tile<float, 64, 16, 128> sums(item);
    sums.multiply_add(item, left, right, a.extent(1) / 16, [&](Index step, auto x, auto y) {
      x.fetch(item, a, 0, step * 16);
      y.fetch(item, b, step * 16, 0);
    });
    sums.store(c);
  }
};
// VOLTA: fma.rn.f32
// AMPERE-DAG: cp.async.cg.shared.global
// AMPERE-DAG: cp.async.wait_group 1
// AMPERE-DAG: ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16
// AMPERE-DAG: mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32
// HOPPER-DAG: .shared .align 1024
// HOPPER-DAG: fence.proxy.async
// HOPPER-DAG: wgmma.mma_async.sync.aligned.m64n16k16.f32.f16.f16
// HOPPER-DAG: wgmma.wait_group.sync.aligned 1
// HOPPER-DAG: wgmma.wait_group.sync.aligned 0
// HOPPER-DAG: st.global.b32

// A kernel with no tiles is compiled once, and its text is edited for the chips that round by themselves.
// ROUNDING: .target sm_80
// ROUNDING-COUNT-2: cvt.rn.bf16x2.f32
// ROUNDING-NOT: 32767
struct Rounding {
  bfloat16* x;
  void operator()() const { x[0] = x[1] * x[2] + x[3]; }
};

constexpr detail::KernelTraits traits{
    .targets = bit(detail::Target::cuda), .group_x = 128, .group_y = 1, .group_z = 1, .whole_groups = true};
void* used[] = {&detail::descriptor<Product, traits>, &detail::descriptor<Rounding, traits>};

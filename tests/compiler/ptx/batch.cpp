// RUN: %x86-cxx -DKILN_TARGETS=3 -mllvm -kiln-dump=%t/x86 -c %s -o %t.o && cat %t/x86/*dense*.ptx | FileCheck %s
// RUN: %arm-cxx -DKILN_TARGETS=3 -mllvm -kiln-dump=%t/arm -c %s -o %t.o && cat %t/arm/*dense*.ptx | FileCheck %s
// RUN: not %x86-cxx -DKILN_TARGETS=3 -mllvm -kiln-cuda-arch=sm_35 -c %s -o %t.o 2>&1 | FileCheck %s --check-prefix=OLD
#include "bare.hpp"

// CHECK: .maxntid 256, 1, 1
// CHECK-NOT: st.global
// CHECK-COUNT-8: ld.global.b32
// CHECK-COUNT-4: st.global.b32
// OLD: 'sm_35' is not an NVIDIA architecture from sm_70 on
struct Triad {
  Vector<float> a, b, c;
  void operator()() const {
    for (Index step = 0; step < 4; ++step) {
      kiln_independent_iterations();
      const Index i = (kiln_group_id(0) * 1024) + (step * 256) + kiln_local_id(0);
      a(i) = b(i) + (3 * c(i));
    }
  }
};
auto* used =
    use_kernel<Triad,
               KernelTraits{.targets = bit(Target::cuda), .group_x = 256, .group_y = 1, .group_z = 1}>();

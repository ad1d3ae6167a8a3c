// RUN: %x86-cxx -DKILN_TARGETS=3 -mllvm -kiln-dump=%t/dump -c %s -o %t.o && cat %t/dump/*dense*.ptx | FileCheck %s
#include "bare.hpp"

// A struct moves in the widest pieces that its alignment allows, and all loads come first.
// CHECK-NOT: st.global
// CHECK-COUNT-8: ld.global.{{v4.b32|v2.b64}}
// CHECK-COUNT-8: st.global.{{v4.b32|v2.b64}}
struct alignas(16) Particle {
  float position[4], velocity[4];
};
struct Copy {
  Vector<Particle> to, from;
  void operator()() const {
    for (Index step = 0; step < 4; ++step) {
      kiln_independent_iterations();
      const Index i = (kiln_group_id(0) * 1024) + (step * 256) + kiln_local_id(0);
      to(i) = from(i);
    }
  }
};
auto* used = use_kernel<Copy, KernelTraits{.targets = bit(Target::cuda)}>();

// RUN: %x86-cxx -O1 -DKILN_TARGETS=3 -mllvm -kiln-dump=%t/dump -c %s -o %t.o && cat %t/dump/*dense*.ptx > %t.ptx
// RUN: FileCheck %s < %t.ptx
// RUN: grep -c call.uni %t.ptx | FileCheck --check-prefix=CALLS %s
#include "bare.hpp"

// A marked function stays one, and takes a view as numbers. So does one that 2048 paths lead to.
// CHECK-COUNT-2: .func
// CHECK-NOT: .local
// CALLS: {{^[1-9][0-9]?[0-9]?$}}
[[gnu::noinline]] static void scale(const Vector<float>& x, Index i) { x(i) *= 3; }

template <int depth>
float paths(float x) {
  if constexpr (depth == 0) {
    return x / (1 + x * x);
  } else {
    return paths<depth - 1>(paths<depth - 1>(x) + depth);
  }
}

struct Calls {
  Vector<float> x;
  void operator()() const {
    scale(x, kiln_group_id(0));
    x(0) = paths<11>(x(1));
  }
};
auto* used = use_kernel<Calls>();

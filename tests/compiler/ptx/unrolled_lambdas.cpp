// RUN: %x86-cxx -O1 -DKILN_TARGETS=3 -mllvm -kiln-dump=%t/dump -c %s -o %t.o && cat %t/dump/*dense*.ptx | FileCheck %s
#include "bare.hpp"

// A step that is written out many times is still inlined, so the sums that it adds to stay in registers.
// CHECK-NOT: {{\.func|\.local}}
// CHECK: .entry
// CHECK-NOT: {{\.func|\.local|call}}
template <int count, class F>
void repeat(const F& f) {
  if constexpr (count > 0) {
    repeat<count - 1>(f);
    f(count - 1);
  }
}

struct Product {
  Vector<float> a, b;
  void operator()() const {
    float sums[32] = {};
    repeat<16>([&](Index k) { repeat<32>([&](Index i) { sums[i] += a(k * 32 + i) * b(k + i % 4); }); });
    repeat<32>([&](Index i) { a(i) = sums[i]; });
  }
};
auto* used = use_kernel<Product, KernelTraits{.targets = bit(Target::cuda)}>();

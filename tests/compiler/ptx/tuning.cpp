// The points of a stencil are reached by adding strides, open loops are unrolled to the last iteration, and
// crowded code loads each value when it needs it.
// DEFINE: %{kernel} =
// DEFINE: %{ptx} = rm -rf %t && %x86-cxx -DKILN_TARGETS=3 -DKERNEL=%{kernel} -mllvm -kiln-dump=%t -c %s -o %t.o && cat %t/*.ptx
// REDEFINE: %{kernel} = Star
// RUN: %{ptx} | FileCheck %s --check-prefix=STAR
// REDEFINE: %{kernel} = Dot
// RUN: %{ptx} | FileCheck %s --check-prefix=DOT
// REDEFINE: %{kernel} = Crowded
// RUN: %{ptx} | FileCheck %s --check-prefix=CROWDED
#include "bare.hpp"

// STAR: ld.global
// STAR-NOT: {{(mul|mad).lo.s64}}
// STAR: st.global
struct Star {
  const float* in;
  float* out;
  Index plane, row;

  void operator()() const {
    const Index z = kiln_group_id(0), y = kiln_group_id(1), x = kiln_local_id(0);
    const auto at = [&](Index k, Index j, Index i) { return in[k * plane + j * row + i]; };
    float sum = at(z, y, x);
    for (int d = 1; d <= 4; ++d) sum += at(z + d, y, x) + at(z - d, y, x) + at(z, y + d, x) + at(z, y - d, x);
    out[x] = sum;
  }
};

// DOT-COUNT-15: fma.rn.f32
// DOT-NOT: fma.rn.f32
struct Dot {
  const float *a, *b;
  float* out;
  Index length;

  void operator()() const {
    float sum = 0;
    for (Index k = 0; k < length; ++k) sum += a[k] * b[k + kiln_local_id(0)];
    out[kiln_local_id(0)] = sum;
  }
};

// CROWDED: ld.global
// CROWDED: fma.rn.f64
// CROWDED-COUNT-50: ld.global
struct Crowded {
  double* x;

  void operator()() const {
    double values[64], sum = 0;
    for (int k = 0; k < 64; ++k) values[k] = x[k * 32 + kiln_local_id(0)];
    for (const double value : values) sum = sum * value + 1;
    x[kiln_local_id(0)] = sum;
  }
};
auto* used = use_kernel<KERNEL, KernelTraits{.targets = bit(Target::cuda)}>();

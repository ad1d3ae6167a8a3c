// Loops of constant length are unrolled if that keeps a private array in registers, and only then.
// DEFINE: %{flags} =
// DEFINE: %{ptx} = rm -rf %t && %x86-cxx -DKILN_TARGETS=3 %{flags} -mllvm -kiln-dump=%t -c %s -o %t.o && cat %t/*.ptx
// RUN: %{ptx} | FileCheck %s --check-prefix=UNROLLED
// REDEFINE: %{flags} = -DLOOKED_UP
// RUN: %{ptx} | FileCheck %s --check-prefix=ROLLED
// REDEFINE: %{flags} = -DNO_UNROLL
// RUN: %{ptx} | FileCheck %s --check-prefix=ROLLED
#include "bare.hpp"

// UNROLLED-NOT: .local
// UNROLLED-COUNT-78: div.rn.f32
// UNROLLED-NOT: .local
// ROLLED: .local .align {{[0-9]+}} .b8 __local_depot0[576];
struct Eliminate {
  float* data;
  int count;
  void operator()() const {
    constexpr int n = 12;
    float m[n][n];
    for (int i = 0; i < n; ++i) {
      for (int j = 0; j < n; ++j) m[i][j] = data[i * n + j];
    }
    for (int round = 0; round < count; ++round) {
#ifdef NO_UNROLL
#pragma nounroll
#endif
      for (int i = 0; i < n; ++i) {
        for (int j = 0; j <= i; ++j) m[i][j] = m[j][i] / (m[i][j] + data[round]);
      }
    }
#ifdef LOOKED_UP
    m[0][0] = m[1][count];
#endif
    for (int i = 0; i < n; ++i) {
      for (int j = 0; j < n; ++j) data[i * n + j] = m[i][j];
    }
  }
};
auto* used = use_kernel<Eliminate, KernelTraits{.targets = bit(Target::cuda)}>();

// RUN: rm -rf %t && %x86-cxx -DKILN_TARGETS=21 -mllvm -kiln-dump=%t/x86 -c %s -o %t.o
// RUN: %arm-cxx -DKILN_TARGETS=21 -mllvm -kiln-dump=%t/arm -c %s -o %t.o
// RUN: cat %t/x86/*.metal | FileCheck %s --check-prefix=MSL --implicit-check-not=double
// RUN: cat %t/arm/*.metal | FileCheck %s --check-prefix=MSL --implicit-check-not=double
// RUN: cat %t/arm/*.opencl.cl | FileCheck %s --check-prefix=SOFT --implicit-check-not=double
// RUN: cat %t/arm/*.opencl-fp64.cl | FileCheck %s --check-prefix=HARD --implicit-check-not=kiln_f64
// RUN: clang --target=spir64 -cl-std=CL1.2 -Werror -fsyntax-only %t/arm/*.opencl.cl %t/arm/*.opencl-fp64.cl
// RUN: clang --target=nvptx64 -march=sm_70 --cuda-feature=+ptx70 -cl-std=CL1.2 -DKILN_INLINE_PTX -Werror -O2 -S -o - \
// RUN:   %t/arm/*.opencl-ptx.cl | FileCheck %s --check-prefix=PTX
#include "bare.hpp"

// arm64 passes this as two integers. The pointer must still be known to be local, with no tag to test.
struct Span {
  float* data;
  int size;
};

float last(Span span) { return span.data[span.size - 1]; }

// MSL: kernel void
// MSL: threadgroup uint shared1[64]
// MSL-NOT: 0xa300000000000000
// MSL: *(threadgroup mem_float*){{.*}} =
// MSL: kiln_barrier();
// MSL: = *(threadgroup mem_float*)
// MSL: kiln_subgroup_shuffle(
// MSL: *(device mem_ulong*){{.*}} = kiln_f64_mul(

// SOFT: kernel void
// SOFT-NOT: shuffle
// SOFT: kiln_f64_mul(

// HARD: *(global mem_double*){{.*}} = {{.*}} * 0.10000000000000001;

// PTX: shfl.sync.idx.b32
struct Exchange {
  const float* in;
  double* out;
  void operator()() const {
    const std::uint32_t id = kiln_local_id(0);
    auto* tile = static_cast<float*>(kiln_local_acquire(256, 4, 1));
    tile[id] = in[id];
    kiln_barrier();
    const auto value = static_cast<std::uint32_t>(last({tile, static_cast<int>(64 - id)}));
    out[id] = kiln_subgroup_shuffle(value, id + 1) * 0.1;
  }
};
auto* used = use_kernel<Exchange, KernelTraits{.targets = bit(Target::metal) | bit(Target::opencl)}>();

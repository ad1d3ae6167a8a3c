// The form of each load's address decides which kernels an adjoint has, and whether they add atomically.
// DEFINE: %{form} =
// DEFINE: %{build} = rm -rf %t && %x86-cxx -DKILN_TARGETS=1 -DFORM=%{form} -mllvm -kiln-dump=%t -c %s -o %t.o
//
// REDEFINE: %{form} = Periodic
// RUN: %{build}
// RUN: ls %t | FileCheck %s --check-prefix=NONE
// NONE-NOT: {{adjoint|tangent}}
//
// RUN: %{build} -mllvm -kiln-gradients
// RUN: cat %t/kernel_gather_*.avx2.ll | FileCheck %s --check-prefix=VECTORS --implicit-check-not=atomicrmw
// RUN: cat %t/kernel_adjoint_*.baseline.ll | FileCheck %s --check-prefix=ATOMIC
// VECTORS: fadd <8 x float>
// ATOMIC: atomicrmw fadd
//
// REDEFINE: %{form} = InPlace
// RUN: %{build} -mllvm -kiln-gradients && not ls %t/kernel_gather_* && not ls %t/kernel_shared_*
// RUN: cat %t/kernel_scatter_*.avx2.ll | FileCheck %s --check-prefix=VECTORS --implicit-check-not=atomicrmw
//
// REDEFINE: %{form} = Parameter
// RUN: %{build} -mllvm -kiln-gradients && cat %t/kernel_shared_*.avx2.ll | FileCheck %s --check-prefix=SUM
// SUM: llvm.vector.reduce.fadd
//
// What has no derivative still builds, and the object holds the reason.
// REDEFINE: %{form} = Bits
// RUN: %{build} -mllvm -kiln-gradients && grep -q 'passes through its bits' %t.o
#include "bare.hpp"

using Floats = Vector<float>;

template <class Body>
struct KernelClosure {
  Floats from, to;

  void operator()() const {
    const Index i = kiln_group_id(0) * kiln_local_size(0) + kiln_local_id(0);
    kiln_set_position(0, i);
    Body()(i, from, to);
  }
};

struct Periodic {
  void operator()(Index i, const Floats& from, const Floats& to) const {
    to(i) = from((i + 1) % from.size) * from(i == 0 ? from.size - 1 : i - 1);
  }
};

struct InPlace {
  void operator()(Index i, const Floats& from, const Floats& to) const { to(i) *= to(i) + from(i); }
};

struct Parameter {
  void operator()(Index i, const Floats& from, const Floats& to) const { to(i) = from(0) * from(i); }
};

struct Bits {
  void operator()(Index i, const Floats& from, const Floats& to) const {
    to(i) = __builtin_bit_cast(float, 0x5f3759df - (__builtin_bit_cast(int, from(i)) >> 1));
  }
};

KernelDescriptor* kernel = use_kernel<KernelClosure<FORM>>();

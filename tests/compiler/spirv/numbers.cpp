// RUN: rm -rf %t && %x86-cxx -DKILN_TARGETS=33 -DKILN_OPTIONS=4 -mllvm -kiln-dump=%t -c %s -o %t.o
// RUN: spirv-val %t/*.spirv-fp64.spv && spirv-dis %t/*.spirv-fp64.spv | FileCheck %s --check-prefixes=CHECK,NATIVE
// RUN: spirv-val %t/*.spirv.spv && spirv-dis %t/*.spirv.spv | FileCheck %s --implicit-check-not=Float64
// REQUIRES: spirv-tools
#include "bare.hpp"

// CHECK-NOT: OpCapability Float16
// NATIVE: OpCapability Float64
// CHECK: ContractionOff
// The back end would compute in 32 bits and keep the carry.
// CHECK: [[PRODUCT:%[0-9]+]] = OpIMul %uint
// CHECK-NEXT: OpBitwiseAnd %uint [[PRODUCT]] %uint_16777215
// NATIVE: OpExtInst %double {{.*}} sqrt
struct Convert {
  const unsigned* in;
  double* out;
  _Float16* half;
  void operator()() const {
    using Odd = unsigned _BitInt(24);
    *out = __builtin_sqrt(static_cast<Odd>(in[0]) * static_cast<Odd>(in[1])) + *half;
  }
};
auto* used = use_kernel<Convert, KernelTraits{.targets = bit(Target::spirv)}>();

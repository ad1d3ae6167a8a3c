// RUN: rm -rf %t && %x86-cxx -DKILN_TARGETS=33 -mllvm -kiln-dump=%t/x86 -c %s -o %t.o
// RUN: %arm-cxx -DKILN_TARGETS=33 -mllvm -kiln-dump=%t/arm -c %s -o %t.o
// RUN: spirv-val %t/x86/*-16.spv && spirv-dis %t/x86/*-16.spv | FileCheck %s --implicit-check-not=Generic
// RUN: spirv-val %t/arm/*-16.spv && spirv-dis %t/arm/*-16.spv | FileCheck %s --implicit-check-not=Generic
// RUN: spirv-dis %t/x86/*.spirv-1.spv | not grep -E "Subgroup|NonUniform"
// REQUIRES: spirv-tools
#include "bare.hpp"

constexpr int steps[] = {3, 1, 4, 1, 5};

// CHECK: OpCapability AtomicFloat32AddEXT
// CHECK: OpExecutionMode {{.*}} SubgroupSize 16
// CHECK: ContractionOff
// CHECK: FuncParamAttr ByVal
// CHECK-DAG: [[STEP:%[0-9]+]] = OpBitcast %_ptr_UniformConstant_uint
// CHECK-DAG: OpLoad %uint [[STEP]]
// CHECK-DAG: [[SLOT:%[0-9]+]] = OpBitcast %_ptr_Workgroup_uint
// CHECK-DAG: OpAtomicIAdd %uint [[SLOT]] %uint_2
// CHECK: OpControlBarrier %uint_2 %uint_2 %uint_784
// CHECK: OpGroupNonUniformShuffle
// CHECK: [[SUM:%[0-9]+]] = OpBitcast %_ptr_CrossWorkgroup_float
// CHECK: OpAtomicFAddEXT %float [[SUM]] %uint_1
struct Gather {
  Vector<float> sums;
  void operator()() const {
    const std::uint32_t id = kiln_local_id(0);
    auto* tile = static_cast<std::uint32_t*>(kiln_local_acquire(128, 4, 1));
    const std::uint32_t old = __atomic_fetch_add(tile + id, steps[id], __ATOMIC_RELAXED);
    kiln_barrier();
    __atomic_fetch_add(sums.data + kiln_subgroup_shuffle(old, id + 1), 1.0F, __ATOMIC_RELAXED);
  }
};
auto* used = use_kernel<Gather, KernelTraits{.targets = bit(Target::spirv)}>();

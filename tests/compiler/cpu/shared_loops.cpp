// A loop that a group or a subgroup shares becomes one vector loop, and its items carry nothing.
// DEFINE: %{form} =
// DEFINE: %{check} = rm -rf %t && %x86-cxx -DKILN_TARGETS=1 -DFORM=%{form} -mllvm -kiln-dump=%t -c %s -o %t.o \
// DEFINE:   && cat %t/*.avx2.ll | FileCheck %s --implicit-check-not=gather --implicit-check-not=_fold
// REDEFINE: %{form} = ByGroup
// RUN: %{check} --check-prefixes=CHECK,GROUP
// REDEFINE: %{form} = BySubgroup
// RUN: %{check}
// GROUP-DAG: call {{.*}}@llvm.vector.reduce.fmax.v8f32
// CHECK-DAG: call {{.*}}@llvm.vector.reduce.fadd.v8f32
#include "bare.hpp"
#include "kiln/detail/abi/folds.hpp"

template <auto fold>
float combine(float value, FoldOp op) {
  const auto bits =
      static_cast<std::uint32_t>(fold(__builtin_bit_cast(std::uint32_t, value), op, FoldType::float32));
  return __builtin_bit_cast(float, bits);
}

struct Rows {
  const float* in;
  float* out;
  Index columns;
};

struct ByGroup : Rows {
  void operator()() const {
    const float* row = in + kiln_group_id(0) * columns;
    float greatest = -__builtin_inff(), sum = 0;
    for (Index k = kiln_local_id(0); k < columns; k += kiln_local_size(0))
      greatest = row[k] > greatest ? row[k] : greatest;
    greatest = combine<kiln_group_fold>(greatest, FoldOp::maximum);
    for (int k = kiln_local_id(0); k < columns; k += kiln_local_size(0)) sum += row[k] - greatest;
    sum = combine<kiln_group_fold>(sum, FoldOp::plus);
    if (kiln_local_id(0) == 0) out[kiln_group_id(0)] = sum;
  }
};

struct BySubgroup : Rows {
  void operator()() const {
    const Index row = (kiln_group_id(0) * kiln_local_size(0) + kiln_local_id(0)) / kiln_subgroup_width();
    float sum = 0;
    for (Index k = kiln_local_id(0) % kiln_subgroup_width(); k < columns; k += kiln_subgroup_width())
      sum += in[row * columns + k];
    out[row] = combine<kiln_subgroup_fold>(sum, FoldOp::plus);
  }
};

auto* used = use_kernel<FORM, KernelTraits{bit(Target::cpu)}>();

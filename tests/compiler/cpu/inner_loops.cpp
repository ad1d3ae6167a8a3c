// A sum that must keep its order is vectorized across items instead, whichever way its loop is reached.
// DEFINE: %{form} =
// DEFINE: %{check} = rm -rf %t && %x86-cxx -DKILN_TARGETS=1 -DFORM=%{form} -mllvm -kiln-dump=%t -c %s -o %t.o \
// DEFINE:   && cat %t/*.avx2.ll | FileCheck %s --implicit-check-not=gather --implicit-check-not=reduce.fadd
// REDEFINE: %{form} = Uniform
// RUN: %{check}
// REDEFINE: %{form} = Guarded
// RUN: %{check}
// REDEFINE: %{form} = Strided
// RUN: %{check}
// REDEFINE: %{form} = Independent
// RUN: %{check}
// CHECK: fadd {{.*}}<8 x float>
#include "bare.hpp"

struct Columns {
  static constexpr KernelTraits traits{bit(Target::cpu)};
  const float* in;
  float* out;
  Index rows, columns;

  static Index global() { return kiln_group_id(0) * kiln_local_size(0) + kiln_local_id(0); }
  void sum_column(Index column) const {
    float sum = 0;
    for (Index row = 0; row < rows; ++row) sum += in[row * columns + column];
    out[column] = sum;
  }
};

struct Uniform : Columns {
  void operator()() const { sum_column(global()); }
};

struct Guarded : Columns {
  void operator()() const {
    if (global() < columns) sum_column(global());
  }
};

struct Strided : Columns {
  void operator()() const {
    float sum = 0;
    for (Index i = kiln_local_id(0); i < columns; i += kiln_local_size(0)) sum += in[i];
    out[global()] = sum;
  }
};

struct Independent : Columns {
  static constexpr KernelTraits traits{bit(Target::cpu), 1, 1, 1, true};
  void operator()() const {
    for (Index column = 0; column < columns; ++column) {
      kiln_independent_iterations();
      sum_column(column);
    }
  }
};

auto* used = use_kernel<FORM, FORM::traits>();

// What SPIR-V cannot hold is refused at launch, even where that ends LLVM's back end, and the build goes on.
// RUN: %x86-cxx -DKILN_TARGETS=33 -S -emit-llvm %s -o - | FileCheck %s
#include "bare.hpp"

// An instruction has at most 65,535 words.
struct Table {
  int values[70'000];
  constexpr Table() {
    for (int& value : values) value = 1;
    values[1] = 2;
  }
};
constexpr Table table;

// CHECK: LLVM's SPIR-V back end failed on it
struct Look {
  int* out;
  void operator()() const { *out = table.values[*out]; }
};
auto* look = use_kernel<Look, KernelTraits{.targets = bit(Target::spirv)}>();

// RUN: %x86-ir %s | %kiln-opt -passes=%flatten,kiln-simplify,kiln-alias-hints -S | FileCheck %s --implicit-check-not=@kiln_
// RUN: %arm-ir %s | %kiln-opt -passes=%flatten,kiln-simplify,kiln-alias-hints -S | FileCheck %s --implicit-check-not=@kiln_
#include "bare.hpp"

struct Arguments {
  const float* read_only;
  float* no_alias;
  float* plain;
};

// CHECK: load float, {{.*}} !invariant.load {{.*}} !noalias ![[SCOPE:[0-9]+]]
// CHECK: store float {{.*}} !alias.scope ![[SCOPE]]
// CHECK-NOT: !invariant.load
// CHECK: store float 1{{.*}} !noalias ![[SCOPE]]
extern "C" void kernel(const Arguments* arguments) {
  static_cast<float*>(kiln_no_alias(arguments->no_alias))[1] =
      static_cast<const float*>(kiln_read_only(arguments->read_only))[2];
  arguments->plain[3] = 1;
}

// RUN: %x86-ir %s | %kiln-opt -passes=%flatten,kiln-simplify,kiln-validate -disable-output | FileCheck %s --implicit-check-not=problem
// RUN: %arm-ir %s | %kiln-opt -passes=%flatten,kiln-simplify,kiln-validate -disable-output | FileCheck %s --implicit-check-not=problem
#include "bare.hpp"

void elsewhere(int);
void never_called();
extern int counter;

// CHECK: problem: calls 'elsewhere(int)', whose body is in none of the objects
// CHECK: problem: uses the global variable 'counter'
extern "C" void kernel(int* x) {
  elsewhere(*x);
  *x = counter;
  const int dead[2] = {0, 1};
  if (dead[0] != 0) {
    never_called();
  }
}

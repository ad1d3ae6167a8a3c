// RUN: %x86-ir %s | %kiln-opt -passes=%flatten -S | FileCheck %s --check-prefix=READS --implicit-check-not=alloca
// RUN: %arm-ir %s | %kiln-opt -passes=%flatten -S | FileCheck %s --check-prefix=READS --implicit-check-not=alloca
// RUN: %x86-ir %s -DSTORES | %kiln-opt -passes=%flatten -S | FileCheck %s --check-prefix=STORES
#define KILN_TARGETS 1
#include "bare.hpp"

struct Table {
  Vector<int> out;
  mutable int values[64];

  const int& larger(Index i) const { return values[i] > values[0] ? values[i] : values[0]; }
  void operator()(Index i) const {
#ifdef STORES
    values[i + 1] = 0;
#endif
    out(i) = larger(i);
  }
};

// READS: define {{.*}}@kernel
// READS-NOT: call {{.*}}@kiln_own_copy
// STORES: define {{.*}}@kernel
// STORES: call void @llvm.memcpy
// STORES-NOT: call {{.*}}@kiln_own_copy
extern "C" void kernel(const Table* table, Index i) { kiln::detail::own_copy(table[0])(i); }

// RUN: rm -rf %t && %x86-cxx -DKILN_TARGETS=9 -mllvm -kiln-dump=%t/safe -c %s -o %t.o
// RUN: llvm-objdump -d %t/safe/*.gfx90a.hsaco | FileCheck %s --check-prefix=GFX90A
// RUN: llvm-objdump -d %t/safe/*.gfx942.hsaco | FileCheck %s --check-prefix=GFX942
// RUN: llvm-objdump -d %t/safe/*.gfx1100.hsaco | FileCheck %s --check-prefix=GFX11
// RUN: %x86-cxx -DKILN_TARGETS=9 -mllvm -kiln-hip-arch=gfx90a -mllvm -kiln-hip-device-atomics \
// RUN:   -mllvm -kiln-dump=%t/promised -c %s -o %t.o
// RUN: llvm-objdump -d %t/promised/*.hsaco | FileCheck %s --check-prefix=PROMISED
#include "bare.hpp"

struct Update {
  int* counts;
  double* sums;

  template <class T>
  static T* scoped(T* address, AtomicScope scope) {
    return static_cast<T*>(kiln_scoped(address, scope));
  }

  void operator()() const {
    const std::uint32_t id = kiln_local_id(0);
    // GFX90A: ds_add_rtn_u32
    // GFX942: ds_add_rtn_u32
    // GFX11: ds_add_rtn_u32
    const int slot = __atomic_fetch_add(static_cast<int*>(kiln_dynamic_local()) + id, 1, __ATOMIC_RELAXED);

    // Within a group there is one cache, so none is written back or invalidated.
    // GFX942-NOT: buffer_
    // GFX942: global_atomic_add
    // GFX942-NOT: buffer_inv
    __atomic_fetch_add(scoped(counts + slot, AtomicScope::group), 2, __ATOMIC_RELEASE);

    // GFX942: buffer_wbl2 sc1
    // GFX942: global_atomic_add
    // GFX942: buffer_inv sc1
    // GFX11: global_atomic_add_u32
    // GFX11: buffer_gl1_inv
    __atomic_fetch_add(counts + slot + 1, 3, __ATOMIC_ACQ_REL);

    // GFX90A: buffer_wbl2
    // GFX942: buffer_wbl2 sc0 sc1
    // GFX942: global_store_dword {{.*}} sc0 sc1
    __atomic_store_n(scoped(counts + slot + 2, AtomicScope::system), 4, __ATOMIC_RELEASE);

    // gfx90a drops its own instruction on unified memory.
    // GFX90A-NOT: global_atomic_add_f64
    // GFX90A: global_atomic_cmpswap_x2
    // GFX942: global_atomic_add_f64
    // GFX11: global_atomic_cmpswap_b64
    // PROMISED: global_atomic_add_f64
    __atomic_fetch_add(sums + id, 5.0, __ATOMIC_RELAXED);
  }
};
auto* used = use_kernel<Update, KernelTraits{.targets = bit(Target::hip)}>();

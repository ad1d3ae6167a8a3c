; RUN: %kiln-opt -passes=kiln-lower-metal -disable-output %s | FileCheck %s
target triple = "x86_64-unknown-linux-gnu"

; CHECK-LABEL: kernel void
define void @kernel(ptr align 8 dereferenceable(16) %arguments) {
  %p = load ptr, ptr %arguments
  %second = getelementptr i8, ptr %arguments, i64 8
  %q = load ptr, ptr %second

  ; Aligned copies stay wide.
  ; CHECK: = *({{.*}}device mem_{{ulong2|uint4}}*)
  ; CHECK: *({{.*}}device mem_{{ulong2|uint4}}*){{.*}} =
  %bytes = load <16 x i8>, ptr %p, align 16
  store <16 x i8> %bytes, ptr %q, align 16

  ; CHECK: kiln_release_device();
  ; CHECK-NEXT: kiln_atomic_add_global_32({{.*}}, 1u);
  ; CHECK-NEXT: kiln_acquire_device();
  %both = atomicrmw add ptr %p, i32 1 syncscope("device") acq_rel

  ; A sequentially consistent store is fenced on both sides.
  ; CHECK-NEXT: kiln_fence_group();
  ; CHECK-NEXT: kiln_atomic_store_global_32({{.*}}, 2u);
  ; CHECK-NEXT: kiln_fence_group();
  store atomic i32 2, ptr %p syncscope("group") seq_cst, align 4

  ; CHECK: for (
  ; CHECK: kiln_atomic_compare_exchange_global_32(
  %narrow = atomicrmw add ptr %q, i8 3 syncscope("device") monotonic

  ; Accesses that are not aligned go in pieces.
  ; CHECK-COUNT-2: *({{.*}}device mem_ushort*){{.*}} =
  store i32 %both, ptr %q, align 2
  ret void
}

; RUN: %kiln-opt -passes=kiln-lower-cuda -disable-output %s | FileCheck %s
; RUN: %kiln-opt -mtriple=arm64-apple-macos -passes=kiln-lower-cuda -disable-output %s | FileCheck %s
target triple = "x86_64-unknown-linux-gnu"

define void @kernel(ptr align 8 dereferenceable(8) %arguments) {
  %p = load ptr, ptr %arguments
  ; CHECK-NOT: fence
  ; CHECK: atom.global.add.u32 {{.*}}, 1;
  %relaxed = atomicrmw add ptr %p, i32 1 syncscope("device") monotonic
  ; CHECK-NEXT: fence.acq_rel.cta;
  ; CHECK-NEXT: atom.global.add.u32 {{.*}}, 2;
  ; CHECK-NEXT: fence.acq_rel.cta;
  %both = atomicrmw add ptr %p, i32 2 syncscope("group") acq_rel
  ; CHECK-NEXT: fence.sc.gpu;
  ; CHECK-NEXT: atom.global.or.b32
  ; CHECK-NEXT: fence.acq_rel.gpu;
  %sequential = atomicrmw or ptr %p, i32 3 syncscope("device") seq_cst
  ; CHECK-NOT: fence
  ; CHECK: atom.acq_rel.gpu.add.u32
  %counter = atomicrmw add ptr %p, i32 10 syncscope("device") acq_rel
  ; CHECK-NOT: fence
  ; CHECK: atom.acquire.gpu.add.u64
  %wide_counter = atomicrmw add ptr %p, i64 11 syncscope("device") acquire
  ; CHECK-NOT: fence
  ; CHECK: atom.relaxed.sys.global.cas.b32
  %system = atomicrmw fadd ptr %p, float 4.0 monotonic
  ; CHECK: st.release.gpu.global.b32
  store atomic i32 5, ptr %p syncscope("device") release, align 4
  ; CHECK: ld.relaxed.gpu
  ; CHECK: atom.relaxed.gpu{{.*}}.cas.b32
  %narrow = atomicrmw add ptr %p, i8 6 syncscope("device") monotonic
  ; CHECK-NOT: ld.{{.*}}shared
  ; CHECK: atom.relaxed.cta.shared.cas.b32
  %local = call ptr @kiln_dynamic_local()
  %narrow_local = atomicrmw add ptr %local, i8 7 syncscope("group") monotonic
  ; CHECK: atom.relaxed.cta.shared.cas.b32
  ; CHECK: bra
  %weak = cmpxchg weak ptr %local, i8 8, i8 9 syncscope("group") monotonic monotonic
  ret void
}

declare ptr @kiln_dynamic_local()

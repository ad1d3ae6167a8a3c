; What only one group can see becomes plain. The rest gets the system's scope.
; RUN: %kiln-opt -passes=kiln-lower-cpu -disable-output %s | FileCheck %s --implicit-check-not=syncscope \
; RUN:   --implicit-check-not=atomicrmw --implicit-check-not=fence
; CHECK: image: baseline, local bytes: 1024
; CHECK: atomicrmw umax ptr %{{.*}} monotonic
; CHECK: fence release
target triple = "x86_64-unknown-linux-gnu"

@kiln.local = external global [1024 x i8], align 4

define void @kernel(ptr noalias align 8 dereferenceable(8) %arguments) "kiln-strided" {
  %global = load ptr, ptr %arguments
  %id = call i32 @kiln_local_id(i32 0)
  %key_place = getelementptr i32, ptr %global, i32 %id
  %key = load i32, ptr %key_place
  %bin = getelementptr i32, ptr @kiln.local, i32 %key
  %rank = atomicrmw add ptr %bin, i32 1 syncscope("device") monotonic
  %dynamic = call ptr @kiln_dynamic_local()
  atomicrmw or ptr %dynamic, i32 %rank syncscope("device") monotonic
  atomicrmw xor ptr %key_place, i32 %rank syncscope("group") monotonic
  fence syncscope("group") seq_cst
  atomicrmw umax ptr %global, i32 %rank syncscope("device") monotonic
  fence syncscope("device") release
  ret void
}

declare i32 @kiln_local_id(i32)
declare ptr @kiln_dynamic_local()

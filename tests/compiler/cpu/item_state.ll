; Across the barrier, %twice is recomputed, %same is kept once, and %own and %kept take 8 and 32 bytes for each
; item, and a cache line between them. %scratch does not cross it.
; RUN: %kiln-opt -passes=kiln-lower-cpu -disable-output %s | FileCheck %s
; CHECK: image: neon, local bytes: 0, item bytes: 41{{$}}
; CHECK: alloca [8 x i32]
target triple = "aarch64-unknown-linux-gnu"

define void @kernel(ptr noalias align 8 dereferenceable(8) %arguments) {
  %kept = alloca [8 x i32]
  %scratch = alloca [8 x i32]
  %global = load ptr, ptr %arguments
  %id = call i32 @kiln_local_id(i32 0)
  %twice = shl i32 %id, 1
  %place = getelementptr i64, ptr %global, i32 %twice
  %own = load i64, ptr %place
  %same = load i64, ptr %global
  %own_scratch = getelementptr i32, ptr %scratch, i64 %own
  store i32 %id, ptr %own_scratch
  %same_scratch = getelementptr i32, ptr %scratch, i64 %same
  %found = load i32, ptr %same_scratch
  %own_kept = getelementptr i32, ptr %kept, i64 %own
  store i32 %found, ptr %own_kept
  call void @kiln_barrier()
  %same_kept = getelementptr i32, ptr %kept, i64 %same
  %later = load i32, ptr %same_kept
  %sum = add i32 %later, %twice
  %target = getelementptr i32, ptr %place, i64 %own
  store i32 %sum, ptr %target
  ret void
}

declare i32 @kiln_local_id(i32)
declare void @kiln_barrier()

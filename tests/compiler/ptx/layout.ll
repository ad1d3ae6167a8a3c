; A member that no kernel may touch still moves its neighbours, and NVPTX would align this one differently.
; RUN: %kiln-opt -passes=kiln-lower-cuda -disable-output %s | FileCheck %s
target datalayout = "e-i64:64-v128:64-n8:16:32:64"
target triple = "x86_64-unknown-linux-gnu"

; CHECK: st.global.b32 [%rd{{[0-9]+}}+24], 7;
define void @kernel(ptr align 8 dereferenceable(8) %arguments) {
  %p = load ptr, ptr %arguments
  %member = getelementptr {i32, <4 x float>, i32}, ptr %p, i64 0, i32 2
  store i32 7, ptr %member
  ret void
}

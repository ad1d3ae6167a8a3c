; A virtual call's arguments are asked for before its object, and the members that all classes have with the vtable.
; RUN: %kiln-opt -passes=kiln-lower-cuda -disable-output %s | FileCheck %s
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

; CHECK: ld.global.b32
; CHECK: pmevent
; CHECK: ld{{.*}}.b64 {{.*}}[[[OBJECT:%rd[0-9]+]]];
; CHECK-NOT: bra
; CHECK: ld{{.*}}[[[OBJECT]]+8];
; CHECK: bra
; CHECK: ld{{.*}}[[[OBJECT]]+12];
define void @kernel(ptr noalias readonly align 8 dereferenceable(32) %arguments) {
  %objects = load ptr, ptr %arguments
  %numbers.at = getelementptr i8, ptr %arguments, i64 8
  %numbers = load ptr, ptr %numbers.at
  %first.at = getelementptr i8, ptr %arguments, i64 16
  %first = load ptr, ptr %first.at
  %second.at = getelementptr i8, ptr %arguments, i64 24
  %second = load ptr, ptr %second.at
  %object = load ptr, ptr %objects
  %x = load float, ptr %numbers
  %vtable = load ptr, ptr %object, !tbaa !0
  %near = getelementptr i8, ptr %object, i64 8
  %is.first = icmp eq ptr %vtable, %first
  br i1 %is.first, label %small, label %other
other:
  %is.second = icmp eq ptr %vtable, %second
  br i1 %is.second, label %large, label %unknown
small:
  %a = load float, ptr %near
  %sum = fadd float %a, %x
  br label %done
large:
  %b = load float, ptr %near
  %far = getelementptr i8, ptr %object, i64 12
  %c = load float, ptr %far
  %product = fmul float %b, %x
  %quotient = fdiv float %product, %c
  br label %done
done:
  %result = phi float [ %sum, %small ], [ %quotient, %large ]
  store float %result, ptr %numbers
  ret void
unknown:
  %claim = cmpxchg ptr %objects, i32 0, i32 1 monotonic monotonic
  ret void
}

!0 = !{!1, !1, i64 0}
!1 = !{!"vtable pointer", !2, i64 0}
!2 = !{!"Simple C++ TBAA"}

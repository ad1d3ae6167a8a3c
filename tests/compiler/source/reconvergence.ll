; RUN: %kiln-opt -passes=kiln-lower-metal -disable-output %s | FileCheck %s --strict-whitespace --implicit-check-not=goto
target triple = "x86_64-unknown-linux-gnu"

; Lanes part at a short-circuit condition and in a loop with two exits. Each shuffle must be written once, and
; outside every brace, so that all lanes are there.

; CHECK-LABEL: kernel void
; CHECK: {{^}}  uint {{v[0-9]+}} = kiln_subgroup_shuffle({{.*}}, 1u);
; CHECK-NOT: kiln_subgroup_shuffle
; CHECK: {{^}}  for (ulong trip = 0; trip != ~0ul; ++trip) {
; CHECK-COUNT-2: break;
; CHECK-NOT: kiln_subgroup_shuffle
; CHECK: {{^}}  uint {{v[0-9]+}} = kiln_subgroup_shuffle({{.*}}, 2u);
; CHECK-NOT: kiln_subgroup_shuffle
define void @kernel(ptr align 8 dereferenceable(8) %arguments) {
entry:
  %p = load ptr, ptr %arguments
  %id = call i32 @kiln_local_id(i32 0)
  %odd = trunc i32 %id to i1
  br i1 %odd, label %second, label %either
second:
  %flag = load volatile i32, ptr %p
  %set = icmp ne i32 %flag, 0
  br i1 %set, label %either, label %join
either:
  store volatile i32 1, ptr %p
  br label %join
join:
  %first = call i32 @kiln_subgroup_shuffle(i32 %id, i32 1)
  br label %loop
loop:
  %seen = load volatile i32, ptr %p
  %found = icmp eq i32 %seen, %first
  br i1 %found, label %early, label %latch
latch:
  %again = load volatile i32, ptr %p
  %more = icmp ugt i32 %again, %id
  br i1 %more, label %loop, label %after
early:
  store volatile i32 2, ptr %p
  br label %after
after:
  %last = call i32 @kiln_subgroup_shuffle(i32 %id, i32 2)
  store i32 %last, ptr %p
  ret void
}

declare i32 @kiln_local_id(i32)
declare i32 @kiln_subgroup_shuffle(i32, i32)

; What one chip cannot run is refused at launch, and does not fail the build.
; RUN: %kiln-opt -kiln-hip-arch=gfx90a,gfx950,gfx90a -passes=kiln-lower-hip -disable-output %s | FileCheck %s
; CHECK: image: gfx90a, local bytes: 100000
; CHECK-NEXT: refusal: its Local arrays take 100000 bytes of local memory, and the limit is 65536
; CHECK-NEXT: image: gfx950
; CHECK-NEXT: refusal: {{.*}}stack frame size
; CHECK-NOT: image

; RUN: not %kiln-opt -kiln-hip-arch=gfx90a,mi300 -passes=kiln-lower-hip -disable-output %s 2>&1 | FileCheck %s -DNAME=mi300 --check-prefix=BAD
; RUN: not %kiln-opt -kiln-hip-arch=gfx803 -passes=kiln-lower-hip -disable-output %s 2>&1 | FileCheck %s -DNAME=gfx803 --check-prefix=BAD
; RUN: not %kiln-opt -kiln-hip-arch=gfx90a:xnack+ -passes=kiln-lower-hip -disable-output %s 2>&1 | FileCheck %s -DNAME=gfx90a:xnack+ --check-prefix=BAD
; BAD: kiln: '[[NAME]]' is not an AMD chip from gfx900 on
target triple = "x86_64-unknown-linux-gnu"

@kiln.local = external global [100000 x i8], align 4

define void @kernel(ptr align 8 dereferenceable(8) %arguments) {
  %own = alloca [1000000 x i8]
  %i = load i64, ptr %arguments
  %private = getelementptr i8, ptr %own, i64 %i
  %shared = getelementptr i8, ptr @kiln.local, i64 %i
  store volatile i8 1, ptr %private
  store volatile i8 1, ptr %shared
  ret void
}

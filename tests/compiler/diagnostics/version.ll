; RUN: not %kiln-opt -passes='default<O0>' -disable-output %s 2>&1 | FileCheck %s
; CHECK: the headers and the compiler plugin come from different versions of Kiln
@descriptor = global {i64, i32} {i64 u0x4b494c4e4b524e4c, i32 999}

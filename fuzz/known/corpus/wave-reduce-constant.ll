; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx942 -verify-machineinstrs -o - %s
; The result is 3 for each active lane, and llc returns 3.
define i32 @f() {
  %r = call i32 @llvm.amdgcn.wave.reduce.add.i32(i32 3, i32 0)
  ret i32 %r
}
declare i32 @llvm.amdgcn.wave.reduce.add.i32(i32, i32)

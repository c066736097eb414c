; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx950 -verify-machineinstrs -o - %s
; The result is at most 0xffff. v_ashr_pk_u8_i32 writes only the low half of its register, so the
; upper half of %a stays in the result. AshrPkU8Pat in VOP3Instructions.td matches an i32.
define i32 @f(i32 %a, i32 %b, i32 %n) {
  %m = and i32 %n, 31
  %x = ashr i32 %a, %m
  %y = ashr i32 %b, %m
  %x1 = call i32 @llvm.smax.i32(i32 %x, i32 0)
  %x2 = call i32 @llvm.smin.i32(i32 %x1, i32 255)
  %y1 = call i32 @llvm.smax.i32(i32 %y, i32 0)
  %y2 = call i32 @llvm.smin.i32(i32 %y1, i32 255)
  %h = shl i32 %y2, 8
  %r = or i32 %h, %x2
  ret i32 %r
}
declare i32 @llvm.smax.i32(i32, i32)
declare i32 @llvm.smin.i32(i32, i32)

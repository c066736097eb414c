; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1030 -verify-machineinstrs -o - %s
; The upper half of %c is lost: llc emits v_dot4_u32_u8 and extends its 32 bits with zeros.
; SITargetLowering::performAddCombine does not look at the width of the sum.
define i64 @f(i8 %x, i8 %y, i8 %z, i8 %w, i64 %c) {
  %a = zext i8 %x to i64
  %b = zext i8 %y to i64
  %d = zext i8 %z to i64
  %e = zext i8 %w to i64
  %m = mul i64 %a, %b
  %n = mul i64 %d, %e
  %s = add i64 %m, %c
  %r = add i64 %n, %s
  ret i64 %r
}

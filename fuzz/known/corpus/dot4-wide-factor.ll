; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1030 -verify-machineinstrs -o - %s
; %a has nine bits, and v_dot4_u32_u8 multiplies only its low byte: with %x = 256, %y = 1 and the
; rest 0, the result is 0 and not 256. handleMulOperand in SIISelLowering.cpp accepts a second byte
; that it knows nothing of, and never looks at the third and fourth.
define i32 @f(i32 %x, i32 %y, i32 %z, i32 %w, i32 %c) {
  %a = and i32 %x, 511
  %b = and i32 %y, 255
  %d = and i32 %z, 255
  %e = and i32 %w, 255
  %m = mul i32 %a, %b
  %n = mul i32 %d, %e
  %s = add i32 %m, %c
  %r = add i32 %n, %s
  ret i32 %r
}

; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1030 -verify-machineinstrs -o - %s
; With %x = 0x80000000, %a is 0xffff8000 and the quotient has 30 bits.
; AMDGPUTargetLowering::LowerDIVREM24 counts sign bits for an unsigned division too, so it divides
; in floats and keeps 15 bits. minsize keeps the division from becoming a product.
define i32 @f(i32 %x) minsize {
  %a = ashr i32 %x, 16
  %r = udiv i32 %a, 7
  ret i32 %r
}

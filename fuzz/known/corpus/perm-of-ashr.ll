; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1030 -verify-machineinstrs -o - %s
; With %x = 0x80000000 and %y = 0 the result is 0xff800000. llc emits a v_perm_b32 that takes the
; top byte from %y alone, and gives 0x00800000. calculateByteProvider in SIISelLowering.cpp treats
; SRA as SRL.
define i32 @f(i32 %x, i32 %y) {
  %a = ashr i32 %x, 8
  %b = shl i32 %y, 24
  %r = or i32 %a, %b
  ret i32 %r
}

; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -verify-machineinstrs -o - %s
; With %x = 0x80000000 and %y = -1, the quotient 65536 comes out as -65536.
define i32 @f(i32 %x, i32 %y) {
  %a = ashr i32 %x, 15
  %b0 = ashr i32 %y, 20
  %b = or i32 %b0, 1
  %q = sdiv i32 %a, %b
  ret i32 %q
}

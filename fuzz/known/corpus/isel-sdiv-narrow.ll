; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -O0 -verify-machineinstrs -o - %s
; With %x = 0x8000 and %y = -1, the quotient 32768 comes out as -32768.
define <2 x i32> @f(<2 x i16> %x, <2 x i32> %y) {
  %a = sext <2 x i16> %x to <2 x i32>
  %b0 = ashr <2 x i32> %y, <i32 20, i32 20>
  %b = or <2 x i32> %b0, <i32 1, i32 1>
  %q = sdiv <2 x i32> %a, %b
  ret <2 x i32> %q
}

; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -verify-machineinstrs -o - %s
; The low half of the result is 0x8000. llc emits v_and_b32 with 0xffff0000, which makes it 0. The
; build_vector pattern in SIInstructions.td matches its constant with fpimmzero, which accepts both
; zeros.
define <2 x half> @f(i32 %a) {
  %s = lshr i32 %a, 16
  %t = trunc i32 %s to i16
  %h = bitcast i16 %t to half
  %r = insertelement <2 x half> <half -0.0, half poison>, half %h, i32 1
  ret <2 x half> %r
}

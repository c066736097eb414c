; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -verify-machineinstrs -o - %s
; The high half of the result is 0x8000. llc emits v_and_b32 with 0xffff, which makes it 0. The
; build_vector patterns in SIInstructions.td match their constant with FP_ZERO, which accepts both
; zeros.
define <2 x half> @f(half %a) {
  %r = insertelement <2 x half> <half poison, half -0.0>, half %a, i32 0
  ret <2 x half> %r
}

; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -verify-machineinstrs -o - %s
; With %x = 0x80000000, %f is the NaN 0xffff8000. The shift becomes an SDWA operand with the SEXT
; bit, which a float operand cannot encode, so llc prints a plain WORD_1 and multiplies by the
; denormal 0x8000. SDWASrcOperand::convertToSDWA refuses the bit only for V_CNDMASK.
define float @f(i32 %x, float %y) {
  %a = ashr i32 %x, 16
  %f = bitcast i32 %a to float
  %r = fmul float %f, %y
  ret float %r
}

; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1030 -verify-machineinstrs -o - %s
; With %x = 0.0 the legacy product is +0.0, so the result is -0.0. llc moves the negation to an
; operand, but V_MUL_LEGACY_F32 gives +0.0 for a zero factor of either sign. performFNegCombine and
; AMDGPUCombinerHelper::matchFoldableFneg treat it like an ordinary multiplication, without asking
; for nsz.
define float @f(float %x, float %y) {
  %product = call float @llvm.amdgcn.fmul.legacy(float %x, float %y)
  %r = fneg float %product
  ret float %r
}
declare float @llvm.amdgcn.fmul.legacy(float, float)

; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1030 -verify-machineinstrs -o - %s
; With %x a quiet NaN, %clamped is -1.0 and the result is 1.0. The clamp becomes V_MED3_F32, which gives
; its least operand if one is NaN. llc negates all three operands in place of the result, and gives -0.0.
define float @f(float %x) {
  %quiet = call float @llvm.canonicalize.f32(float %x)
  %raised = call float @llvm.maxnum.f32(float %quiet, float -1.0)
  %clamped = call float @llvm.minnum.f32(float %raised, float 0.0)
  %r = fneg float %clamped
  ret float %r
}
declare float @llvm.canonicalize.f32(float)
declare float @llvm.maxnum.f32(float, float)
declare float @llvm.minnum.f32(float, float)

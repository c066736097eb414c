; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1030 -verify-machineinstrs -o - %s
; With %p = %q both products are of the same elements. llc emits v_dot2c_f32_f16, which adds those
; of elements 0 and 1. SITargetLowering::performFMACombine takes two different index nodes for two
; different indices.
define float @f(<2 x half> %a, <2 x half> %b, float %c, i1 %p, i1 %q) {
  %i = zext i1 %p to i32
  %j = zext i1 %q to i32
  %a0 = extractelement <2 x half> %a, i32 %i
  %b0 = extractelement <2 x half> %b, i32 %i
  %a1 = extractelement <2 x half> %a, i32 %j
  %b1 = extractelement <2 x half> %b, i32 %j
  %x0 = fpext half %a0 to float
  %y0 = fpext half %b0 to float
  %x1 = fpext half %a1 to float
  %y1 = fpext half %b1 to float
  %s = call contract float @llvm.fma.f32(float %x0, float %y0, float %c)
  %r = call contract float @llvm.fma.f32(float %x1, float %y1, float %s)
  ret float %r
}
declare float @llvm.fma.f32(float, float, float)

; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 -verify-machineinstrs -o - %s
; With %x = 0x7f800001 the result is 2.0, since maximumnum passes over any NaN. In IEEE mode
; v_max3_f32 v0, v0, 2.0, 0 makes a quiet NaN of its first two operands, and gives 0.
define float @f(float %x) {
  %a = call float @llvm.maximumnum.f32(float %x, float 2.0)
  %r = call float @llvm.maximumnum.f32(float %a, float 0.0)
  ret float %r
}
declare float @llvm.maximumnum.f32(float, float)

; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx1100 -verify-machineinstrs -o - %s
; With %x a quiet NaN, %high and %low are 0.5, and so is the result. v_med3_f32 of NaN, 0.5 and 0
; gives 0.
define amdgpu_cs void @f(ptr addrspace(1) %p, float %x) {
  %high = call float @llvm.maxnum.f32(float %x, float 0.5)
  %low = call float @llvm.minnum.f32(float %x, float 0.5)
  %raised = call float @llvm.maxnum.f32(float %low, float 0.0)
  %r = call float @llvm.minnum.f32(float %high, float %raised)
  store float %r, ptr addrspace(1) %p
  ret void
}
declare float @llvm.maxnum.f32(float, float)
declare float @llvm.minnum.f32(float, float)

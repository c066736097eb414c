; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1030 -verify-machineinstrs -o - %s
; With %e = 1.0 and the rest 0, both %x and %r are 1.0, and llc returns 2.0.
; DAGCombiner::visitFADDForFMACombine moves %e into the chain by replacing %m in place. That makes
; %t equal to %x, so it is merged with it and deleted. The combine then leaves the fadd as it is,
; which adds %e again.
define float @f(ptr addrspace(1) %p, float %a, float %b, float %c, float %d, float %e) {
  %inner = call float @llvm.fma.f32(float %c, float %d, float %e)
  %x = call float @llvm.fma.f32(float %a, float %b, float %inner)
  store float %x, ptr addrspace(1) %p
  %m = fmul reassoc contract float %c, %d
  %t = call reassoc contract float @llvm.fma.f32(float %a, float %b, float %m)
  %r = fadd reassoc contract float %t, %e
  ret float %r
}
declare float @llvm.fma.f32(float, float, float)

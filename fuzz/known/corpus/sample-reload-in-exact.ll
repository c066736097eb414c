; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx1100 -O0 -verify-machineinstrs -o - %s
; The sample runs in Exact mode, and also reads the coordinates of helper lanes, which WQM code has
; computed. But %u is spilled, and reloaded behind the switch to Exact mode. The helper lanes of its
; register then hold %t, and the derivatives are wrong. SIWholeQuadMode puts only the inputs of a
; sample in WQM, and register allocation does not know that it reads inactive lanes.
define amdgpu_ps float @f(<8 x i32> inreg %image, <4 x i32> inreg %sampler, float %s, float %t) {
entry:
  %u = fadd float %s, 1.0
  %v = fmul float %t, %s
  br label %next
next:
  %r = call float @llvm.amdgcn.image.sample.2d.f32.f32(i32 1, float %v, float %u, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  ret float %r
}
declare float @llvm.amdgcn.image.sample.2d.f32.f32(i32, float, float, <8 x i32>, <4 x i32>, i1, i32, i32)

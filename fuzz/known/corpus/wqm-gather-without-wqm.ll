; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -verify-machineinstrs -o - %s
; The shader never enters WQM, so helper lanes do not compute %u.
define amdgpu_ps <4 x float> @f(<8 x i32> inreg %img, <4 x i32> inreg %smp, i32 %offset, float %bias, float %s, float %t, float %clamp) {
  %u = fmul float %s, %t
  %texels = call <4 x float> @llvm.amdgcn.image.gather4.b.cl.o.2d.v4f32.f32.f32(i32 1, i32 %offset, float %bias, float %u, float %t, float %clamp, <8 x i32> %img, <4 x i32> %smp, i1 false, i32 0, i32 0)
  ret <4 x float> %texels
}

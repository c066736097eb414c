; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -verify-machineinstrs -o - %s
; v_div_fmas_f32 reads VCC in WQM, and a float kill follows. The verifier rejects si-wqm's output.
define amdgpu_ps float @f(<8 x i32> inreg %img, <4 x i32> inreg %smp, float %x, float %y, i32 %c) {
  %b = icmp eq i32 %c, 1
  %u = call float @llvm.amdgcn.div.fmas.f32(float %x, float %y, float %y, i1 %b)
  %t = call float @llvm.amdgcn.image.sample.1d.f32.f32(i32 1, float %u, <8 x i32> %img, <4 x i32> %smp, i1 false, i32 0, i32 0)
  %keep = fcmp oge float %t, 0.0
  call void @llvm.amdgcn.kill(i1 %keep)
  ret float %t
}

; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx1200 -verify-machineinstrs -o - %s
; The clamp of the uniform %i has only a vector instruction, V_MED3, which runs ahead of the switch to
; WQM. The V_READFIRSTLANE of the address runs behind it. If the first lane is then a helper, the
; scalar load goes to whatever its register held.
define amdgpu_ps float @f(ptr addrspace(1) inreg %in, <8 x i32> inreg %image, <4 x i32> inreg %sampler, i32 inreg %i) {
  %s = load float, ptr addrspace(1) %in
  %texel = call float @llvm.amdgcn.image.sample.1d.f32.f32(i32 1, float %s, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %raised = call i32 @llvm.smax.i32(i32 %i, i32 -512)
  %clamped = call i32 @llvm.smin.i32(i32 %raised, i32 -505)
  %p = getelementptr i8, ptr addrspace(1) %in, i32 %clamped
  %byte = load i8, ptr addrspace(1) %p
  %word = zext i8 %byte to i32
  %data = bitcast i32 %word to float
  call void @llvm.amdgcn.image.store.1d.f32.i32(float %data, i32 1, i32 0, <8 x i32> %image, i32 0, i32 0)
  ret float %texel
}

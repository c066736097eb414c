; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -verify-machineinstrs -o - %s
; Pixel shaders that read other lanes of their quad.

define amdgpu_ps void @ddx_by_dpp(float %u, float %v) {
  %a = fmul float %u, %v
  %left = call float @llvm.amdgcn.update.dpp.f32(float poison, float %a, i32 160, i32 15, i32 15, i1 1)
  %right = call float @llvm.amdgcn.update.dpp.f32(float poison, float %a, i32 245, i32 15, i32 15, i1 1)
  %d = fsub float %right, %left
  %r = call float @llvm.amdgcn.wqm.f32(float %d)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %r, float %r, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

define amdgpu_ps void @ddy_by_swizzle(<4 x i32> inreg %buf, i32 %i, i32 %j) {
  %a = add i32 %i, %j
  %top = call i32 @llvm.amdgcn.ds.swizzle(i32 %a, i32 32836)
  %bottom = call i32 @llvm.amdgcn.ds.swizzle(i32 %a, i32 33006)
  %d = sub i32 %bottom, %top
  %r = call i32 @llvm.amdgcn.wqm.i32(i32 %d)
  call void @llvm.amdgcn.raw.buffer.store.i32(i32 %r, <4 x i32> %buf, i32 %j, i32 0, i32 0)
  ret void
}

define amdgpu_ps void @derivative_after_store(<4 x i32> inreg %buf, float %u, i32 %i, i32 %j) {
  call void @llvm.amdgcn.raw.buffer.store.f32(float %u, <4 x i32> %buf, i32 %i, i32 0, i32 0)
  %a = call float @llvm.amdgcn.raw.buffer.load.f32(<4 x i32> %buf, i32 %j, i32 0, i32 0)
  %other = call float @llvm.amdgcn.update.dpp.f32(float poison, float %a, i32 177, i32 15, i32 15, i1 1)
  %d = fsub float %other, %a
  %r = call float @llvm.amdgcn.wqm.f32(float %d)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %r, float %r, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

define amdgpu_ps void @derivative_after_demote(<4 x i32> inreg %buf, i32 %i, i32 %j) {
  %c = icmp ugt i32 %i, 1
  call void @llvm.amdgcn.wqm.demote(i1 %c)
  %a = call float @llvm.amdgcn.raw.buffer.load.f32(<4 x i32> %buf, i32 %j, i32 0, i32 0)
  %other = call float @llvm.amdgcn.update.dpp.f32(float poison, float %a, i32 78, i32 15, i32 15, i1 1)
  %d = fsub float %other, %a
  %r = call float @llvm.amdgcn.wqm.f32(float %d)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %r, float %r, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

define amdgpu_ps void @explicit_gradients(<8 x i32> inreg %img, <4 x i32> inreg %smp, float %u) {
  %x = call float @llvm.amdgcn.update.dpp.f32(float poison, float %u, i32 177, i32 15, i32 15, i1 1)
  %dx = fsub float %x, %u
  %gx = call float @llvm.amdgcn.wqm.f32(float %dx)
  %y = call float @llvm.amdgcn.update.dpp.f32(float poison, float %u, i32 78, i32 15, i32 15, i1 1)
  %dy = fsub float %y, %u
  %gy = call float @llvm.amdgcn.wqm.f32(float %dy)
  %t = call float @llvm.amdgcn.image.sample.d.1d.f32.f32.f32(i32 1, float %gx, float %gy, float %u, <8 x i32> %img, <4 x i32> %smp, i1 0, i32 0, i32 0)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %t, float %t, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

define amdgpu_ps float @soft_wqm_alone(<4 x i32> inreg %buf, float %u, i32 %i) {
  %a = call float @llvm.amdgcn.raw.buffer.load.f32(<4 x i32> %buf, i32 %i, i32 0, i32 0)
  %b = fadd float %a, %u
  %r = call float @llvm.amdgcn.softwqm.f32(float %b)
  ret float %r
}

define amdgpu_ps void @soft_wqm_with_sample(<8 x i32> inreg %img, <4 x i32> inreg %smp, <4 x i32> inreg %buf, float %u, i32 %i, i32 %j) {
  %t = call float @llvm.amdgcn.image.sample.1d.f32.f32(i32 1, float %u, <8 x i32> %img, <4 x i32> %smp, i1 0, i32 0, i32 0)
  call void @llvm.amdgcn.raw.buffer.store.f32(float %t, <4 x i32> %buf, i32 %i, i32 0, i32 0)
  %a = call float @llvm.amdgcn.raw.buffer.load.f32(<4 x i32> %buf, i32 %j, i32 0, i32 0)
  %r = call float @llvm.amdgcn.softwqm.f32(float %a)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %r, float %r, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

define amdgpu_ps void @strict_quad_swap(float %u) {
  %a = fadd float %u, 1.0
  %x = call float @llvm.amdgcn.update.dpp.f32(float poison, float %a, i32 177, i32 15, i32 15, i1 1)
  %r = call float @llvm.amdgcn.strict.wqm.f32(float %x)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %r, float %r, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

define amdgpu_ps void @strict_quad_in_if(<4 x i32> inreg %buf, i32 inreg %s, float %u, i32 %i) {
entry:
  %c = icmp ult i32 %i, 6
  br i1 %c, label %then, label %end
then:
  %a = call float @llvm.amdgcn.raw.buffer.load.f32(<4 x i32> %buf, i32 %s, i32 0, i32 0)
  %x = call float @llvm.amdgcn.update.dpp.f32(float poison, float %a, i32 27, i32 15, i32 15, i1 1)
  %y = call float @llvm.amdgcn.strict.wqm.f32(float %x)
  br label %end
end:
  %r = phi float [ %y, %then ], [ %u, %entry ]
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %r, float %r, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

define amdgpu_ps void @strict_quad_feeds_sample(<8 x i32> inreg %img, <4 x i32> inreg %smp, <4 x i32> inreg %buf, i32 inreg %s, float %u) {
  %a = call float @llvm.amdgcn.raw.buffer.load.f32(<4 x i32> %buf, i32 %s, i32 0, i32 0)
  %x = call float @llvm.amdgcn.update.dpp.f32(float poison, float %a, i32 0, i32 15, i32 15, i1 1)
  %y = call float @llvm.amdgcn.strict.wqm.f32(float %x)
  %b = fadd float %y, %u
  %t = call float @llvm.amdgcn.image.sample.1d.f32.f32(i32 1, float %b, <8 x i32> %img, <4 x i32> %smp, i1 0, i32 0, i32 0)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %t, float %t, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

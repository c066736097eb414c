; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -verify-machineinstrs -o - %s
; Pixel shaders that sample, with exports, stores and atomics around the samples.

define amdgpu_ps void @sample_export(<8 x i32> inreg %img, <4 x i32> inreg %smp, float %u, float %v) {
  %a = fmul float %u, 2.0
  %t = call float @llvm.amdgcn.image.sample.2d.f32.f32(i32 1, float %a, float %v, <8 x i32> %img, <4 x i32> %smp, i1 0, i32 0, i32 0)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %t, float %t, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

define amdgpu_ps <4 x float> @sample_returned(<8 x i32> inreg %img, <4 x i32> inreg %smp, float %u, float %v) {
  %a = fadd float %u, %v
  %t = call <4 x float> @llvm.amdgcn.image.sample.2d.v4f32.f32(i32 15, float %a, float %v, <8 x i32> %img, <4 x i32> %smp, i1 0, i32 0, i32 0)
  ret <4 x float> %t
}

define amdgpu_ps void @dependent_samples(<8 x i32> inreg %img, <4 x i32> inreg %smp, float %u, float %v) {
  %t = call float @llvm.amdgcn.image.sample.2d.f32.f32(i32 1, float %u, float %v, <8 x i32> %img, <4 x i32> %smp, i1 0, i32 0, i32 0)
  %a = fadd float %t, %u
  %r = call float @llvm.amdgcn.image.sample.1d.f32.f32(i32 1, float %a, <8 x i32> %img, <4 x i32> %smp, i1 0, i32 0, i32 0)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %r, float %t, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

define amdgpu_ps void @sample_bias(<8 x i32> inreg %img, <4 x i32> inreg %smp, float %u, float %v, float %w) {
  %a = fmul float %w, %v
  %t = call float @llvm.amdgcn.image.sample.b.2d.f32.f32.f32(i32 1, float %a, float %u, float %v, <8 x i32> %img, <4 x i32> %smp, i1 0, i32 0, i32 0)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %t, float %t, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

define amdgpu_ps void @sample_compare(<8 x i32> inreg %img, <4 x i32> inreg %smp, float %u, float %v, float %w) {
  %a = fsub float %w, %v
  %t = call float @llvm.amdgcn.image.sample.c.2d.f32.f32(i32 1, float %a, float %u, float %v, <8 x i32> %img, <4 x i32> %smp, i1 0, i32 0, i32 0)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %t, float %t, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

define amdgpu_ps void @explicit_level_only(<8 x i32> inreg %img, <4 x i32> inreg %smp, float %u, float %v, float %w) {
  %a = fmul float %u, %v
  %t = call float @llvm.amdgcn.image.sample.l.2d.f32.f32(i32 1, float %a, float %v, float %w, <8 x i32> %img, <4 x i32> %smp, i1 0, i32 0, i32 0)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %t, float %t, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

define amdgpu_ps void @level_zero_feeds_sample(<8 x i32> inreg %img, <4 x i32> inreg %smp, float %u, float %v) {
  %t = call float @llvm.amdgcn.image.sample.lz.2d.f32.f32(i32 1, float %u, float %v, <8 x i32> %img, <4 x i32> %smp, i1 0, i32 0, i32 0)
  %r = call float @llvm.amdgcn.image.sample.2d.f32.f32(i32 1, float %t, float %v, <8 x i32> %img, <4 x i32> %smp, i1 0, i32 0, i32 0)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %r, float %r, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

define amdgpu_ps void @gather(<8 x i32> inreg %img, <4 x i32> inreg %smp, float %u, float %v) {
  %a = fmul float %u, 0.5
  %t = call <4 x float> @llvm.amdgcn.image.gather4.2d.v4f32.f32(i32 1, float %a, float %v, <8 x i32> %img, <4 x i32> %smp, i1 0, i32 0, i32 0)
  %x = extractelement <4 x float> %t, i32 0
  %y = extractelement <4 x float> %t, i32 3
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %x, float %y, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

define amdgpu_ps void @level_of_detail(<8 x i32> inreg %img, <4 x i32> inreg %smp, float %u, float %v) {
  %a = fadd float %u, 1.0
  %t = call float @llvm.amdgcn.image.getlod.2d.f32.f32(i32 1, float %a, float %v, <8 x i32> %img, <4 x i32> %smp, i1 0, i32 0, i32 0)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %t, float %t, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

define amdgpu_ps void @store_between_samples(<8 x i32> inreg %img, <4 x i32> inreg %smp, <4 x i32> inreg %buf, float %u, float %v, i32 %i, i32 %j) {
  %t = call float @llvm.amdgcn.image.sample.2d.f32.f32(i32 1, float %u, float %v, <8 x i32> %img, <4 x i32> %smp, i1 0, i32 0, i32 0)
  call void @llvm.amdgcn.raw.buffer.store.f32(float %t, <4 x i32> %buf, i32 %i, i32 0, i32 0)
  %l = call float @llvm.amdgcn.raw.buffer.load.f32(<4 x i32> %buf, i32 %j, i32 0, i32 0)
  %a = fadd float %l, %t
  %r = call float @llvm.amdgcn.image.sample.1d.f32.f32(i32 1, float %a, <8 x i32> %img, <4 x i32> %smp, i1 0, i32 0, i32 0)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %r, float %r, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

define amdgpu_ps void @image_store(<8 x i32> inreg %img, <4 x i32> inreg %smp, float %u, i32 %i, i32 %j) {
  %a = fmul float %u, %u
  %t = call float @llvm.amdgcn.image.sample.1d.f32.f32(i32 1, float %a, <8 x i32> %img, <4 x i32> %smp, i1 0, i32 0, i32 0)
  call void @llvm.amdgcn.image.store.2d.f32.i32(float %t, i32 1, i32 %i, i32 %j, <8 x i32> %img, i32 0, i32 0)
  ret void
}

define amdgpu_ps void @image_atomic_then_sample(<8 x i32> inreg %img, <4 x i32> inreg %smp, <4 x i32> inreg %buf, i32 %i, i32 %j) {
  %old = call i32 @llvm.amdgcn.image.atomic.add.1d.i32.i32(i32 1, i32 %i, <8 x i32> %img, i32 0, i32 0)
  %l = call float @llvm.amdgcn.raw.buffer.load.f32(<4 x i32> %buf, i32 %j, i32 0, i32 0)
  %t = call float @llvm.amdgcn.image.sample.1d.f32.f32(i32 1, float %l, <8 x i32> %img, <4 x i32> %smp, i1 0, i32 0, i32 0)
  %f = sitofp i32 %old to float
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %t, float %f, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

define amdgpu_ps void @buffer_atomic_after_sample(<8 x i32> inreg %img, <4 x i32> inreg %smp, <4 x i32> inreg %buf, float %u, float %v, i32 %i, i32 %j) {
  %a = fadd float %u, %v
  %t = call float @llvm.amdgcn.image.sample.1d.f32.f32(i32 1, float %a, <8 x i32> %img, <4 x i32> %smp, i1 0, i32 0, i32 0)
  %n = fptosi float %t to i32
  %old = call i32 @llvm.amdgcn.raw.buffer.atomic.add.i32(i32 %n, <4 x i32> %buf, i32 %i, i32 0, i32 0)
  call void @llvm.amdgcn.raw.buffer.store.i32(i32 %old, <4 x i32> %buf, i32 %j, i32 0, i32 0)
  ret void
}

define amdgpu_ps void @global_store_before_sample(<8 x i32> inreg %img, <4 x i32> inreg %smp, <4 x i32> inreg %buf, float %u, i32 %i, ptr addrspace(1) %p) {
  store float %u, ptr addrspace(1) %p
  %l = call float @llvm.amdgcn.raw.buffer.load.f32(<4 x i32> %buf, i32 %i, i32 0, i32 0)
  %t = call float @llvm.amdgcn.image.sample.1d.f32.f32(i32 1, float %l, <8 x i32> %img, <4 x i32> %smp, i1 0, i32 0, i32 0)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %t, float %t, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

define amdgpu_cs void @sample_in_compute(<8 x i32> inreg %img, <4 x i32> inreg %smp, <4 x i32> inreg %buf, float %u, float %v, i32 %i) {
  %a = fmul float %u, %v
  %t = call float @llvm.amdgcn.image.sample.1d.f32.f32(i32 1, float %a, <8 x i32> %img, <4 x i32> %smp, i1 0, i32 0, i32 0)
  call void @llvm.amdgcn.raw.buffer.store.f32(float %t, <4 x i32> %buf, i32 %i, i32 0, i32 0)
  ret void
}

define amdgpu_ps void @select_across_store(<8 x i32> inreg %img, <4 x i32> inreg %smp, <4 x i32> inreg %buf, i32 inreg %s, i32 inreg %s2, i32 %i) {
  %c = icmp eq i32 %s, 0
  %x = select i1 %c, i32 %s2, i32 4
  call void @llvm.amdgcn.raw.buffer.store.i32(i32 %x, <4 x i32> %buf, i32 %i, i32 0, i32 0)
  %y = select i1 %c, i32 8, i32 %s2
  %l = call float @llvm.amdgcn.raw.buffer.load.f32(<4 x i32> %buf, i32 %y, i32 0, i32 0)
  %t = call float @llvm.amdgcn.image.sample.1d.f32.f32(i32 1, float %l, <8 x i32> %img, <4 x i32> %smp, i1 0, i32 0, i32 0)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %t, float %t, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

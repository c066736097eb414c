; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -verify-machineinstrs -o - %s
; Pixel shaders that kill or demote lanes, or ask which are live.

define amdgpu_ps void @kill_only(float %u, i32 %i) {
  %c = icmp ne i32 %i, 1
  call void @llvm.amdgcn.kill(i1 %c)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %u, float %u, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

define amdgpu_ps void @kill_by_float(float %u, float %v) {
  %c = fcmp oge float %u, 0.0
  call void @llvm.amdgcn.kill(i1 %c)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %u, float %v, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

define amdgpu_ps void @kill_unless_unordered_less(<4 x i32> inreg %buf, float %u, float %v, i32 %i) {
  %c = fcmp ult float %u, 1.0
  call void @llvm.amdgcn.kill(i1 %c)
  call void @llvm.amdgcn.raw.buffer.store.f32(float %v, <4 x i32> %buf, i32 %i, i32 0, i32 0)
  ret void
}

define amdgpu_ps void @alpha_test(<8 x i32> inreg %img, <4 x i32> inreg %smp, float %u, float %v) {
  %a = fmul float %u, %v
  %t = call float @llvm.amdgcn.image.sample.1d.f32.f32(i32 1, float %a, <8 x i32> %img, <4 x i32> %smp, i1 0, i32 0, i32 0)
  %c = fcmp ogt float %t, 0.5
  call void @llvm.amdgcn.kill(i1 %c)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %t, float %t, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

define amdgpu_ps void @kill_before_sample(<8 x i32> inreg %img, <4 x i32> inreg %smp, <4 x i32> inreg %buf, i32 %i, i32 %j) {
  %c = icmp ugt i32 %i, 2
  call void @llvm.amdgcn.kill(i1 %c)
  %l = call float @llvm.amdgcn.raw.buffer.load.f32(<4 x i32> %buf, i32 %j, i32 0, i32 0)
  %t = call float @llvm.amdgcn.image.sample.1d.f32.f32(i32 1, float %l, <8 x i32> %img, <4 x i32> %smp, i1 0, i32 0, i32 0)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %t, float %t, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

define amdgpu_ps void @kill_in_if(float %u, i32 %i) {
entry:
  %c = icmp ult i32 %i, 4
  br i1 %c, label %then, label %end
then:
  call void @llvm.amdgcn.kill(i1 false)
  br label %end
end:
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %u, float %u, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

define amdgpu_ps void @kill_in_loop(<4 x i32> inreg %buf, float %u, i32 %i, i32 %j) {
entry:
  %limit = and i32 %i, 3
  br label %loop
loop:
  %n = phi i32 [ 0, %entry ], [ %next, %loop ]
  %c = icmp ne i32 %n, %j
  call void @llvm.amdgcn.kill(i1 %c)
  call void @llvm.amdgcn.raw.buffer.store.i32(i32 %n, <4 x i32> %buf, i32 %j, i32 0, i32 0)
  %next = add i32 %n, 1
  %more = icmp ult i32 %n, %limit
  br i1 %more, label %loop, label %end
end:
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %u, float %u, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

define amdgpu_ps void @two_kills(<4 x i32> inreg %buf, float %u, float %v, i32 %i, i32 %j) {
  %c = icmp ne i32 %i, 0
  call void @llvm.amdgcn.kill(i1 %c)
  call void @llvm.amdgcn.raw.buffer.store.f32(float %u, <4 x i32> %buf, i32 %j, i32 0, i32 0)
  %d = fcmp une float %u, %v
  call void @llvm.amdgcn.kill(i1 %d)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %v, float %v, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

define amdgpu_ps void @demote_only(float %u, i32 %i) {
  %c = icmp ne i32 %i, 2
  call void @llvm.amdgcn.wqm.demote(i1 %c)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %u, float %u, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

define amdgpu_ps void @demote_before_sample(<8 x i32> inreg %img, <4 x i32> inreg %smp, <4 x i32> inreg %buf, float %u, float %v, i32 %i) {
  %c = fcmp olt float %u, %v
  call void @llvm.amdgcn.wqm.demote(i1 %c)
  %l = call float @llvm.amdgcn.raw.buffer.load.f32(<4 x i32> %buf, i32 %i, i32 0, i32 0)
  %t = call float @llvm.amdgcn.image.sample.1d.f32.f32(i32 1, float %l, <8 x i32> %img, <4 x i32> %smp, i1 0, i32 0, i32 0)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %t, float %t, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

define amdgpu_ps void @demote_between_samples(<8 x i32> inreg %img, <4 x i32> inreg %smp, <4 x i32> inreg %buf, float %u, float %v, i32 %i, i32 %j) {
  %t = call float @llvm.amdgcn.image.sample.2d.f32.f32(i32 1, float %u, float %v, <8 x i32> %img, <4 x i32> %smp, i1 0, i32 0, i32 0)
  %c = fcmp ogt float %t, 0.0
  call void @llvm.amdgcn.wqm.demote(i1 %c)
  call void @llvm.amdgcn.raw.buffer.store.f32(float %t, <4 x i32> %buf, i32 %i, i32 0, i32 0)
  %l = call float @llvm.amdgcn.raw.buffer.load.f32(<4 x i32> %buf, i32 %j, i32 0, i32 0)
  %r = call float @llvm.amdgcn.image.sample.1d.f32.f32(i32 1, float %l, <8 x i32> %img, <4 x i32> %smp, i1 0, i32 0, i32 0)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %r, float %r, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

define amdgpu_ps void @demote_in_if(<8 x i32> inreg %img, <4 x i32> inreg %smp, float %u, float %v, i32 %i) {
entry:
  %c = icmp ult i32 %i, 3
  br i1 %c, label %then, label %end
then:
  call void @llvm.amdgcn.wqm.demote(i1 false)
  br label %end
end:
  %a = fmul float %u, %v
  %t = call float @llvm.amdgcn.image.sample.1d.f32.f32(i32 1, float %a, <8 x i32> %img, <4 x i32> %smp, i1 0, i32 0, i32 0)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %t, float %t, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

define amdgpu_ps void @demote_in_loop(<8 x i32> inreg %img, <4 x i32> inreg %smp, i32 inreg %s, float %u, i32 %i) {
entry:
  %limit = and i32 %s, 3
  br label %loop
loop:
  %n = phi i32 [ 0, %entry ], [ %next, %loop ]
  %x = phi float [ %u, %entry ], [ %t, %loop ]
  %c = icmp ne i32 %n, %i
  call void @llvm.amdgcn.wqm.demote(i1 %c)
  %t = call float @llvm.amdgcn.image.sample.1d.f32.f32(i32 1, float %x, <8 x i32> %img, <4 x i32> %smp, i1 0, i32 0, i32 0)
  %next = add i32 %n, 1
  %more = icmp ult i32 %n, %limit
  br i1 %more, label %loop, label %end
end:
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %t, float %t, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

define amdgpu_ps void @live_mask_after_demote(<8 x i32> inreg %img, <4 x i32> inreg %smp, float %u, float %v, i32 %i) {
  %c = icmp ne i32 %i, 1
  call void @llvm.amdgcn.wqm.demote(i1 %c)
  %live = call i1 @llvm.amdgcn.live.mask()
  %a = select i1 %live, float %u, float %v
  %t = call float @llvm.amdgcn.image.sample.1d.f32.f32(i32 1, float %a, <8 x i32> %img, <4 x i32> %smp, i1 0, i32 0, i32 0)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %t, float %t, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

define amdgpu_ps void @ps_live_feeds_sample(<8 x i32> inreg %img, <4 x i32> inreg %smp, float %u) {
  %live = call i1 @llvm.amdgcn.ps.live()
  %a = select i1 %live, float %u, float 0.0
  %t = call float @llvm.amdgcn.image.sample.1d.f32.f32(i32 1, float %a, <8 x i32> %img, <4 x i32> %smp, i1 0, i32 0, i32 0)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %t, float %t, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

define amdgpu_ps float @ps_live_alone(float %u, float %v) {
  %live = call i1 @llvm.amdgcn.ps.live()
  %a = select i1 %live, float %u, float %v
  ret float %a
}

define amdgpu_ps void @store_guarded_by_ps_live(<8 x i32> inreg %img, <4 x i32> inreg %smp, float %u, float %v, ptr addrspace(1) %p) {
entry:
  %live = call i1 @llvm.amdgcn.ps.live()
  br i1 %live, label %then, label %end
then:
  store float %u, ptr addrspace(1) %p
  br label %end
end:
  %a = fadd float %u, %v
  %t = call float @llvm.amdgcn.image.sample.1d.f32.f32(i32 1, float %a, <8 x i32> %img, <4 x i32> %smp, i1 0, i32 0, i32 0)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %t, float %t, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

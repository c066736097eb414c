; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -verify-machineinstrs -o - %s
; Pixel shaders that sample and store inside branches and loops.

define amdgpu_ps void @sample_in_if(<8 x i32> inreg %img, <4 x i32> inreg %smp, float %u, float %v, i32 %i) {
entry:
  %c = icmp ult i32 %i, 5
  %a = fmul float %u, %v
  br i1 %c, label %then, label %end
then:
  %t = call float @llvm.amdgcn.image.sample.1d.f32.f32(i32 1, float %a, <8 x i32> %img, <4 x i32> %smp, i1 0, i32 0, i32 0)
  br label %end
end:
  %r = phi float [ %t, %then ], [ %v, %entry ]
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %r, float %r, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

define amdgpu_ps void @store_in_if_before_sample(<8 x i32> inreg %img, <4 x i32> inreg %smp, <4 x i32> inreg %buf, float %u, float %v, i32 %i) {
entry:
  %c = icmp ult i32 %i, 5
  br i1 %c, label %then, label %end
then:
  call void @llvm.amdgcn.raw.buffer.store.f32(float %u, <4 x i32> %buf, i32 %i, i32 0, i32 0)
  %b = fadd float %u, 1.0
  br label %end
end:
  %a = phi float [ %b, %then ], [ %v, %entry ]
  %t = call float @llvm.amdgcn.image.sample.1d.f32.f32(i32 1, float %a, <8 x i32> %img, <4 x i32> %smp, i1 0, i32 0, i32 0)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %t, float %t, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

define amdgpu_ps void @sample_or_store(<8 x i32> inreg %img, <4 x i32> inreg %smp, <4 x i32> inreg %buf, float %u, float %v, i32 %i) {
entry:
  %c = fcmp olt float %u, %v
  br i1 %c, label %then, label %else
then:
  %a = fmul float %u, 3.0
  %t = call float @llvm.amdgcn.image.sample.1d.f32.f32(i32 1, float %a, <8 x i32> %img, <4 x i32> %smp, i1 0, i32 0, i32 0)
  br label %end
else:
  call void @llvm.amdgcn.raw.buffer.store.f32(float %v, <4 x i32> %buf, i32 %i, i32 0, i32 0)
  br label %end
end:
  %r = phi float [ %t, %then ], [ %v, %else ]
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %r, float %r, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

define amdgpu_ps void @store_or_sample(<8 x i32> inreg %img, <4 x i32> inreg %smp, <4 x i32> inreg %buf, float %u, float %v, i32 %i, i32 %j) {
entry:
  %c = icmp sgt i32 %j, 2
  br i1 %c, label %then, label %else
then:
  call void @llvm.amdgcn.raw.buffer.store.f32(float %v, <4 x i32> %buf, i32 %i, i32 0, i32 0)
  br label %end
else:
  %a = fmul float %u, 3.0
  %t = call float @llvm.amdgcn.image.sample.1d.f32.f32(i32 1, float %a, <8 x i32> %img, <4 x i32> %smp, i1 0, i32 0, i32 0)
  br label %end
end:
  %r = phi float [ %v, %then ], [ %t, %else ]
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %r, float %r, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

define amdgpu_ps void @uniform_choice_of_sample(<8 x i32> inreg %img, <4 x i32> inreg %smp, <4 x i32> inreg %buf, i32 inreg %s, float %u, float %v, i32 %i) {
entry:
  %c = icmp ult i32 %s, 3
  br i1 %c, label %then, label %else
then:
  %a = fadd float %u, %v
  %t = call float @llvm.amdgcn.image.sample.1d.f32.f32(i32 1, float %a, <8 x i32> %img, <4 x i32> %smp, i1 0, i32 0, i32 0)
  br label %end
else:
  call void @llvm.amdgcn.raw.buffer.store.f32(float %u, <4 x i32> %buf, i32 %i, i32 0, i32 0)
  br label %end
end:
  %r = phi float [ %t, %then ], [ 0.0, %else ]
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %r, float %r, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

define amdgpu_ps void @branch_on_sample(<8 x i32> inreg %img, <4 x i32> inreg %smp, <4 x i32> inreg %buf, float %u, float %v, i32 %i) {
entry:
  %t = call float @llvm.amdgcn.image.sample.2d.f32.f32(i32 1, float %u, float %v, <8 x i32> %img, <4 x i32> %smp, i1 0, i32 0, i32 0)
  %c = fcmp ogt float %t, 0.5
  br i1 %c, label %then, label %end
then:
  call void @llvm.amdgcn.raw.buffer.store.f32(float %t, <4 x i32> %buf, i32 %i, i32 0, i32 0)
  br label %end
end:
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %t, float %t, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

define amdgpu_ps void @uniform_sampling_loop(<8 x i32> inreg %img, <4 x i32> inreg %smp, i32 inreg %s, float %u) {
entry:
  %limit = and i32 %s, 3
  br label %loop
loop:
  %n = phi i32 [ 0, %entry ], [ %next, %loop ]
  %x = phi float [ %u, %entry ], [ %t, %loop ]
  %t = call float @llvm.amdgcn.image.sample.1d.f32.f32(i32 1, float %x, <8 x i32> %img, <4 x i32> %smp, i1 0, i32 0, i32 0)
  %next = add i32 %n, 1
  %more = icmp ult i32 %n, %limit
  br i1 %more, label %loop, label %end
end:
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %t, float %t, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

define amdgpu_ps void @storing_loop_before_sample(<8 x i32> inreg %img, <4 x i32> inreg %smp, <4 x i32> inreg %buf, float %u, float %v, i32 %i, i32 %j) {
entry:
  %limit = and i32 %i, 3
  br label %loop
loop:
  %n = phi i32 [ 0, %entry ], [ %next, %loop ]
  %x = phi float [ %u, %entry ], [ %y, %loop ]
  call void @llvm.amdgcn.raw.buffer.store.f32(float %x, <4 x i32> %buf, i32 %j, i32 0, i32 0)
  %y = fmul float %x, %v
  %next = add i32 %n, 1
  %more = icmp ult i32 %n, %limit
  br i1 %more, label %loop, label %end
end:
  %t = call float @llvm.amdgcn.image.sample.1d.f32.f32(i32 1, float %y, <8 x i32> %img, <4 x i32> %smp, i1 0, i32 0, i32 0)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %t, float %t, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

define amdgpu_ps void @storing_loop_after_sample(<8 x i32> inreg %img, <4 x i32> inreg %smp, <4 x i32> inreg %buf, float %u, float %v, i32 %i) {
entry:
  %a = fadd float %u, %v
  %t = call float @llvm.amdgcn.image.sample.1d.f32.f32(i32 1, float %a, <8 x i32> %img, <4 x i32> %smp, i1 0, i32 0, i32 0)
  %limit = and i32 %i, 3
  br label %loop
loop:
  %n = phi i32 [ 0, %entry ], [ %next, %loop ]
  call void @llvm.amdgcn.raw.buffer.store.f32(float %t, <4 x i32> %buf, i32 %n, i32 0, i32 0)
  %next = add i32 %n, 1
  %more = icmp ult i32 %n, %limit
  br i1 %more, label %loop, label %end
end:
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %t, float %t, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

define amdgpu_ps void @nested_ifs(<8 x i32> inreg %img, <4 x i32> inreg %smp, <4 x i32> inreg %buf, float %u, float %v, i32 %i, i32 %j) {
entry:
  %c = icmp ult i32 %i, 9
  br i1 %c, label %outer, label %end
outer:
  %a = call float @llvm.amdgcn.raw.buffer.load.f32(<4 x i32> %buf, i32 %j, i32 0, i32 0)
  %d = icmp ne i32 %j, 1
  br i1 %d, label %inner, label %join
inner:
  %old = call i32 @llvm.amdgcn.raw.buffer.atomic.add.i32(i32 %j, <4 x i32> %buf, i32 %i, i32 0, i32 0)
  br label %join
join:
  %b = fadd float %a, %u
  br label %end
end:
  %x = phi float [ %b, %join ], [ %v, %entry ]
  %t = call float @llvm.amdgcn.image.sample.2d.f32.f32(i32 1, float %x, float %u, <8 x i32> %img, <4 x i32> %smp, i1 0, i32 0, i32 0)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %t, float %t, float 0.0, float 1.0, i1 1, i1 1)
  ret void
}

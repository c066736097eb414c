; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -verify-machineinstrs -o - %s
; A quad that enters the if with helper lanes alone stays off for the strict code, and the sample
; reads coordinates that nobody computed.
define amdgpu_ps void @f(ptr addrspace(8) inreg %buf, <8 x i32> inreg %img, <4 x i32> inreg %smp, i32 %x, float %y) {
entry:
  %low = icmp ult i32 %x, 2
  br i1 %low, label %then, label %join
then:
  call void @llvm.amdgcn.raw.ptr.buffer.store.f32(float %y, ptr addrspace(8) %buf, i32 0, i32 0, i32 0)
  call void @llvm.amdgcn.sched.barrier(i32 0)
  %lane = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %q = call i32 @llvm.amdgcn.strict.wqm.i32(i32 %lane)
  br label %join
join:
  %p = phi i32 [ 0, %entry ], [ %q, %then ]
  %c = bitcast i32 %p to float
  %t = call float @llvm.amdgcn.image.sample.1d.f32.f32(i32 1, float %c, <8 x i32> %img, <4 x i32> %smp, i1 false, i32 0, i32 0)
  call void @llvm.amdgcn.raw.ptr.buffer.store.f32(float %t, ptr addrspace(8) %buf, i32 16, i32 0, i32 0)
  ret void
}

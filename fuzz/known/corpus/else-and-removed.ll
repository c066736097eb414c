; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx1030 -verify-machineinstrs -o - %s
; Helper lanes come back and export. si-wqm switches to Exact mode between the S_OR_SAVEEXEC and the
; S_AND of an else, and leaves the live range of EXEC as it was.
; SIOptimizeExecMaskingPreRA::optimizeElseBranch asks that range whether EXEC changes in between,
; and removes the S_AND.
define amdgpu_ps void @f(ptr addrspace(1) inreg %out, <4 x i32> inreg %buffer, <8 x i32> inreg %image, <4 x i32> inreg %sampler, i32 %x, float %s) {
entry:
  %lane = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %slot = getelementptr [2 x i32], ptr addrspace(1) %out, i32 %lane
  %offset = shl i32 %lane, 2
  %old = call i32 @llvm.amdgcn.raw.buffer.atomic.smin.i32(i32 %x, <4 x i32> %buffer, i32 %offset, i32 0, i32 0)
  %c = icmp ne i32 %x, 0
  br i1 %c, label %then, label %else

then:
  %u = bitcast i32 %old to float
  %t = call float @llvm.amdgcn.image.sample.2d.f32.f32(i32 1, float %s, float %u, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  store float %t, ptr addrspace(1) %slot
  br i1 %c, label %end, label %else

else:
  br label %end

end:
  %p = phi i1 [ false, %else ], [ true, %then ]
  %q = uitofp i1 %p to float
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %q, float %q, float %q, float %q, i1 true, i1 true)
  ret void
}
declare void @llvm.amdgcn.exp.f32(i32, i32, float, float, float, float, i1, i1)
declare float @llvm.amdgcn.image.sample.2d.f32.f32.v8i32.v4i32(i32, float, float, <8 x i32>, <4 x i32>, i1, i32, i32)
declare i32 @llvm.amdgcn.mbcnt.lo(i32, i32)
declare i32 @llvm.amdgcn.raw.buffer.atomic.smin.i32(i32, <4 x i32>, i32, i32, i32)

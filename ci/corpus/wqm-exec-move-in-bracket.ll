; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -verify-machineinstrs -o - %s
; The waterfall loop for %varying saves EXEC in Exact mode and restores it in WQM, so helper lanes
; never compute %u.
define amdgpu_ps void @f(ptr addrspace(8) inreg %buf, <8 x i32> inreg %img, <4 x i32> inreg %smp, ptr addrspace(8) %varying, float %x) {
  call void @llvm.amdgcn.raw.ptr.buffer.store.f32(float %x, ptr addrspace(8) %buf, i32 0, i32 0, i32 0)
  %v = call float @llvm.amdgcn.raw.ptr.buffer.load.f32(ptr addrspace(8) %varying, i32 0, i32 0, i32 0)
  %u = fadd float %x, 1.0
  %t = call float @llvm.amdgcn.image.sample.1d.f32.f32(i32 1, float %u, <8 x i32> %img, <4 x i32> %smp, i1 false, i32 0, i32 0)
  %r = fadd float %t, %v
  call void @llvm.amdgcn.raw.ptr.buffer.store.f32(float %r, ptr addrspace(8) %buf, i32 16, i32 0, i32 0)
  ret void
}

; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -verify-machineinstrs -o - %s
; The barrier keeps the first store ahead of set.inactive, and helper lanes then get 42, not %y.
define amdgpu_ps void @f(ptr addrspace(8) inreg %buf, <8 x i32> inreg %img, <4 x i32> inreg %smp, float %x, i32 %y) {
  %t = call float @llvm.amdgcn.image.sample.1d.f32.f32(i32 1, float %x, <8 x i32> %img, <4 x i32> %smp, i1 false, i32 0, i32 0)
  call void @llvm.amdgcn.raw.ptr.buffer.store.f32(float %t, ptr addrspace(8) %buf, i32 0, i32 0, i32 0)
  call void @llvm.amdgcn.sched.barrier(i32 0)
  %all = call i32 @llvm.amdgcn.set.inactive.i32(i32 %y, i32 42)
  %swapped = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %all, i32 177, i32 15, i32 15, i1 true)
  %z = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %swapped)
  %bits = bitcast i32 %z to float
  call void @llvm.amdgcn.raw.ptr.buffer.store.f32(float %bits, ptr addrspace(8) %buf, i32 16, i32 0, i32 0)
  ret void
}

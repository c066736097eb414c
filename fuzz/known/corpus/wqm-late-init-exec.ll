; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -verify-machineinstrs -o - %s
; The switch to Exact mode reads the live mask before it is copied from EXEC. The verifier crashes;
; without it, EXEC is ANDed with registers that nothing wrote.
define amdgpu_ps void @f(ptr addrspace(8) inreg %buf, <8 x i32> inreg %img, <4 x i32> inreg %smp, float %x) {
  call void @llvm.amdgcn.init.exec(i64 1)
  %t = call float @llvm.amdgcn.image.sample.1d.f32.f32(i32 1, float %x, <8 x i32> %img, <4 x i32> %smp, i1 false, i32 0, i32 0)
  call void @llvm.amdgcn.raw.ptr.buffer.store.f32(float %t, ptr addrspace(8) %buf, i32 0, i32 0, i32 0)
  ret void
}

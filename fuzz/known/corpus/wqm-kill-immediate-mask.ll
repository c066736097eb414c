; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -verify-machineinstrs -o - %s
; Only lanes 0 and 2 should store. The kill is dropped.
define amdgpu_ps void @f(ptr addrspace(8) inreg %buf, float %x) {
  %keep = call i1 @llvm.amdgcn.inverse.ballot.i64(i64 5)
  call void @llvm.amdgcn.kill(i1 %keep)
  call void @llvm.amdgcn.raw.ptr.buffer.store.f32(float %x, ptr addrspace(8) %buf, i32 0, i32 0, i32 0)
  ret void
}

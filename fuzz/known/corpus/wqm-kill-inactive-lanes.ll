; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -verify-machineinstrs -o - %s
; The first kill should take odd lanes below 8. It takes every odd lane.
define amdgpu_ps void @f(ptr addrspace(8) inreg %buf, i32 %x, float %y) {
entry:
  %odd = trunc i32 %x to i1
  %low = icmp ult i32 %x, 8
  %v = select i1 %odd, float %y, float 1.0
  br i1 %low, label %then, label %join
then:
  %keep = xor i1 %odd, true
  call void @llvm.amdgcn.kill(i1 %keep)
  br label %join
join:
  %other = icmp ne i32 %x, 3
  call void @llvm.amdgcn.kill(i1 %other)
  call void @llvm.amdgcn.raw.ptr.buffer.store.f32(float %v, ptr addrspace(8) %buf, i32 0, i32 0, i32 0)
  ret void
}

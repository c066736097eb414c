; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -verify-machineinstrs -o - %s
; A lane that is demoted in the iteration in which it would leave comes back after the loop and stores.
define amdgpu_ps void @f(ptr addrspace(8) inreg %buf, i32 %x, float %y) {
entry:
  %n = and i32 %x, 3
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %done = icmp ugt i32 %next, %n
  %v = select i1 %done, float %y, float 1.0
  call void @llvm.amdgcn.raw.ptr.buffer.store.f32(float %v, ptr addrspace(8) %buf, i32 16, i32 0, i32 0)
  %keep = icmp ne i32 %x, %i
  call void @llvm.amdgcn.wqm.demote(i1 %keep)
  br i1 %done, label %exit, label %loop
exit:
  call void @llvm.amdgcn.raw.ptr.buffer.store.f32(float %y, ptr addrspace(8) %buf, i32 0, i32 0, i32 0)
  ret void
}

; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx1030 -verify-machineinstrs -o - %s
; A lane with %y = 0 must store its %x, and stores 7. si-opt-vgpr-liverange ends the life of %a
; ahead of %first, as the lanes that go there do not need it. SIPreAllocateWWMRegs then gives %b the
; same register, and %b is written in every lane. With -amdgpu-opt-vgpr-liverange=0 the code is
; right.
define amdgpu_cs void @f(ptr addrspace(1) %p, i32 %x, i32 %y) {
entry:
  %a = call i32 @llvm.amdgcn.set.inactive.i32(i32 %x, i32 0)
  %c = icmp eq i32 %y, 0
  br i1 %c, label %second, label %first
first:
  %b = call i32 @llvm.amdgcn.set.inactive.i32(i32 %y, i32 7)
  %from.b = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %b)
  store volatile i32 %from.b, ptr addrspace(1) %p
  br label %exit
second:
  %from.a = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %a)
  store i32 %from.a, ptr addrspace(1) %p
  br label %exit
exit:
  ret void
}
declare i32 @llvm.amdgcn.set.inactive.i32(i32, i32)
declare i32 @llvm.amdgcn.strict.wwm.i32(i32)

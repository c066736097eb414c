; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 -O0 -verify-machineinstrs -o - %s
; Lanes 0 to 15 go through %test to %pick when %x is 0, and must store the extended %short. They
; store %other.
define amdgpu_kernel void @f(ptr addrspace(1) %out, i16 %short, i31 %other, i32 %x) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %p = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  br label %head
test:
  %c1 = icmp ne i32 %x, 0
  br i1 %c1, label %exit, label %pick
pick:
  %wide = zext i16 %short to i31
  br label %exit
exit:
  %v = phi i31 [ %other, %test ], [ %wide, %pick ]
  %r = zext i31 %v to i32
  store i32 %r, ptr addrspace(1) %p
  ret void
head:
  %c0 = icmp ult i32 %lane, 16
  br i1 %c0, label %test, label %pick
}
declare i32 @llvm.amdgcn.workitem.id.x()

; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx1030 -global-isel -verify-machineinstrs -o - %s
; Lanes 0 to 4 must store 0 and the others %u. The PHI lives in an SGPR, and all store the same.
define amdgpu_cs void @f(ptr addrspace(1) inreg %out, i32 inreg %u) {
entry:
  %lane = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %p = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  %c = icmp ult i32 %lane, 5
  br i1 %c, label %then, label %exit
then:
  br label %exit
exit:
  %v = phi i32 [ 0, %then ], [ %u, %entry ]
  store i32 %v, ptr addrspace(1) %p
  ret void
}
declare i32 @llvm.amdgcn.mbcnt.lo(i32, i32)

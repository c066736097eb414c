; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx1030 -verify-machineinstrs -o - %s
; A lane whose %x is 0 is live until the end of the first turn, and must store once. The demote is
; declared to write only inaccessible memory, and LICM hoists a call that only writes. So llc takes the
; lane out of EXEC ahead of the loop, and it stores nothing.
define amdgpu_ps void @f(ptr addrspace(1) inreg %out, i32 inreg %n, i32 %x) {
entry:
  %lane = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %stay = icmp ne i32 %x, 0
  br label %loop

loop:
  %turn = phi i32 [ 0, %entry ], [ %next, %loop ]
  %p = getelementptr [32 x i32], ptr addrspace(1) %out, i32 %turn, i32 %lane
  store i32 7, ptr addrspace(1) %p
  call void @llvm.amdgcn.wqm.demote(i1 %stay)
  %next = add i32 %turn, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done

done:
  ret void
}
declare i32 @llvm.amdgcn.mbcnt.lo(i32, i32)
declare void @llvm.amdgcn.wqm.demote(i1)

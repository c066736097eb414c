; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -global-isel -global-isel-abort=0 %s
; GUILTY: regbankselect
; The generic stages before it turn on the same lanes as the IR.
define amdgpu_cs void @f(ptr addrspace(1) inreg %out, i32 %x) {
entry:
  call void @llvm.amdgcn.init.exec(i64 65523)
  %lane = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %slot = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  %zero = icmp eq i32 %x, 0
  br i1 %zero, label %then, label %exit
then:
  br label %exit
exit:
  %result = phi i16 [ 1, %entry ], [ 0, %then ]
  store i16 %result, ptr addrspace(1) %slot
  ret void
}

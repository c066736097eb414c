; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx942 -O0 -global-isel -global-isel-abort=0 %s
; GUILTY: regbankselect
; Divergence lowering copies the counter with an implicit EXEC, which does not make a mask of it.
declare i32 @llvm.amdgcn.mbcnt.hi(i32, i32)
declare i32 @llvm.amdgcn.mbcnt.lo(i32, i32)
define amdgpu_cs void @f(ptr addrspace(1) inreg %out, i32 %v14) #0 {
entry:
  %t82 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %lane = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %t82)
  %row = shl nuw nsw i32 %lane, 9
  %slots = getelementptr inbounds i8, ptr addrspace(1) %out, i32 %row
  br label %loop9
loop9:
  %turn6 = phi i32 [ 0, %entry ], [ %t18, %loop9 ]
  %t18 = add i32 %turn6, 1
  %t61 = and i32 %v14, 3
  %t62 = icmp ult i32 %turn6, %t61
  br i1 %t62, label %loop9, label %done13
done13:
  %t68 = icmp ne i32 %turn6, 0
  br i1 %t68, label %then63, label %endif66
then63:
  br label %endif66
endif66:
  %p65 = phi <2 x i16> [ <i16 1, i16 -2048>, %done13 ], [ <i16 -2049, i16 22123>, %then63 ]
  store <2 x i16> %p65, ptr addrspace(1) %slots, align 4
  ret void
}
attributes #0 = { convergent }

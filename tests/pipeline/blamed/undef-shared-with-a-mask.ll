; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1030 -mattr=+wavefrontsize64 -O3 -global-isel -global-isel-abort=0 %s
; GUILTY: regbankselect
; A mask of control flow and a 64-bit value share one undef, which does not make that value scalar.
declare i32 @llvm.amdgcn.mbcnt.hi(i32, i32)
declare i32 @llvm.amdgcn.mbcnt.lo(i32, i32)
declare i64 @llvm.umax.i64(i64, i64)

define { i16, i32, i16 } @f(ptr addrspace(1) noalias align 8 %out, ptr addrspace(4) noalias readonly align 8 %in, i16 signext %v1, i32 %v26, i32 %v55, i16 signext %v59, i16 signext %v70, i64 %v93) #0 {
entry:
  %t227 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %lane = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %t227)
  %row = shl nuw nsw i32 %lane, 9
  %slots = getelementptr inbounds i8, ptr addrspace(1) %out, i32 %row
  %t30 = and i32 %v55, 3
  %t39 = icmp ult i32 %lane, 5
  %t40 = xor i1 %t39, true
  br label %loop33

loop33:
  %turn31 = phi i32 [ 0, %entry ], [ %t41, %out54 ]
  %p32 = phi i1 [ %t40, %entry ], [ true, %out54 ]
  %t41 = add i32 %turn31, 1
  %t43 = icmp ult i32 %turn31, %t30
  br i1 %t43, label %body42, label %done38

body42:
  %t73 = sext i1 %p32 to i32
  %t74 = trunc i32 %t73 to i1
  %t75 = sext i1 %t74 to i32
  %t76 = or i32 %t75, 1
  %t77 = sdiv i32 %t73, %t76
  %t78 = zext i16 %v59 to i32
  %t79 = icmp sle i32 %t78, %t77
  br i1 %t79, label %node45, label %node48

node45:
  store i8 1, ptr addrspace(1) %slots, align 1
  br label %out54

node48:
  %t94 = trunc i64 %v93 to i63
  %t95 = sext i63 %t94 to i64
  %t96 = call i64 @llvm.umax.i64(i64 32, i64 1)
  %t98 = srem i64 %t95, %t96
  %t99 = trunc i64 %t98 to i16
  %t109 = getelementptr [2 x i8], ptr addrspace(1) %slots, i32 %turn31
  store i16 %t99, ptr addrspace(1) %t109, align 2
  br label %out54

out54:
  %t144 = getelementptr [4 x i8], ptr addrspace(1) %slots, i32 %turn31
  store i32 %turn31, ptr addrspace(1) %t144, align 4
  br label %loop33

done38:
  ret { i16, i32, i16 } zeroinitializer
}

attributes #0 = { convergent nounwind }

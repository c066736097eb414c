; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx90a -amdgpu-atomic-optimizer-strategy=DPP %s
; GUILTY: gcn-dpp-combine
; si-fix-sgpr-copies differs from its input too, but gives what the IR does.
declare i32 @llvm.amdgcn.mbcnt.hi(i32, i32)
declare i32 @llvm.amdgcn.mbcnt.lo(i32, i32)
declare i32 @llvm.amdgcn.set.inactive.i32(i32, i32)
declare i32 @llvm.amdgcn.strict.wwm.i32(i32)
declare i32 @llvm.amdgcn.update.dpp.i32(i32, i32, i32, i32, i32, i1)
declare i32 @llvm.umin.i32(i32, i32)

define amdgpu_cs void @f(ptr addrspace(1) inreg noalias align 8 %out, ptr addrspace(1) inreg noalias readonly align 8 %in, i32 inreg %u144, i32 %v15, i32 %v17, i32 %v81, i32 %v128) #0 {
entry:
  %t250 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %lane = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %t250)
  %row = shl nuw nsw i32 %lane, 10
  %slots = getelementptr inbounds i8, ptr addrspace(1) %out, i32 %row
  br label %loop3

loop3:
  %turn1 = phi i32 [ 0, %entry ], [ %t8, %done38 ]
  %t8 = add i32 %turn1, 1
  %t31 = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %v15)
  %t32 = and i32 %t31, 3
  br label %loop36

loop36:
  %turn33 = phi i32 [ 0, %loop3 ], [ %t39, %done57 ]
  %t39 = add i32 %turn33, 1
  %t41 = icmp ult i32 %turn33, %t32
  br i1 %t41, label %body40, label %done38

body40:
  %t42 = call i32 @llvm.amdgcn.set.inactive.i32(i32 %t8, i32 1837559592)
  %t43 = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %t42, i32 304, i32 15, i32 15, i1 false)
  %t44 = call i32 @llvm.umin.i32(i32 %t42, i32 %t43)
  %t45 = sub i32 %t44, 3
  %t46 = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %t45, i32 308, i32 15, i32 15, i1 false)
  %t47 = or i32 %t45, %t46
  %t48 = call i32 @llvm.amdgcn.set.inactive.i32(i32 %v17, i32 32767)
  %t49 = add i32 %t47, %t48
  %t50 = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %t49)
  %t51 = and i32 %t50, 3
  br label %loop54

loop54:
  %turn52 = phi i32 [ 0, %body40 ], [ %t59, %loop54 ]
  %t59 = add i32 %turn52, 1
  %t62 = call i32 @llvm.amdgcn.set.inactive.i32(i32 %turn1, i32 16777215)
  %t63 = and i32 127, 15
  %t64 = shl i32 %t62, %t63
  %t65 = call i32 @llvm.amdgcn.update.dpp.i32(i32 -1, i32 %t64, i32 320, i32 15, i32 15, i1 true)
  %t66 = xor i32 %t64, %t65
  %t67 = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %t66, i32 322, i32 15, i32 15, i1 false)
  %t68 = or i32 %t66, %t67
  %t69 = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %t68)
  %t70 = icmp ult i32 %turn52, %t51
  br i1 %t70, label %loop54, label %done57

done57:
  %t106 = getelementptr inbounds i8, ptr addrspace(1) %slots, i32 336
  %t107 = getelementptr [4 x i8], ptr addrspace(1) %t106, i32 %v15
  store i32 %t69, ptr addrspace(1) %t107, align 4
  br label %loop36

done38:
  br i1 true, label %done6, label %loop3

done6:
  %t227 = call i32 @llvm.amdgcn.set.inactive.i32(i32 127, i32 1042479491)
  %t228 = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %t227, i32 323, i32 15, i32 15, i1 true)
  %t229 = sub i32 %t227, %t228
  %t249 = getelementptr inbounds i8, ptr addrspace(1) %slots, i32 616
  store i32 %t229, ptr addrspace(1) %t249, align 4
  ret void
}

attributes #0 = { convergent nounwind "amdgpu-num-vgpr"="48" }

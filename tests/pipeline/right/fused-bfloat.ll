; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -O3 -verify-machineinstrs -o - %s
; A fused product need not be rounded to a bfloat first.

define amdgpu_kernel void @f(ptr addrspace(1) %out, <2 x bfloat> %u4) #0 {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %row = shl nuw nsw i32 %lane, 9
  %t30 = zext i32 %row to i64
  %slots = getelementptr inbounds i8, ptr addrspace(1) %out, i64 %t30
  %t6 = bitcast i32 1 to <2 x bfloat>
  %t10 = fmul contract <2 x bfloat> %u4, %t6
  %t11 = fadd contract <2 x bfloat> %t10, zeroinitializer
  store <2 x bfloat> %t11, ptr addrspace(1) %slots, align 4
  ret void
}

attributes #0 = { convergent }

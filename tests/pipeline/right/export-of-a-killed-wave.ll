; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx1201 -O3 %s
; The scheduler moves an export behind the early end of a wave that has lost all its lanes.
declare i32 @llvm.fshl.i32(i32, i32, i32)
declare i32 @llvm.usub.sat.i32(i32, i32)
declare void @llvm.amdgcn.exp.f32(i32, i32, float, float, float, float, i1, i1)
declare void @llvm.amdgcn.wqm.demote(i1)
define amdgpu_ps void @f(i32 inreg %u9) #0 {
entry:
  %t10 = call i32 @llvm.usub.sat.i32(i32 %u9, i32 4095)
  %t13 = call i32 @llvm.fshl.i32(i32 %t10, i32 %t10, i32 8)
  %t14 = bitcast i32 %t13 to float
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float 0.000000e+00, float %t14, float 0.000000e+00, float %t14, i1 false, i1 true)
  %t15 = icmp ne i32 %t10, 0
  call void @llvm.amdgcn.wqm.demote(i1 %t15)
  ret void
}
attributes #0 = { convergent }

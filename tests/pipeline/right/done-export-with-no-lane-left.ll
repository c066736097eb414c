; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx1100 %s
; Once the blocks are merged, the export follows the demote even if that left no lane.
declare void @llvm.amdgcn.exp.f32(i32, i32, float, float, float, float, i1, i1)
declare void @llvm.amdgcn.wqm.demote(i1)

define amdgpu_ps void @f(i32 inreg %n, i32 %x, float %y) {
entry:
  %odd = trunc i32 %x to i1
  br i1 %odd, label %shade, label %leave
leave:
  ret void
shade:
  %keeps = icmp ugt i32 %n, 2
  call void @llvm.amdgcn.wqm.demote(i1 %keeps)
  br label %export
export:
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %y, float %y, float %y, float %y, i1 true, i1 true)
  ret void
}

; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx906 -O3 %s
; The intrinsic only writes, so LICM makes one export of three.
declare void @llvm.amdgcn.exp.f32(i32, i32, float, float, float, float, i1, i1)

define amdgpu_ps void @f(float %x) {
entry:
  br label %loop
loop:
  %turn = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %turn, 1
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %x, float %x, float %x, float %x, i1 false, i1 true)
  %last = icmp ugt i32 %next, 2
  br i1 %last, label %done, label %loop
done:
  %y = fneg float %x
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %y, float %y, float %y, float %y, i1 true, i1 true)
  ret void
}

; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx1030 -O0 -verify-machineinstrs -o - %s
; At -O0 a copy of the loop's mask stands ahead of its restore. The switch to Exact mode goes ahead
; of both, so the restore brings the helper lanes back, and they export.
define amdgpu_ps void @f(float %x, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %w = call float @llvm.amdgcn.wqm.f32(float %x)
  %next = add i32 %i, 1
  %turns = and i32 %n, 3
  %again = icmp ult i32 %i, %turns
  br i1 %again, label %loop, label %done
done:
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %w, float %w, float %w, float %w, i1 true, i1 true)
  ret void
}

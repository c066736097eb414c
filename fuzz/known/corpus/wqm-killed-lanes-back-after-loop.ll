; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -O0 -verify-machineinstrs -o - %s
; The loop's exit condition is computed ahead of the kill, and so is its break mask. A lane that is
; killed in its last turn comes back after the loop, and exports.
define amdgpu_ps void @f(float %x, i32 %n, i32 %k) {
entry:
  %w = call float @llvm.amdgcn.wqm.f32(float %x)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %w, float %w, float %w, float %w, i1 false, i1 false)
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %latch]
  %turns = and i32 %n, 3
  %done = icmp uge i32 %i, %turns
  %tested = icmp ugt i32 %k, 1
  br i1 %tested, label %test, label %latch
test:
  %keep = icmp ne i32 %k, 2
  call void @llvm.amdgcn.kill(i1 %keep)
  br label %latch
latch:
  %next = add i32 %i, 1
  br i1 %done, label %end, label %loop
end:
  call void @llvm.amdgcn.exp.f32(i32 1, i32 15, float %x, float %x, float %x, float %x, i1 true, i1 true)
  ret void
}

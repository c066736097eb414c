; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1100 -verify-machineinstrs -o - %s
; If lane 0 skips the branch and another lane takes it, lane 0 must return %old. llc emits
; v_writelane_b32 in place on the register of %old, so lane 0 returns 5.
define i32 @f(i32 %x, i32 %old) {
entry:
  %c = icmp eq i32 %x, 1
  br i1 %c, label %then, label %exit
then:
  %new = call i32 @llvm.amdgcn.writelane.i32(i32 5, i32 0, i32 %old)
  br label %exit
exit:
  %r = phi i32 [ %old, %entry ], [ %new, %then ]
  ret i32 %r
}
declare i32 @llvm.amdgcn.writelane.i32(i32, i32, i32)

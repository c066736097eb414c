; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1030 -mattr=+wavefrontsize64 -verify-machineinstrs -o - %s
; Lanes 32 to 63 return 0 instead of 1. SIInstrInfo::foldImmediate folds the constant into a COPY
; and picks S_MOV_B64 for it. That encodes a literal of 32 bits, which the hardware extends with
; zeros. The assembly shows all 64 bits; the encoding does not have them.
define i32 @f() {
entry:
  %bit = call i1 @llvm.amdgcn.inverse.ballot.i64(i64 -256)
  br label %next

next:
  %same = phi i1 [ %bit, %entry ]
  %r = zext i1 %same to i32
  ret i32 %r
}
declare i1 @llvm.amdgcn.inverse.ballot.i64(i64)

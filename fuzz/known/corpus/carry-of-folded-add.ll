; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1030 -verify-machineinstrs -o - %s
; With %x = -1, %y = 1 and %a = %b = 0, %s is 0 and the result is false. llc adds %x, %y and the
; carry in one instruction, whose carry is set. SITargetLowering::performAddCarrySubCarryCombine
; does not ask whether that carry is read.
define i1 @f(i32 %x, i32 %y, i32 %a, i32 %b) {
  %s = add i32 %x, %y
  %o = call {i32, i1} @llvm.uadd.with.overflow.i32(i32 %a, i32 %b)
  %c = extractvalue {i32, i1} %o, 1
  %z = zext i1 %c to i32
  %t = call {i32, i1} @llvm.uadd.with.overflow.i32(i32 %s, i32 %z)
  %r = extractvalue {i32, i1} %t, 1
  ret i1 %r
}
declare { i32, i1 } @llvm.uadd.with.overflow.i32(i32, i32)

; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1030 -verify-machineinstrs -o - %s
; With %a = 16777214 and %c = 3 the quotient is 5592404. The product of %a and the reciprocal rounds
; up to 5592405, and AMDGPUCodeGenPrepareImpl::expandDivRem24Impl corrects only a quotient that is
; too small.
define i32 @f(i32 %x, i32 %y) {
  %a = and i32 %x, 16777215
  %b = and i32 %y, 63
  %c = add i32 %b, 1
  %r = udiv i32 %a, %c
  ret i32 %r
}

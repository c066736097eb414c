; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1030 -verify-machineinstrs -o - %s
; With %x = 0x80000000 and %y = -1 the quotient is 2147483648.
; AMDGPUCodeGenPrepareImpl::shrinkDivRem64 divides in 32 bits and extends the sign, which gives
; -2147483648.
define i64 @f(i32 %x, i32 %y) {
  %a = sext i32 %x to i64
  %b = sext i32 %y to i64
  %r = sdiv i64 %a, %b
  ret i64 %r
}

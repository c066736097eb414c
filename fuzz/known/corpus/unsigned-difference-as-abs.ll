; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -verify-machineinstrs -o - %s
; With %x = -1 and %y = 0 the result is -1, and llc gives 1. The difference becomes ABDU. Since the
; unsigned subtraction cannot overflow, TargetLowering::expandABD makes abs(sub) of it, which negates
; a difference that has its top bit set.
define i64 @f(i64 %x, i64 %y) {
  %big = or i64 %x, 256
  %small = and i64 %y, 255
  %max = call i64 @llvm.umax.i64(i64 %big, i64 %small)
  %min = call i64 @llvm.umin.i64(i64 %big, i64 %small)
  %r = sub i64 %max, %min
  ret i64 %r
}
declare i64 @llvm.umax.i64(i64, i64)
declare i64 @llvm.umin.i64(i64, i64)

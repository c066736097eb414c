; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx908 -verify-machineinstrs -o - %s
; The high word that is stored must be -1, and llc stores the high word of the sum.
; SIFoldOperandsImpl::tryConstantFoldOp means to turn `x | -1` into a move of -1, but removes the
; constant instead of x.
define void @f(ptr addrspace(1) %out, i64 %x, i64 %y) {
  %ones = or i64 %x, -17
  %sum = add i64 %y, %ones
  %r = or i64 %ones, %sum
  store i64 %r, ptr addrspace(1) %out
  ret void
}

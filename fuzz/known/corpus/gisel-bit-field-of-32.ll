; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1100 -global-isel -verify-machineinstrs -o - %s
; The result is bits 11 to 42 of %x, sign-extended. llc emits v_bfe_i32 with a width of 32, of which
; only five bits count, so it returns 0.
define i64 @f(i64 %x) {
  %a = ashr i64 %x, 11
  %b = shl i64 %a, 32
  %r = ashr i64 %b, 32
  ret i64 %r
}
